"""What `bsgen CIPHER` prints about a build."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

_FILES_NAMED = 3


def summary(title: str, report: Mapping[str, Any], folder: Path, files: Sequence[str]) -> str:
    lookups = "secrets index tables" if report["secret_lookups"] else "no secret indexes a table"
    lines = [f"{title} for {report.get('mcu', report['target'])}: strategy {report['strategy']}, {lookups}"]
    if "optimize" in report:
        goal = report["optimize"]
        lines = [lines[0] + (", balanced" if goal == "balanced" else f", optimized for {goal}")]
        lines += ["", *_functions(report)]
    wrote = ", ".join(str(folder / name) for name in files)
    if len(files) > _FILES_NAMED:
        wrote = f"{len(files)} files under {folder}"
    return "\n".join([*lines, "", f"Wrote {wrote}."])


def _functions(report: Mapping[str, Any]) -> list[str]:
    columns = ("blocks", "cycles", "flash", "ram", "stack")
    rows: list[Sequence[object]] = [("function", "blocks", "cycles", "flash", "RAM", "stack")]
    rows += [
        (name, *(figures[each] or "" for each in columns)) for name, figures in report["functions"].items()
    ]
    rows.append(("all", "", "", report["flash"], report["ram"], ""))
    width = max(len(str(row[0])) for row in rows)
    return [f"  {name:<{width}}" + "".join(f"{cell:>9}" for cell in cells).rstrip() for name, *cells in rows]
