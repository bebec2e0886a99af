"""A table is read right in the forms that people have, or else refused with its cause."""

import io
import json
import random
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitslice_gen.errors import InputError
from bitslice_gen.sbox.reader import MAX_BYTES, read_table, require_permutation
from tests.support.sboxes import AES, random_permutation

GIFT = (1, 10, 4, 12, 6, 15, 3, 9, 2, 13, 11, 7, 5, 0, 8, 14)
INVERSE = tuple(GIFT.index(y) for y in range(16))
INPUTS = tuple(range(16))
SIXTEEN = sum(map(random_permutation, range(16)), ())


def each(table, form="{y}", separator=", ", order=None):
    return separator.join(form.format(x=x, y=table[x]) for x in order or range(len(table)))


def wrapped(table, width, form="{y}", start="", separator=" "):
    rows = [table[at : at + width] for at in range(0, len(table), width)]
    return "\n".join(start + each(row, form, separator) for row in rows)


def digits(table, form="{y:X}"):
    return each(table, form, "")


def truth_tables(table):
    return "_".join(f"{sum((y >> bit & 1) << x for x, y in enumerate(table)):04x}" for bit in (3, 2, 1, 0))


def by_output(table):
    return sorted(INPUTS, key=table.__getitem__)


def grid(table, width=16, form="{y:02x}", row="{:x}", column="{:x}", corner=" ", separator=" "):
    lines = wrapped(table, width, form, separator=separator).split(NL)
    heading = separator.join([corner, *map(column.format, range(width))])
    return NL.join(
        [heading, *(row.format(at, width * at) + separator + line for at, line in enumerate(lines))]
    )


def bit_columns(table, heading, separator=" "):
    bits = len(table).bit_length() - 1
    rows = (f"{x:0{bits}b}{y:0{bits}b}" for x, y in enumerate(table))
    return NL.join(separator.join(row) for row in [heading.split(), *rows])


NL = "\n"
FORMS = {
    "digits": digits,
    "two digits an entry": lambda t: "Bead1," + digits(t, "{y:02x}"),
    "groups": lambda t: " ".join(digits(t)[at : at + 4] for at in (0, 4, 8, 12)),
    "dashes": lambda t: each(t, "{y:X}", "-"),
    "truth tables": lambda t: f"box,{truth_tables(t)}",
    "padded decimal": lambda t: each(t, "{y:02}", ","),
    "padded hex": lambda t: wrapped(t, 8, "{y:02x}"),
    "binary": lambda t: each(t, "{y:04b}", " "),
    "reals": lambda t: each(t, "{y:.18e}", NL),
    "square": lambda t: "S-box 2\n" + wrapped(t, 4),
    "numbered label": lambda t: "S-box 1: " + each(t, "{y:X}", " "),
    "sentence": lambda t: f"In 2017 a 4-bit S-box was given as {each(t)}.",
    "c": lambda t: (
        f"#define N 16\n/* 2 rows\nof 8 */ const u8 s4[N] = {{\n{each(t, '0x{y:X}U')}, // 0..15\n}};"
    ),
    "c nested": lambda t: "int s[4][4] = {" + wrapped(t, 4, "{y}", "{", ",").replace(NL, "},") + "}};",
    "c designated": lambda t: f"int s[16] = {{{each(t, '[{x}] = {y}', order=by_output(t))}}};",
    "c assignments": lambda t: each(t, "s[{x}] = {y};", NL),
    "page number": lambda t: "1\n" + each(t, "s[{x}] = {y};", NL),
    "c switch": lambda t: (
        f"switch (x & 15) {{\n{each(t, 'case {x}: return {y};', NL)}\ndefault: return 0;\n}}"
    ),
    "c++": lambda t: f"constexpr std::array<std::uint8_t, 16> s{{{{{each(t)}}}}};",
    "java": lambda t: f"static final byte[] S = new byte[] {{{each(t, '(byte) 0x{y:02x}')}}};",
    "rust": lambda t: f"#[rustfmt::skip]\npub const S: [u8; 16] = [{each(t, '0x{y:x}_u8')}];",
    "go": lambda t: f"var s = [16]uint8{{{each(t)}}}",
    "javascript": lambda t: f"const s = new Uint8Array([{each(t)}]);",
    "kotlin": lambda t: f"val s = byteArrayOf({each(t, '{y}.toByte()')})",
    "numpy": lambda t: f"In [3]: s\nOut[3]: array([{each(t, 'np.int64({y})')}], dtype=uint8)",
    "python bytes": lambda t: 'S = b"' + digits(t, "\\x{y:02x}") + '"',
    "printed bytes": lambda t: f">>> S\n{bytearray(t)}",
    "wrapped bytes": lambda t: f"S = ({bytes(t[:9])}\n     {bytes(t[9:])})",
    "c string": lambda t: 'const char *s = "' + digits(t, "\\{y:o}") + '";',
    "data frame": lambda t: ",0\n" + each(t, "{x},{y}", NL),
    "data frame with a last comma": lambda t: ",0,\n" + each(t, "{x},{y},", NL),
    "printed data frame": lambda t: "     0\n" + each(t, "{x:<2} {y:3}", NL),
    "data frame of pairs": lambda t: ",0,1\n" + each(t, "{x},{x},{y}", NL),
    "data frame without index": lambda t: "0,1\n" + each(t, "{x},{y}", NL),
    "square data frame": lambda t: grid(t, 4, "{y}", "{}", "{}", "", ","),
    "truth table": lambda t: bit_columns(t, "x3 x2 x1 x0 y3 y2 y1 y0"),
    "truth table in csv": lambda t: bit_columns(t, "a3 a2 a1 a0 b3 b2 b1 b0", ","),
    "python pairs": lambda t: str(list(enumerate(t))),
    "sage": lambda t: f"sage: S = SBox({each(t)}, big_endian=False)\nsage: S.differential_uniformity()\n6",
    "json object": lambda t: json.dumps({"bits": 4, "sbox": t}, indent=2),
    "json map": lambda t: json.dumps({str(x): y for x, y in enumerate(t)}, sort_keys=True),
    "json records": lambda t: json.dumps([{"x": x, "y": y} for x, y in enumerate(t)], indent=1),
    "yaml": lambda t: "bits: 4\nsbox:\n" + each(t, "  - {y}", NL),
    "matlab": lambda t: f"% 1 2 3 4 5 6 7 8\nS = [{each(INPUTS)}; {each(t)}];",
    "r": lambda t: f"s <- c({each(t, '{y}L')})",
    "ocaml": lambda t: f"let s = [| {each(t, separator='; ')} |] (* 16 entries *)",
    "lisp": lambda t: f"(define s '#({each(t, '#x{y:x}', ' ')}))",
    "ada": lambda t: f"S : constant array (0 .. 15) of Nibble := ({each(t, '16#{y:X}#')});",
    "pascal": lambda t: f"const S: array[0..15] of Byte = ({each(t, '${y:02X}')});",
    "verilog": lambda t: (
        "input [3:0] x;\ncase (x)\n" + each(t, "4'b{x:04b}: y = 4'h{y:X};", NL) + "\nendcase"
    ),
    "vhdl": lambda t: "constant S : rom := (" + each(t, 'x"{y:X}"') + "); -- 4 bits",
    "vhdl case": lambda t: each(t, 'when "{x:04b}" => y <= "{y:04b}";', NL),
    "assembly": lambda t: "sbox:\n" + wrapped(t, 4, "0x{y:02x}", "  .byte ", ", "),
    "assembly with comments": lambda t: f"sbox: .db {each(t[:8])} ; 0 to 7\n\t.db {each(t[8:])} ; 8 to 15",
    "two rows without spaces": lambda t: f"x {digits(INPUTS)}\nS[x] {digits(t)}",
    "offsets": lambda t: NL.join(f"{at}: {each(t[at : at + 4])}" for at in (0, 4, 8, 12)),
    "arrows": lambda t: each(t, "{x:X} \u2192 {y:X}"),
    "column": lambda t: "Candidate 3\n\nvalue\n" + each(t, separator="\n\n"),
    "two columns": lambda t: 'Box 7, 2024-03-01,\n,\n"in","out"\n' + each(t, '"{x}","{y}"', "\n,\n"),
    "columns with notes": lambda t: "x\ty\tnote\n" + each(t, "{x}\t{y}\tseen", NL),
    "columns in any order": lambda t: "output;input\n" + each(t, "{y};{x}", NL, by_output(t)),
    "row numbers": lambda t: ",x,S(x),bits\n" + each(t, "{x},{x},{y},{y:04b}", NL),
    "two rows": lambda t: (
        f"Table 1\nx\u00a0{each(INPUTS, '{y:x}', chr(0x2009))}\nS(x) {each(t, '{y:x}', ' ')}"
    ),
    "two bare rows": lambda t: f"{each(INPUTS)}\n{each(t)}",
    "two rows run together": lambda t: f"x {each(INPUTS, '{y:x}', ' ')} GS(x) {each(t, '{y:x}', ' ')}",
    "two bare rows run together": lambda t: each(INPUTS + t, "{y:x}", " "),
    "two rows in halves": lambda t: (
        f"x {each(INPUTS[:8])}\nS {each(t[:8])}\nx {each(INPUTS[8:])}\nS {each(t[8:])}"
    ),
    "a cell a line": lambda t: f"x\n{each(INPUTS, '{y:X}', NL)}\nS[x]\n{each(t, '{y:X}', NL)}",
    "markdown": lambda t: (
        f"|x|{each(INPUTS, '{y}', '|')}|\n{'|:-:' * 17}|\n|$S_1(x)$|{each(t, '**{y}**', '|')}|"
    ),
    "latex": lambda t: (
        "\\begin{tabular}{c|*{16}{c}}\\toprule\n$x$ & "
        + each(INPUTS, "{y:x}", " & ")
        + "\\\\[2pt]\\cline{2-17} $S_{0}(x)$ & "
        + each(t, "$\\mathtt{{{y:x}}}$", " &\n")
        + "\\\\\n\\end{tabular}\\caption{The 4-bit box}"
    ),
    "html": lambda t: (
        f"<table><tr><th>x</th>{digits(INPUTS, '<td>{y}</td>')}</tr>"
        f"<tr><th>S(x)</th>{digits(t, '<td>&nbsp;{y}</td>')}</tr></table>"
    ),
    "full width": lambda t: "".join(chr(ord(c) + 0xFEE0) for c in each(t, separator=",")),
    "stated twice": lambda t: f"{digits(t)}\n{list(t)}",
}


WIDE_FORMS = {
    name: FORMS[name]
    for name in (
        *("two digits an entry", "padded hex", "c", "rust", "numpy", "json map", "arrows", "column"),
        *("two columns", "assembly", "printed bytes", "wrapped bytes", "data frame"),
    )
} | {
    "bare grid": lambda t: wrapped(t, 16, "{y:02X}"),
    "decimal grid": lambda t: wrapped(t, 16, separator="\t"),
    "hex column": lambda t: each(t, "{x:02x} {y:02x}", NL),
    "nested lists": lambda t: str([list(t[at : at + 16]) for at in range(0, len(t), 16)]),
    "standard": lambda t: "y\n" + grid(t).replace("\n7 ", "\nx 7 ") + "\nFigure 7. Values for the byte xy",
    "standard with x apart": lambda t: "Table 4\ny\n" + grid(t).replace("\n4 ", "\nx\n4 "),
    "offsets around": lambda t: grid(t, row="{1:02x}", column="{:02x}", separator="\t"),
    "nibbles around": lambda t: grid(t, row="{:x}x", column="x{:x}", separator=" | "),
    "spreadsheet": lambda t: grid(t, form="{y}", row="{}", column="{}", corner="x\\y", separator=";"),
    "rows with colons": lambda t: grid(t, row="{:X}:"),
    "eight columns": lambda t: grid(t, 8, "0x{y:02X}", "{}"),
    "binary": lambda t: each(t, "{x:08b} {y:08b}", NL),
    "db": lambda t: wrapped(t, 8, "0{y:02X}h", "db ", ", "),
}


@pytest.fixture
def read(tmp_path):
    def read(content, choice=""):
        path = tmp_path / "box.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(f"{path}{choice}")

    return read


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_read_right_whatever_the_permutation(read, form):
    rng = random.Random(form)
    for table in [GIFT, *(tuple(rng.sample(INPUTS, 16)) for _ in range(20))]:
        assert read(FORMS[form](table)) == table


@pytest.mark.parametrize("form", WIDE_FORMS)
def test_each_form_of_a_wide_table_is_read_right(read, form):
    rng = random.Random(form)
    begins_with_db = tuple(y ^ AES[0] ^ 0xDB for y in AES)
    for table in [AES, begins_with_db, random_permutation(0, 7), tuple(rng.choices(range(256), k=256))]:
        assert read(WIDE_FORMS[form](table)) == table


def test_hex_strings_on_several_lines_are_one_table_only_as_a_permutation_of_bytes(read):
    assert read("bytes.fromhex(\n" + wrapped(AES, 32, "{y:02x}", separator="") + "\n)") == AES
    assert read(wrapped(SIXTEEN * 2, 64, "{y:x}", separator=""), ":2") == SIXTEEN[64:128]


def test_one_of_two_grids_or_of_sixteen_rows_can_be_chosen(read):
    text = f"Forward\n{grid(AES)}\nBackward\n{grid(AES[::-1])}"
    assert (read(text, ":Forward"), read(text, ":2")) == (AES, AES[::-1])
    assert read(grid(SIXTEEN, form="{y:x}"), ":3") == read(wrapped(SIXTEEN, 16), ":3") == SIXTEEN[32:48]


def test_a_data_frame_of_one_row_is_read_unless_a_cell_is_empty(read):
    text = grid(GIFT, 16, "{y}", "{}", "{}", "", ",")
    assert read(text) == GIFT
    with pytest.raises(InputError, match="Line 2 has an empty cell in column 15"):
        read(text.replace("5,0,8", "5,,8"))


def test_a_truth_table_of_eight_bits_or_of_reals_is_read(read):
    assert read(bit_columns(GIFT, "", ".0,").replace(NL, "x3 x2 x1 x0 y3 y2 y1 y0\n", 1)) == GIFT
    assert read(bit_columns(AES, " ".join(f"{name}{7 - bit}" for name in "xy" for bit in range(8)))) == AES


@pytest.mark.parametrize("form", FORMS)
def test_a_lost_character_never_yields_another_permutation(read, form):
    text = FORMS[form](GIFT)
    for at in random.Random(form).sample(range(len(text)), min(len(text), 40)):
        try:
            table = read(text[:at] + text[at + 1 :])
        except InputError:
            continue
        assert table == GIFT or (len(table) == 16 and len(set(table)) < 16), text[:at] + text[at + 1 :]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_any_encoding_and_line_ending_is_read(read, encoding, newline):
    assert read(f"Bo\u00eete 1\n{each(GIFT, separator=NL)}".replace(NL, newline).encode(encoding)) == GIFT


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_a_name_keeps_its_letters_in_any_encoding(read, encoding):
    assert (
        read(f"a = {list(INVERSE)}\nB\u00e9b\u0153 = {list(GIFT)}".encode(encoding), ":B\u00e9b\u0153")
        == GIFT
    )


@pytest.mark.parametrize("encoding", ["cp1251", "shift_jis", "gbk"])
def test_a_comment_in_another_code_page_does_no_harm(read, encoding):
    assert (
        read(f"// \u0422\u0430\u0431\u043b\u0438\u0446\u0430 \u2026\n{each(GIFT)}".encode(encoding)) == GIFT
    )


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [(3, 3), (4, 2), (5, 4), (5, 5), (6, 4), (6, 6), (7, 4), (7, 5), (7, 7), (8, 4), (8, 8)],
)
def test_other_sizes_are_read_in_place(inputs, outputs):
    table = tuple(y % (1 << outputs) for y in random.Random(1).sample(range(1 << inputs), 1 << inputs))
    assert read_table(each(table)) == read_table(str(list(table))) == table
    assert read_table(digits(table, "{y:X}" if outputs <= 4 else "{y:02X}")) == table


@pytest.mark.parametrize("table", [INPUTS, INPUTS[:8] + INPUTS[:7:-1], tuple(range(32))])
def test_a_permutation_that_begins_by_counting_is_not_taken_for_inputs(read, table):
    assert read(wrapped(table, len(table) // 2)) == table


def test_a_flat_list_in_brackets_is_taken_as_it_stands():
    assert read_table(str(list(INPUTS + GIFT))) == INPUTS + GIFT


def test_a_dash_reads_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(each(GIFT).encode())))
    assert read_table("-") == GIFT


def test_one_of_several_tables_is_chosen_by_name_or_number(read):
    text = f"const u8 up[16] = {{{each(GIFT)}}};\nconst u8 down[16] PROGMEM = {{{each(INVERSE)}}};"
    with pytest.raises(InputError, match=r"two tables \(up, down\). Choose one, as in .*box.txt:up"):
        read(text)
    assert (read(text, ":up"), read(text, ":down"), read(text, ":2")) == (GIFT, INVERSE, INVERSE)
    with pytest.raises(InputError, match="Choose from up, down"):
        read(text, ":left")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "No table found"),
        ("# 1 2 3 4 5 6 7 0", "No table found"),
        (each(GIFT[:15]), "15 entries; 16 are needed.* 14 is unused"),
        ("Box 14\n" + each(GIFT[:15]), "15 entries"),
        (digits(GIFT[:15]), "15 entries"),
        ("input,output\n" + each(INPUTS, "{x},", NL), "no outputs"),
        (each((*GIFT, 3)), "17 entries"),
        (f"{each(INPUTS)}\n{each(GIFT[:15])}", "15 entries for 16 inputs"),
        (each(GIFT, "{x}: {y}", order=[*range(6), *range(7, 16)]), "Input 6 has no output"),
        (each((17, *GIFT[1:])), r"Entry 0 is 17.*range is 0\.\.15"),
        (f"{each(INPUTS)}\n{each((16, *GIFT[1:]))}", "Entry 0 is 16"),
        (each(GIFT).replace("6", "-6"), "Entry 4 is '-6'"),
        (f"[{each(GIFT).replace('6', '6.5')}]", "Entry 4 is '6.5'"),
        (each(GIFT, "{y:X}").replace("2", "Z"), "Entry 8 is 'Z'"),
        (each([y + 1 for y in GIFT]), r"run 1\.\.16.*1-based"),
        (str(list(range(512))), "512 entries: a 9-bit S-box. The limit is 8"),
        (digits(AES * 2, "{y:02x}"), "512 entries: a 9-bit S-box"),
        (grid(AES).replace(" ed", ""), "255 entries; 256 are needed.* 237 is unused"),
        (grid(AES).replace(" d0", " dO"), "Entry 96 is 'dO'"),
        (digits([y & 7 for y in AES]), "ambiguous.*with one digit.*with two digits"),
        (wrapped(SIXTEEN, 16), "16 tables"),
        (grid(SIXTEEN, form="{y:x}"), "16 tables"),
        (wrapped(SIXTEEN, 16, "{y:x}", separator=""), "16 tables"),
        (each(SIXTEEN, separator=NL), "may be several tables"),
        (grid(SIXTEEN[:64], form="{y:x}"), "4 tables"),
        (f"x {each(INPUTS)}\nS {each((*GIFT, 3))}", "17 entries"),
        ("0\n" + each(GIFT, separator=NL), "first 0 only heads the column"),
        ("x,y\n" + each(GIFT, "{x},{y}", NL).replace("3,12", ",12"), "Line 5 has an empty cell in column 1"),
        ("x;y\n" + each(GIFT, "{x};{y}", NL).replace("3;12", "3;"), "Line 5 has an empty cell in column 2"),
        (",0\n" + each(GIFT, "{x},{y}", NL).replace("3,12", "3,"), "Line 5 has an empty cell in column 2"),
        (
            f"|{each(INPUTS, separator='|')}|\n|{each(GIFT, separator='|').replace('12', ' ')}|",
            "Line 2 has an e",
        ),
        (",0\n" + each(GIFT, "{x},", NL), "Line 2 has an empty cell in column 2"),
        ("x,y\n" + each(GIFT, "{x},{y}", NL)[1:], "Line 2 has an empty cell in column 1"),
        (each(GIFT, separator="\t").replace("12", ""), "Line 1 has an empty cell in column 4"),
        (bit_columns(GIFT, ""), f"truth table.*Give {digits(GIFT)} if the leftmost.*most significant"),
        (bit_columns(GIFT, "x0 x1 x2 x3 y0 y1 y2 y3"), "bit order is ambiguous"),
        ("def sbox(a, b, c):\n    return a, b, c", "use `bsgen sbox --start`"),
        (f"0x{digits(GIFT)}ULL", f"nibble order.*{digits(GIFT)}.*{digits(GIFT)[::-1]}"),
        (digits(GIFT).replace("0", "O"), "'O' at position 14 is not a hex digit"),
        (digits(GIFT, "{y}"), "22 digits.*separators lost"),
        ("0001000100010001", "ambiguous"),
        (f"{digits(GIFT)} {digits(INVERSE)}", "two tables"),
        (f"{each(GIFT)}\n{each(INVERSE)}", "two tables"),
        (f"up = {list(GIFT[:15])}\ndown = {list(INVERSE)}", "two tables"),
        (NL.join(f"{y},{z}" for y, z in zip(GIFT, INVERSE)), "two tables"),
        (each(GIFT, "{y},{x}", NL), "two tables"),
        (f"x {each(INPUTS)}\nS {each(GIFT)}\nT {each(INVERSE)}", r"two tables \(S, T\)"),
        (wrapped(GIFT + INVERSE, 8), "may be several tables"),
        (wrapped((GIFT + INVERSE) * 2, 16), "4 tables"),
        ("(0 1 10 11)(2 4 6 3)(5 15 14 8)(7 9 13 12)", "cycle notation"),
        (b"PK\x03\x04" + each(GIFT).encode(), "not a plain text file"),
        (each(GIFT).ljust(MAX_BYTES + 1), "larger than the limit of 256 KiB"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_not_one_table_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("gfit", "Did you mean 'gift'"),
        ("boxes/gift", "no file boxes/gift"),
        ("gift.csv", "no file gift.csv"),
        ("1A4C6F392DB7508E.txt", "no file"),
        (".", "Cannot read"),
    ],
)
def test_a_mistyped_name_or_path_is_named(argument, cause):
    with pytest.raises(InputError, match=cause):
        read_table(argument, ["gift", "present"])


def test_a_cipher_needs_a_permutation_of_its_own_size():
    require_permutation(GIFT)
    require_permutation(tuple(range(32)), bits=5)
    with pytest.raises(InputError, match="32 entries: a 5-bit S-box"):
        require_permutation(tuple(range(32)))
    with pytest.raises(InputError, match=f"256 entries: an 8-bit table.*{digits(GIFT)} on both halves"):
        require_permutation(tuple(a << 4 | b for a in GIFT for b in GIFT))
    with pytest.raises(InputError, match="not a permutation: 4 is at inputs 2 and 15, and 14 is missing"):
        require_permutation((*GIFT[:15], 4))


PIECES = [
    *"0123456789aF,;:=[]{}()_-.x$#\\\n ",
    "0x",
    "S",
    "->",
    "\u0663",
    each(GIFT),
    each(INPUTS),
    digits(GIFT),
]


@settings(derandomize=True, deadline=None, max_examples=500, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_gives_a_sound_table_or_a_message(text):
    try:
        table = read_table(f" {text}")
    except InputError:
        return
    assert len(table) in (8, 16, 32, 64, 128, 256)
    assert all(0 <= y < len(table) for y in table)
