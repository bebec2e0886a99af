"""Finds the lists of entries among the tokens, and sets aside the inputs that are written beside them.

Entries make rows, rows of one shape make a block, and a block is one or more lists. Whatever holds too few
entries to be a table, such as the number in a caption, is left behind.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from operator import attrgetter

from bitslice_gen.sbox.reader.grids import without_margins
from bitslice_gen.sbox.reader.numerals import counts, numbers
from bitslice_gen.sbox.reader.tokens import FEWEST, Token, TokenKind, spell
from bitslice_gen.sbox.tables import SIZES, to_hex

# A line with fewer entries than this among words is prose, unless its like is repeated.
_FEWEST_IN_ROW = 4
_line = attrgetter("line")
_INPUT_NAMES = {"x", "i", "in", "input", "index"}
_OUTPUT_NAMES = {"y", "out", "output", "s", "s(x)", "s[x]"}


@dataclass(frozen=True)
class Listing:
    """Something that is written like a table, and may yet prove not to be one."""

    name: str
    line: int
    entries: tuple[str, ...] = ()
    digits: str = ""
    """The whole table as one string, in place of `entries`."""
    fault: str = ""
    """Why the entries cannot be put in order."""
    part_of: "Listing | None" = None
    """The one table that it makes with the listings beside it, unless it is chosen alone."""


@dataclass(frozen=True)
class _Row:
    label: str
    key: str
    """What stands before an arrow or a colon: the input of the first entry, or else part of the label."""
    entries: tuple[str, ...]
    line: int


@dataclass
class _Block:
    name: str
    rows: list[_Row] = field(default_factory=list)
    headings: list[str] = field(default_factory=list)
    enclosed: bool = False
    """One pair of brackets holds it all, so its extent is certain."""
    cycles: bool = False
    """Each row has brackets and the whole has none, as in cycle notation."""


def find_listings(tokens: list[Token]) -> list[Listing]:
    """Everything that may be a table, in the order of the text; failing that, the nearest thing to one."""
    blocks, loose = _enclosed_blocks(without_margins(tokens))
    lists: list[Listing] = []
    for block in blocks + _loose_blocks(loose):
        whole = _truth_table(block)
        lists += [replace(each, part_of=whole) for each in _split(block)]
    lists.sort(key=_line)
    strings = [
        Listing(_name(loose, at), token.line, digits=token.text)
        for at, token in enumerate(loose)
        if token.kind is TokenKind.DIGITS
    ]
    if len(strings) > 1 and _is_only_inputs(replace(strings[0], entries=tuple(strings[0].digits))):
        del strings[0]
    # An 8-bit permutation is too long for one line.
    joined = "".join(each.digits for each in strings).replace(" ", "")
    if len(joined) == 512 and len(set(re.findall("..", joined.lower()))) == 256:
        strings = [replace(each, part_of=Listing("", 0, digits=joined)) for each in strings]
    found = _without_inputs([each for each in lists if len(each.entries) >= FEWEST])
    if len(found) == 1 and _is_only_inputs(found[0]):
        found = [replace(found[0], fault="The inputs are there, but no outputs. Give one for each input.")]
    # A date or a serial number can look like a 3-bit table, so a short string counts only by itself.
    found += [each for each in strings if len(each.digits) >= 12]
    fragments = [each for each in lists if len(each.entries) >= _FEWEST_IN_ROW]
    return sorted(found, key=_line) or strings or fragments[:1]


def _enclosed_blocks(tokens: list[Token]) -> tuple[list[_Block], list[Token]]:
    """The outermost brackets that hold a table's worth of entries and no word, and the other tokens."""
    spans: dict[int, int] = {}
    opened: list[tuple[int, int]] = []
    entries = 0
    for at, token in enumerate(tokens):
        entries += token.kind is TokenKind.ENTRY
        if token.kind in (TokenKind.WORD, TokenKind.DIGITS):
            opened.clear()
        elif token.kind is TokenKind.OPEN:
            opened.append((at, entries))
        elif token.kind is TokenKind.CLOSE and opened:
            start, before = opened.pop()
            if entries - before >= FEWEST:
                spans[start] = at
    blocks, loose, resume = [], [], 0
    for start, end in sorted(spans.items()):
        if start >= resume:
            inside = [token for token in tokens[start + 1 : end] if token.kind is not TokenKind.NEWLINE]
            rows = [row for row, _, _ in _rows(inside)]
            blocks.append(_Block(_name(tokens, start), rows, enclosed=True))
            loose += [*tokens[resume:start], replace(tokens[end], kind=TokenKind.NEWLINE)]
            resume = end + 1
    return blocks, loose + tokens[resume:]


def _loose_blocks(tokens: list[Token]) -> list[_Block]:
    """Gathers the rows of each shape. A line of words alone is a heading, and begins new blocks."""
    blocks: list[_Block] = []
    current: dict[tuple[str, bool, bool, bool], _Block] = {}
    headings: list[str] = []
    wrapping: _Block | None = None
    for span in re.finditer("[^l]+", spell(tokens)):
        line = [token for token in tokens[slice(*span.span())] if token.kind is not TokenKind.SEMICOLON]
        if "w" in span[0] and "n" not in span[0]:
            headings = [token.text for token in line if token.kind is TokenKind.WORD]
            current, wrapping = {}, None
        for row, bracketed, remarked in _rows(line):
            is_long = len(row.entries) >= _FEWEST_IN_ROW
            shape = (row.label, bool(row.key), bracketed, remarked and not is_long and not row.key)
            if wrapping and shape == ("", False, False, False):
                block = wrapping
            elif shape in current:
                block = current[shape]
            else:
                name = row.label or " ".join(headings)
                block = current[shape] = _Block(name, headings=headings, cycles=bracketed)
                blocks.append(block)
            block.rows.append(row)
            wrapping = block if is_long and not row.key else None
    return blocks


# Words, then perhaps a key with its arrow and more words, then entries of which none is the next key.
_ROW = re.compile(r"(?:(?P<key>n)(?P<subscript>c)?m(?P<between>[wmo]*+))?(?P<entries>(?:n(?!c?m))+)")


def _rows(tokens: list[Token]) -> Iterator[tuple[_Row, bool, bool]]:
    """Each row, whether it has brackets of its own, and whether a word follows it."""
    kinds, previous = spell(tokens), 0
    for match in _ROW.finditer(kinds):
        start, end = match.span("entries")
        words = _words(tokens[previous : match.start()])
        if match["key"]:
            indexed = words[-1:] if match["subscript"] else []
            words = _words(tokens[slice(*match.span("between"))]) or indexed
        key = tokens[match.start()].text if match["key"] else ""
        row = _Row(" ".join(words), key, tuple(token.text for token in tokens[start:end]), tokens[start].line)
        yield row, kinds[start - 1 : start] + kinds[end : end + 1] == "oc", kinds[end : end + 1] == "w"
        previous = end


def _words(tokens: list[Token]) -> list[str]:
    return [token.text for token in tokens if token.kind is TokenKind.WORD]


def _name(tokens: list[Token], at: int) -> str:
    """What the table at `at` is called: the name that is declared, or else the words before it."""
    before = tokens[max(at - 24, 0) : at]
    statement = re.search(r"[^ld]*(?:ml+)?$", spell(before).replace("cs", "ll"))
    before = before[statement.start() :] if statement else []
    if declared := re.search(r"([wn])(?:(?:o[nw]?c)+w?)?m", spell(before)):
        return before[declared.start(1)].text
    return " ".join(_words(before))


def _split(block: _Block) -> list[Listing]:
    """The lists that a block holds: its rows, its columns, or all of it in reading order."""
    rows = block.rows
    whole = Listing(block.name, rows[0].line if rows else 0, tuple(e for row in rows for e in row.entries))
    if any(row.key for row in rows):
        return _keyed(whole, rows)
    values = numbers(whole.entries)
    if len(values) < FEWEST or (block.enclosed and len(rows) == 1):
        return [whole]
    if block.cycles and len(rows) > 1 and len(values) == len(set(values)):
        return [replace(whole, fault="This looks like cycle notation. List the outputs in order instead.")]
    if sorted(values) == list(range(len(values))):
        return [whole]

    across = [Listing("" if at else row.label, row.line, row.entries) for at, row in enumerate(rows)]
    down = _columns(block)
    # Copying from a PDF moves the line breaks: the inputs then come first, or alternate with the outputs.
    half = len(values) // 2
    halves = [Listing("", whole.line, whole.entries[start : start + half]) for start in (0, half)]
    pairs = [Listing("", whole.line, whole.entries[start::2]) for start in (0, 1)]
    for parts in (down, across) if len(values) % 2 or len(down) == 2 else (down, halves, across, pairs):
        if len(parts) > 1 and len(parts[0].entries) >= FEWEST and _without_inputs(parts) != parts:
            return parts
    # Small entries in several rows fit several tables as well as they fit one with a narrow output.
    if len(rows) > 1 and len(values) > SIZES[0] and max(values) < half:
        for parts in (across, down):
            if len(parts) > 1 and all(len(part.entries) > max(*values, FEWEST) for part in parts):
                return parts
        if len(values) in SIZES:
            fault = (
                f"These {len(values)} entries are all below {half}, so they may be several tables. "
                "Give one alone, as a single list in brackets."
            )
            return [replace(whole, fault=fault)]
    return [whole]


def _truth_table(block: _Block) -> Listing | None:
    """The table in a block that has a row for each input, and a column for each input and output bit."""
    body, headings = block.rows, block.headings
    if len(body) - 1 in SIZES:  # Headings such as a3 and b0 pass for entries.
        headings, body = list(body[0].entries), body[1:]
    if len(body) not in SIZES:
        return None
    bits, width = len(body).bit_length() - 1, len(body[0].entries)
    rows = ["".join(map(str, numbers(row.entries))) for row in body]
    is_bits = all(len(row.entries) == width for row in body) and all(
        re.fullmatch(f"[01]{{{width}}}", row) for row in rows
    )
    if not is_bits or width <= bits or len({row[:bits] for row in rows}) < len(rows):
        return None

    def read(step: int) -> list[int]:
        return [y for _, y in sorted((row[:bits][::step], int(row[bits:][::step], 2)) for row in rows)]

    downward = [*reversed(range(bits)), *reversed(range(width - bits))]
    if [heading[-1] for heading in headings] == list(map(str, downward)):
        return Listing(block.name, 0, tuple(map(hex, read(1))))
    fault = (
        f"This is a truth table, whose bit order is ambiguous. Give {to_hex(tuple(read(1)))} if the leftmost "
        f"input and output are the most significant, or {to_hex(tuple(read(-1)))} if they are the least."
    )
    return Listing(block.name, 0, fault=fault)


def _columns(block: _Block) -> list[Listing]:
    """Nothing if the rows differ in length."""
    width = len(block.rows[0].entries)
    if any(len(row.entries) != width for row in block.rows):
        return []
    names = block.headings if len(block.headings) == width else [""] * width
    columns = zip(*(row.entries for row in block.rows))
    return [Listing(name, block.rows[0].line, column) for name, column in zip(names, columns)]


def _keyed(whole: Listing, rows: list[_Row]) -> list[Listing]:
    """Puts each row at its key. Keys that are no inputs, as in `S-box 1: ...`, only name their rows."""
    keys = numbers(tuple(row.key for row in rows))
    placed = {key + at: entry for key, row in zip(keys, rows) for at, entry in enumerate(row.entries)}
    inputs = sorted(placed)
    if len(placed) == len(whole.entries) and counts(inputs):
        return [replace(whole, entries=tuple(placed[x] for x in inputs))]
    if len(rows) < FEWEST or len(rows[0].entries) > 1:
        return [Listing(f"{row.label} {row.key}".strip(), row.line, row.entries) for row in rows]
    missing = next(x for x in range(len(placed) + 1) if x not in placed)
    return [replace(whole, fault=f"Input {missing} has no output, or another has two. Give each input once.")]


def _without_inputs(listings: list[Listing]) -> list[Listing]:
    """Drops the lists that only give the inputs, and puts the others in their order.

    A list gives the inputs if it is named so, or if it counts upward and comes first.
    """
    named = [each for each in listings if each.name.lower() in _INPUT_NAMES]
    inputs = next((each for each in named if counts(sorted(numbers(each.entries)))), None)
    others = [each for each in listings if each is not inputs]
    while (
        len(others) > 1 and others[0].name.lower() not in _OUTPUT_NAMES and counts(numbers(others[0].entries))
    ):
        first = others.pop(0)
        inputs = inputs or first
    if not inputs or not others:
        return listings
    return [_in_order(each, numbers(inputs.entries)) for each in others]


def _is_only_inputs(listing: Listing) -> bool:
    return listing.name.lower().partition(" ")[0] in _INPUT_NAMES and counts(numbers(listing.entries))


def _in_order(outputs: Listing, inputs: list[int]) -> Listing:
    if len(outputs.entries) == len(inputs):
        return replace(outputs, entries=tuple(entry for _, entry in sorted(zip(inputs, outputs.entries))))
    if outputs.fault or not numbers(outputs.entries):
        return outputs
    fault = f"The table has {len(outputs.entries)} entries for {len(inputs)} inputs. Give one for each."
    return replace(outputs, fault=fault)
