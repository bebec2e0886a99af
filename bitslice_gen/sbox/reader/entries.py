"""Turns a listing into a table, or says what keeps it from being one."""

import re
from collections import Counter
from collections.abc import Sequence
from textwrap import shorten

from bitslice_gen.errors import InputError
from bitslice_gen.sbox.reader.layout import Listing
from bitslice_gen.sbox.reader.numerals import hex_digits, is_numeral, values
from bitslice_gen.sbox.tables import INPUT_BITS, SIZES, Table, input_bits, is_permutation, output_bits, to_hex


def to_table(listing: Listing) -> Table:
    if listing.fault:
        raise InputError(listing.fault)
    if listing.digits:
        return _from_digits(listing.digits)
    for x, entry in enumerate(listing.entries):
        if not is_numeral(entry):
            raise InputError(
                f"Entry {x} is {entry[:20]!r}, which is not a whole number from 0 up. Correct it."
            )
    return _checked(tuple(values(listing.entries)), listing.entries)


def require_permutation(table: Table, bits: int = 4) -> None:
    """Raises InputError unless the table can be the S-box of a cipher that works on `bits` bits at a time."""
    size = 1 << bits
    if len(table) != size:
        low = tuple(y % size for y in table[:size])
        is_doubled = table == tuple(high << bits | y for high in low for y in low)
        raise InputError(
            f"The table has {len(table)} entries: {_kind(table)}. The cipher needs {size}, for {bits} bits."
            + (f" It is {to_hex(low)} on both halves: give that." if is_doubled else "")
        )
    if not is_permutation(table):
        repeated = Counter(table).most_common(1)[0][0]
        inputs = [x for x, y in enumerate(table) if y == repeated]
        raise InputError(
            f"The table is not a permutation: {repeated} is at inputs {_enumerate(inputs)}, and "
            f"{_unused(table, size)} missing. The cipher needs each value once, to be able to decrypt."
        )


def _checked(table: Table, spelled: Sequence[str]) -> Table:
    size = len(table)
    if size not in SIZES:
        raise InputError(_wrong_size(table))
    if sorted(table) == list(range(1, size + 1)):
        raise InputError(f"The values run 1..{size}, so the table looks 1-based. Subtract 1 from each.")
    for x, y in enumerate(table):
        if y >= size:
            shown = y if spelled[x] == str(y) else f"{spelled[x]}, that is {y}"
            raise InputError(
                f"Entry {x} is {shown}; with {size} entries the range is 0..{size - 1}. Correct it."
            )
    return table


def _wrong_size(table: Table) -> str:
    size = len(table)
    if size > SIZES[-1] and size.bit_count() == 1:
        return f"The table has {size} entries: {_kind(table)}. The limit is {INPUT_BITS[-1]} input bits."
    nearest = min(SIZES, key=lambda each: abs(each - size))
    if abs(nearest - size) > nearest // 4:
        return f"The table has {size} entries. Give a power of two from 8 to 256, for 3 to 8 bits."
    hint = "Look for a lost or stray entry."
    if len(set(table)) == size < nearest > max(table):
        hint = f"{_unused(table, nearest)} unused: look for a lost entry."
    if table[0] == 0 and is_permutation(table[1:]):
        hint = "If the first 0 only heads the column, delete it."
    return f"The table has {size} entries; {nearest} are needed for {nearest.bit_length() - 1} bits. {hint}"


def _from_digits(text: str) -> Table:
    if packed := hex_digits(text):
        raise InputError(
            f"The nibble order of the number {text} is ambiguous. Give {packed.upper()} if entry 0 is its "
            f"top nibble, or {packed.upper()[::-1]} if entry 0 is its bottom nibble."
        )
    digits = re.sub("[ _]", "", text)
    if stranger := re.search("[^0-9a-fA-F]", digits):
        raise InputError(f"{stranger[0]!r} at position {stranger.end()} is not a hex digit. Correct it.")
    if digits.isdigit() and len(digits) not in SIZES and len(digits) > 16:
        raise InputError(
            f"Found {len(digits)} digits in a row: separators lost? Put commas between the entries."
        )
    singles = tuple(int(digit, 16) for digit in digits)
    pairs = () if len(digits) % 2 else tuple(bytes.fromhex(digits))
    readings = {
        "one digit an entry": singles,
        "two digits an entry": pairs,
        "one truth table an output bit": _from_truth_tables(text.split("_")),
    }
    sound = {how: table for how, table in readings.items() if len(table) in SIZES and max(table) < len(table)}
    if not sound:
        is_paired = len(pairs) > SIZES[-1] // 2 or (len(pairs) > 12 and set(digits[::2]) <= set("0123"))
        return _checked(pairs if is_paired else singles, re.findall(".." if is_paired else ".", digits))
    # Of 128 or 256 single digits, every second one would hardly be small, unless they all are.
    if pairs in sound.values() and (len(pairs) == 64 or (len(pairs) == 128 and max(singles) > 7)):
        return pairs
    # Digits that are read in the wrong way make no permutation, and mostly leave the top output bit unused.
    for is_plausible in (bool, is_permutation, _uses_top_bit if len(pairs) < 64 else bool):
        if len(tables := set(filter(is_plausible, sound.values()))) == 1:
            return tables.pop()
    choices = " or ".join(f"{shorten(str(list(table)), 260)} with {how}" for how, table in sound.items())
    raise InputError(f"The digits are ambiguous: they are {choices}. Give the list that you mean.")


def _from_truth_tables(groups: list[str]) -> Table:
    """PEIGEN's bitsliced form: the top output bit comes first, and bit x of a group is the value at x."""
    size = 4 * len(groups[0])
    if size != 1 << len(groups) or any(len(group) != len(groups[0]) or " " in group for group in groups):
        return ()
    planes = [int(group, 16) for group in reversed(groups)]
    return tuple(sum((plane >> x & 1) << bit for bit, plane in enumerate(planes)) for x in range(size))


def _uses_top_bit(table: Table) -> bool:
    return output_bits(table) == input_bits(table)


def _kind(table: Table) -> str:
    return "an 8-bit table" if len(table) == 256 else f"a {input_bits(table)}-bit S-box"


def _unused(table: Table, size: int) -> str:
    unused = sorted(set(range(size)) - set(table))
    return f"{_enumerate(unused)} {'is' if len(unused) == 1 else 'are'}"


def _enumerate(numbers: list[int]) -> str:
    *most, last = map(str, numbers)
    return f"{', '.join(most)} and {last}" if most else last
