"""Every line of a list becomes a named table, a bad line with its cause, or nothing."""

import json

import pytest

from bitslice_gen.errors import InputError
from bitslice_gen.survey.candidates import MAX_LINE, BadLine, Listed, read_candidates
from tests.support.sboxes import AES

ONE, TWO = "1A4C6F392DB7508E", "E4B238091A7F6C5D"
FIRST, SECOND = ([int(digit, 16) for digit in digits] for digits in (ONE, TWO))


def joined(table, separator=","):
    return separator.join(map(str, table))


def named_tables(text):
    return [(record.name, list(record.table)) for record in read_candidates(text)]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (ONE, ""),
        (f"Face4,{ONE}", "Face4"),
        (f"7\t{ONE}", "7"),
        (f"a {ONE}", "a"),
        (f'"my box (v2)";"{ONE}"', "my box (v2)"),
        (f"{ONE}  # from the second draft", "from the second draft"),
        (f"S-box 1: {joined(FIRST, ' ')}", "S-box 1"),
        (f"left/right,{joined(FIRST)}", "left/right"),
        (f"b, {FIRST}", "b"),
        (f"  {FIRST},", ""),
        (f"const u8 up[16] = {{{joined(FIRST)}}};", "up"),
        (json.dumps({"id": 3, "S-box": FIRST}) + "\n#", "3"),
    ],
)
def test_the_name_is_what_stands_beside_the_table(line, name):
    assert named_tables(f"# a list\n{line}") == [(name, FIRST)]


@pytest.mark.parametrize(
    "text",
    [
        f"name,table\n1,{ONE}\nb,{TWO}",
        f"Table;Cost;Name\n{ONE};12;1\n;;\n{TWO};13;b",
        f'id,lut,note\n1,"{joined(FIRST)}","{joined(SECOND)}"\nb,"{joined(SECOND)}",',
        f"table,name\n{joined(FIRST)},1\n{joined(SECOND)},b",
        f"name,table\n1,{ONE}\ntable\tname\n{TWO}\tb",
        f"| S-box | Table |\n|---|:-:|\n| 1 | `{ONE}` |\n| b | `{TWO}` |",
        f",{joined(range(16))}\n1,{joined(FIRST)}\nb,{joined(SECOND)}",
        f"id,{joined(f'S[{x}]' for x in range(16))},\n1,{joined(FIRST)},\nb,{joined(SECOND)},",
        f"x {' '.join('0123456789ABCDEF')}\n1 {' '.join(ONE)}\nb {' '.join(TWO)}".replace(" ", "\t"),
        json.dumps({"1": ONE, "b": SECOND}, indent=2),
        f"```json\n// two boxes\n{json.dumps({'1': ONE, 'b': SECOND})}\n```",
        json.dumps([{"name": "1", "table": ONE, "cost": 12}, {"name": "b", "table": SECOND}]),
    ],
)
def test_headings_and_keys_say_which_is_the_name_and_which_the_table(text):
    assert named_tables(text) == [("1", FIRST), ("b", SECOND)]


def test_a_json_list_is_of_tables_unless_it_is_one():
    assert named_tables(json.dumps([FIRST, TWO], indent=1)) == [("", FIRST), ("", SECOND)]
    assert named_tables(json.dumps(FIRST, indent=1)) == [("", FIRST)]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (f'[["{ONE}"],["{TWO}"],]', "line 1, column 4[34]: a comma stands before the closing bracket"),
        (f'[{{"table": "{ONE}"}} {{"table": "{TWO}"}}]', "line 1, column 32: expecting ',' delimiter"),
        (str({"a": FIRST, "b": SECOND}), "line 1, column 2: expecting property name"),
        (json.dumps([{"name": "a", "table": ONE}] * 2, indent=1)[:-2], "line 9, column 3"),
    ],
)
def test_broken_json_is_refused_with_its_place(text, fault):
    with pytest.raises(InputError, match=f"The JSON is broken at {fault}"):
        read_candidates(text)


def test_lines_that_only_look_like_json_are_read_as_lines():
    assert named_tables(f"[\n {FIRST},\n {SECOND},\n]") == [("", FIRST), ("", SECOND)]
    line = json.dumps({"table": ONE})
    *good, bad = read_candidates(f"{line}\n{line}\n{line[:-9]}")
    assert len(good) == 2 and "JSON is broken at column 11: unterminated string" in bad.cause


def test_a_line_may_have_eight_bits():
    lines = [f"a,{bytes(AES).hex()}", f"b: {joined(map(hex, AES), ', ')}", f"box = {bytes(AES)}"]
    assert named_tables("\n".join(lines)) == [(name, list(AES)) for name in ("a", "b", "box")]


def test_a_catalogue_name_stands_for_its_table():
    assert named_tables("GIFT") == [("gift", FIRST)]


def test_the_identity_may_come_first():
    assert named_tables(f"{joined(range(16))}\n{ONE}") == [("", list(range(16))), ("", FIRST)]


def test_inputs_after_an_unknown_heading_are_not_ranked_as_the_identity():
    heading, row = read_candidates(f"Design,{joined(range(16))}\nmine,{joined(FIRST)}")
    assert "may head the columns" in heading.cause and row == Listed(2, "mine", tuple(FIRST))
    assert named_tables(f"none,{list(range(16))}") == [("none", list(range(16)))]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (ONE[:-1], "15 entries"),
        (f"box,{ONE.replace('0', 'O')}", "'O' at position 14"),
        (f"3,{joined(FIRST)}", "17 entries"),
        (f"{ONE} {TWO}", "two tables"),
        ("to do", "No table found"),
        ("table", "No table found"),
        ("1" * (MAX_LINE + 1), "longer than"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_line_is_named_and_the_rest_is_read(line, cause):
    before, bad, after = read_candidates(f"{ONE}\n\n// next\n{line}\n{TWO}\n")
    assert (before, after) == (Listed(1, "", tuple(FIRST)), Listed(5, "", tuple(SECOND)))
    assert bad.line == 4
    assert cause in bad.cause


@pytest.mark.parametrize("row", ["box,,", "box", ",,12", f"box,,{ONE}"])
def test_a_row_with_nothing_in_the_tables_column_is_a_bad_line(row):
    (bad,) = read_candidates(f"name,table,note\n{row}")
    assert isinstance(bad, BadLine)
    assert bad.line == 2
