import csv
import io
import re

import pytest
from markdown_it import MarkdownIt

from bitslice_gen.bench.compare import Metrics, compare
from bitslice_gen.bench.formats import show
from bitslice_gen.bench.rows import MEASURED, new_row
from bitslice_gen.bench.scenarios import SCENARIOS
from bitslice_gen.bench.tables import tables

NAME = r"=a_b%c&d|e*f*[g](h)<i>\$#{}~^`j`"


def shown(form, name=NAME):
    row = new_row(name, SCENARIOS[2], MEASURED, 1234, 8)
    row.update(variant=name, flash=500, ram=40, ran_in="simavr", mcu="atmega128", notes=[name])
    return show(tables("summary", compare([row], ["prince"], [2], Metrics())), form)


def test_markdown_reads_back_as_the_same_text():
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(shown("markdown"))
    cells = [tokens[i + 1].children for i, token in enumerate(tokens) if token.type == "td_open"]
    texts = ["".join(child.content for child in cell) for cell in cells]
    assert texts[:4] == [NAME, MEASURED, NAME, "1,234"]
    assert {child.type for child in cells[0]} == {"text"}


def test_latex_has_booktabs_rules_and_no_special_character_of_a_name():
    text = shown("latex")
    assert all(rule in text for rule in (r"\toprule", r"\midrule", r"\bottomrule"))
    rows = [line for line in text.splitlines() if line.endswith(r"\\")]
    columns = len(re.search(r"\\begin\{tabular\}\{(\w+)\}", text)[1])
    assert {len(re.split(r"(?<!\\)&", row)) for row in rows} == {columns}
    assert rows[1].startswith(
        r"=a\_b\%c\&d\textbar{}e{*}f{*}{[}g{]}(h)\textless{}i\textgreater{}\textbackslash{}"
    )
    assert not re.search(r"(?<!\\)[_%$#^~]", text.split("\n", 1)[1])


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", '=a,"b"'])
def test_a_name_is_never_a_formula_in_csv(name):
    first, second, *_ = csv.DictReader(io.StringIO(shown("csv", name)))
    assert (first["cipher"], first["notes"], first["cycles"]) == (f"'{name}", f"'{name}", "1234")
    assert (first["ran_in"], second["ran_in"], second["cipher"]) == ("simavr", "", "prince")


@pytest.mark.parametrize("form", ["text", "markdown", "latex", "csv"])
def test_control_characters_are_spelled_out(form):
    text = shown(form, "a\nb\x1b[2J")
    assert "\x1b" not in text and text.count("\n") == shown(form, "plain").count("\n")


@pytest.mark.parametrize("form", ["text", "markdown", "latex", "csv"])
def test_every_format_tells_measured_from_published_and_keeps_the_caveats(form):
    text = shown(form, "plain")
    assert all(part in text for part in (MEASURED, "simavr", "Bao et al. 2015", "Saves no registers"))


def test_the_terminal_table_lines_up_wide_characters():
    lines = shown("text", "暗号").splitlines()
    assert lines[4].index(MEASURED) + 2 == lines[2].index("source")
