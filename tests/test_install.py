"""The package works away from its checkout, with the templates and the catalogue that it carries."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.outputs import ROOT, committed_folder, files_in

pytestmark = pytest.mark.slow

# Both builds, and those of later runs, share the compiled Rust libraries.
ENVIRONMENT = os.environ | {"CARGO_TARGET_DIR": str(ROOT / "native/target/install"), "PYTHONPATH": ""}


def run(*command, folder):
    variables = ENVIRONMENT | {"XDG_CACHE_HOME": str(folder / "cache"), "PIP_CACHE_DIR": str(folder / "pip")}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(source):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", source, folder=source.parent)
    (built,) = source.parent.glob("*.whl")
    return built


def repository(source):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for command in (["init"], ["add", "."], ["commit", "--message", "Import"]):
        run("git", *identity, *command, folder=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, repository])
def test_an_installed_bsgen_writes_the_committed_prince(package, tmp_path):
    source = tmp_path / "source"
    built = shutil.ignore_patterns(".*", "target", "__pycache__", "*.so")
    shutil.copytree(ROOT, source, symlinks=True, ignore=built)
    run(sys.executable, "-m", "venv", "venv", folder=tmp_path)
    run(tmp_path / "venv/bin/pip", "install", package(source), folder=tmp_path)
    shutil.rmtree(source)

    assert "and in simavr" in run(tmp_path / "venv/bin/bsgen", "prince", "--target", "avr", folder=tmp_path)
    assert files_in(tmp_path / "generated/prince") == files_in(committed_folder("prince"))
