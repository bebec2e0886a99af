"""Rewrites what the tests hold the compiler to: generated/, tests/pinned.json and the README's sample.

    python -m tests.regenerate [CIPHER ...]

Targets are never rewritten. One that is missed is pinned all the same, and its test goes on failing.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import bitslice_gen
from bitslice_gen.description.load import built_in
from bitslice_gen.errors import BsgenError, unknown
from bitslice_gen.support.files import replace_files
from tests.support.outputs import ROOT, committed_folder, readme_with_output
from tests.support.targets import PINNED, TARGETS, measure_target, pinned, pinned_text

WORKERS = 2


def write_default_build(cipher: str) -> str:
    build = bitslice_gen.compile(cipher, verify="simavr")
    build.write(committed_folder(cipher))
    return f"{build.report['flash']:>7} bytes"


def main(ciphers: list[str]) -> int:
    if strangers := [name for name in ciphers if name not in built_in()]:
        raise SystemExit(str(unknown("cipher", strangers[0], built_in())))
    figures, failures = pinned(), 0
    with ProcessPoolExecutor(WORKERS) as pool:
        jobs = {name: pool.submit(write_default_build, name) for name in ciphers}
        jobs |= {each: pool.submit(measure_target, each) for each in TARGETS if each.cipher in ciphers}
        for subject, job in jobs.items():
            try:
                line = found = job.result()
            except BsgenError as error:
                line, failures = f"FAILED: {error}", failures + 1
            else:
                if subject in TARGETS:
                    figures[str(subject)] = found
                    verdict = "within" if found.cycles <= subject.max_cycles else "MISSES"
                    line = f"{found.flash:>7} bytes {found.cycles:>7} cycles, {verdict} {subject.max_cycles}"
            print(f"{subject!s:<36}{line}", flush=True)
    replace_files({PINNED: pinned_text(figures), ROOT / "README.md": readme_with_output()})
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(built_in())))
