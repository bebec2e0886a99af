"""The manual's examples run, and its tables are complete."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from bitslice_gen.cli.generate import generate
from bitslice_gen.description.load import load
from bitslice_gen.driver.options import read_options
from bitslice_gen.driver.pipeline import translate
from bitslice_gen.targets.avr.parts import PARTS
from bitslice_gen.targets.avr.simulator.toolchain import compile_object, link
from bitslice_gen.targets.registry import target_for
from tests.support.avr import check_vectors
from tests.support.builds import command, write
from tests.support.outputs import ROOT, build_of, committed_folder, files_in, readme_with_output, report_of
from tests.support.targets import TARGETS, pinned

README, GUIDE, DESCRIBING = ROOT / "README.md", ROOT / "docs/guide.md", ROOT / "docs/describing.md"
STRATEGIES, ARCHITECTURE = ROOT / "docs/strategies.md", ROOT / "docs/architecture.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


@pytest.fixture(autouse=True)
def in_a_private_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text(page):
    return page.read_text(encoding="utf-8")


def block(page, language):
    (found,) = re.findall(rf"(?ms)^```{language}\n(.*?)^```", text(page))
    return found


def run_session(page):
    for entry in block(page, "console").removeprefix("$ bsgen ").split("$ bsgen "):
        line, shown = entry.split("\n", 1)
        assert doctest.OutputChecker().check_output(
            shown, command(*shlex.split(line)).out, doctest.ELLIPSIS
        ), line


def wren(key, x):
    """The designer's specification, on integers."""
    table = [int(digit, 16) for digit in "1A4C6F392DB7508E"]
    for r in range(1, 21):
        rows = [(x ^ key >> 16) >> shift & 0xFFFF for shift in (48, 32, 16, 0)]
        columns = [table[sum((row >> i & 1) << j for j, row in enumerate(rows))] for i in range(16)]
        a, b, c, d = (sum((column >> j & 1) << i for i, column in enumerate(columns)) for j in range(4))
        b, c, turned = (
            (row << count | row >> 16 - count) & 0xFFFF for row, count in ((b, 1), (c, 4), (d, 9))
        )
        x = (a ^ d) << 48 | b << 32 | c << 16 | turned
        key = (key << 24 | key >> 56) % 2**80
        key = (key & ~15 | table[key & 15]) ^ r << 8
    return x ^ key >> 16


def test_the_designer_s_example_goes_from_its_specification_to_assembly(tmp_path):
    (tmp_path / "wren.py").write_text(block(DESCRIBING, "python"))
    run_session(DESCRIBING)
    key, plaintext = b"ten bytes!", b"a block."
    ciphertext = wren(int.from_bytes(key), int.from_bytes(plaintext)).to_bytes(8)
    check_vectors(build_of(files_in(tmp_path / "generated/wren"), "wren.py"), [(key, plaintext, ciphertext)])


def test_the_designer_s_mistake_is_reported_as_shown(tmp_path):
    (tmp_path / "wren.py").write_text(block(DESCRIBING, "python").replace("^= key[16:]", "^= key[8:]"))
    assert f"Error: {command('wren.py').err}\n" == block(DESCRIBING, "text")


def test_the_guide_s_session_runs():
    run_session(GUIDE)


def test_the_guide_has_every_option_and_every_key_of_the_report():
    report = report_of(files_in(committed_folder("prince")))
    names = [*report, *report["functions"]["prince_ctr"], *(option.opts[0] for option in generate.params)]
    assert not [name for name in names if not re.search(f"`{name}[` ]", text(GUIDE))]
    assert f"is the version of this table, now {report['format']}." in text(GUIDE)


def test_the_architecture_shows_what_each_stage_prints(tmp_path):
    (tmp_path / "mite.py").write_text(block(ARCHITECTURE, "python"))
    cipher, printed = load("mite.py"), {}
    target = target_for(read_options(cipher.name, ops="encrypt"))
    translate(cipher, target, dump=lambda stage, show: printed.update({stage: show()}))
    shown = dict(re.findall(r"(?ms)^\*\*`(\w+)`\.\*\*.*?^```text\n(.*?)^```", text(ARCHITECTURE)))
    assert list(shown) == list(printed)
    for stage, excerpt in shown.items():
        lines = f"\n{printed[stage]}\n"
        assert doctest.OutputChecker().check_output(f"...\n{excerpt}...", lines, doctest.ELLIPSIS), stage


def test_the_builds_within_the_records_memory_are_the_pinned_ones():
    section = text(ROOT / "docs/results.md").split("## Within the records' memory")[1].split("##")[0]
    rows = re.findall(
        r"(?m)^\| ([\w-]+), [^|]+\| (\d+) \| (\d+) \| (\d+) ", re.sub(r"\*|,(?=\d)", "", section)
    )
    measured = [(each, pinned()[str(each)]) for each in TARGETS if each.max_ram]
    assert rows == [(each.cipher, *map(str, (each.max_ram, it.cycles, it.flash))) for each, it in measured]


def test_the_readme_claims_no_more_than_its_table_shows():
    rows = [line.split(" | ") for line in text(README).splitlines() if "<br>" in line]
    fastest = [cells[4] for cells in rows]
    assert fastest and all("faster" in cell for cell in fastest)
    assert 2 * sum("larger" in cell for cell in fastest) > len(fastest)


def test_the_readme_shows_today_s_output():
    assert text(README) == readme_with_output(), "run `make generated`"


def test_the_readme_s_c_links_with_the_generated_files(tmp_path):
    main = block(README, "c") + "int main(void) { return 0; }\n"
    write(files_in(committed_folder("prince")) | {"main.c": main}, tmp_path)
    part = PARTS["atmega128"]
    objects = [compile_object(tmp_path / name, part, "-Wall", "-Werror") for name in ("main.c", "prince.S")]
    assert "prince_ctr" in link(objects, part).symbols


def test_the_readme_lists_every_page():
    assert sorted(re.findall(r"(?m)^\| \[([\w.-]+)\]\(docs/\1\)", text(README))) == [
        page.name for page in PAGES
    ]


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text(page))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", text(target).lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def figures(strategy, cipher, subject):
    """The report of the strategy's command for one cipher, and the numbers in its row on `subject`."""
    (section,) = re.findall(rf"(?ms)^## {strategy}\n(.*?)^## ", text(STRATEGIES))
    (line,) = re.findall(r"(?m)^bsgen .*", section)
    _, _, *arguments = shlex.split(line)
    command(cipher, *arguments, "-o", "out")
    (row,) = re.findall(rf"(?m)^\| {subject} \|(.*)\|$", section)
    return report_of(files_in(Path("out"))), [int(cell.replace(",", "")) for cell in row.split("|")]


@pytest.mark.slow
@pytest.mark.parametrize("cipher", ["present-80", "gift-64", "prince", "twine-80"])
def test_the_figures_of_the_bulk_strategy_are_today_s(cipher):
    report, shown = figures("bulk", cipher, f"`{cipher}`")
    cycles = [report["functions"][f"{report['name']}_{name}"]["cycles"] for name in ("init", "encrypt")]
    assert shown == [*cycles, report["flash"], report["ram"], report["context"]]


@pytest.mark.slow
def test_the_figures_of_the_smallest_code_are_today_s():
    report, shown = figures("tiny", "present-80", "this command")
    wrappers = (*report["functions"], "present80__blocks")
    kernel = sum(size for name, size in report["symbols"].items() if name.split("__part")[0] not in wrappers)
    cycles = [report["functions"][f"present80_{name}"]["cycles"] for name in ("init", "encrypt", "decrypt")]
    assert shown == [report["flash"], kernel, report["flash"] - kernel, report["ram"], *cycles]
