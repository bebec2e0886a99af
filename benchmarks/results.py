"""Makes the tables and plots of docs/results.md and README.md from what `bsgen bench` measures.

    python benchmarks/results.py

It replaces what stands between `<!-- bench:NAME -->` and `<!-- /bench -->`, and leaves the rest as it is.
It also says how long the run over all built-in ciphers took.
"""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

from bitslice_gen.bench.compare import compare
from bitslice_gen.bench.formats import show
from bitslice_gen.bench.merit import Metrics
from bitslice_gen.bench.plot import picture
from bitslice_gen.bench.published import data, published_rows
from bitslice_gen.bench.rows import Row
from bitslice_gen.bench.scenarios import SCENARIOS
from bitslice_gen.description.load import built_in
from bitslice_gen.support.files import replace_files

ROOT = Path(__file__).parent.parent
PAGES = (ROOT / "README.md", ROOT / "docs/results.md")
BSGEN = [sys.executable, "-c", "from bitslice_gen.cli import main; main()"]

# The ciphers with records in hand-written assembly for the two scenarios.
HEADLINE = ("prince", "led-128", "rectangle-128", "present-80")
FASTEST = ("--optimize", "speed", "--strategy", "auto")
MOST_SECONDS = 300
BRIEF = {
    data()["caveats"][key]: phrase
    for key, phrase in {
        "bare": "no registers saved",
        "c": "in C",
        "no_ctr": "no counter",
        "scheduled": "with key schedule",
    }.items()
}
WORK = {1: "scenario 1", 2: "scenario 2", 0: "one block"}


def commands() -> list[list[str]]:
    """The arguments of `bsgen bench`: first for the default builds, and then for the fastest."""
    with_records = {row["cipher"] for row in published_rows() if row["scenario"] == 0}
    # What is published for PRESENT-128 aims at size, so to beat its cycles would prove nothing.
    by_block = [name for name in built_in() if name in with_records - {"present-128"}]
    blocks = [*by_block, "--scenario", "block"]
    return [[], blocks, [*HEADLINE, *FASTEST], [*blocks, *FASTEST]]


def measure(arguments: list[str]) -> list[Row]:
    command = [*BSGEN, "bench", *arguments, "--published", "none", "--json"]
    began = time.monotonic()
    rows = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    goal = "" if arguments else f", and the goal on two cores is {MOST_SECONDS} s"
    print(f"That took {time.monotonic() - began:.0f} s{goal}.", file=sys.stderr)
    return rows


def headline(default: list[Row], fastest: list[Row]) -> str:
    def cell(row: Row | None) -> str:
        return f"{row['cycles']:,}" + (f" in {row['flash']:,} B" if row["flash"] else "") if row else ""

    lines = [
        "| cipher | work | measured, default | measured, fastest | fastest published | source | speed-up |",
        "| --- | --- | --: | --: | --: | --- | --: |",
    ]
    for row in fastest:
        work = row["cipher"], row["scenario"]
        if row["scenario"] == 0 and row["cipher"] in HEADLINE:
            continue
        usual = next((each for each in default if (each["cipher"], each["scenario"]) == work), None)
        rivals = [each for each in published_rows() if (each["cipher"], each["scenario"]) == work]
        record = min((each for each in rivals if each["comparable"]), key=lambda each: each["cycles"])
        source = ", ".join([record["source"], *(BRIEF[note] for note in record["notes"] if note in BRIEF)])
        cells = [row["cipher"], WORK[row["scenario"]], cell(usual), cell(row), cell(record), source]
        lines.append(f"| {' | '.join(cells)} | {record['cycles'] / row['cycles']:.2f} |")
    legend = (
        "Cycles and bytes of flash. Scenario 1 is the key schedule and CBC both ways on 128 bytes, and "
        "scenario 2 is CTR on 16 bytes.\nMeasured in simavr as an ATmega128, called from C. The published "
        "figures are the fastest that we found."
    )
    return "\n".join([*lines, "", legend, ""])


def made_from(runs: list[list[Row]]) -> tuple[dict[str, str], dict[Path, str]]:
    """The text for each marker, and the plots."""
    default, fastest = runs[0], [row for run in runs[1:] for row in run]
    parts, plots = {"headline": headline(default, fastest)}, {}
    for number in SCENARIOS:
        rows = [row for row in default + fastest if row["scenario"] == number]
        comparison = compare(rows, list(built_in()), [number], Metrics())
        parts[f"scenario-{number}"] = show(comparison.tables("summary"), "markdown")
        plots[ROOT / f"docs/results-{number}.svg"] = picture(comparison.rows, "svg").decode()
    chosen = [row for row in default if row["cipher"] in HEADLINE]
    parts["steps"] = show(compare(chosen, HEADLINE, [1], Metrics()).tables("steps")[:1], "markdown")
    counted = [row for row in chosen if any(layer["published"] for layer in row["layers"])]
    trimmed = [row | {"layers": [each for each in row["layers"] if each["per_use"]]} for row in counted]
    parts["layers"] = show(compare(trimmed, [], [], Metrics()).tables("layers"), "markdown")
    lines = (" ".join(["bsgen bench", *arguments]) for arguments in commands())
    parts["commands"] = "\n".join(["```sh", *lines, "```", ""])
    return parts, plots


def filled(page: Path, parts: dict[str, str]) -> str:
    text, count = re.subn(
        r"(<!-- bench:([\w-]+) -->\n).*?(<!-- /bench -->)",
        lambda found: f"{found[1]}\n{parts[found[2]]}\n{found[3]}",
        page.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    if not count:
        raise SystemExit(f"{page} has no markers. Add <!-- bench:headline --> and <!-- /bench --> lines.")
    return text


def current() -> tuple[dict[Path, str], dict[Path, str]]:
    """The pages and the plots, as they should be now."""
    parts, plots = made_from([measure(arguments) for arguments in commands()])
    return {page: filled(page, parts) for page in PAGES}, plots


if __name__ == "__main__":
    pages, plots = current()
    replace_files(pages | plots)
