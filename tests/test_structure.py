"""What keeps bsgen a compiler: imports run one way, and no stage knows what it should not."""

import ast
import re
from pathlib import Path

import networkx as nx

from bitslice_gen.description.load import built_in
from bitslice_gen.targets.avr.parts import PARTS
from bitslice_gen.targets.avr.simulator.isa import instruction_set
from tests.support.outputs import ROOT

PACKAGE = ROOT / "bitslice_gen"
STAGES = ("description", "layers")
MNEMONICS = set(instruction_set(PARTS["atmega128"]))


def module_name(path: Path) -> str:
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


# The top module only re-exports the public names.
TREES = {module_name(path): ast.parse(path.read_text()) for path in sorted(PACKAGE.rglob("*.py"))}
del TREES["__init__"]
TEMPLATES = {path: path.read_text() for path in (PACKAGE / "templates").rglob("*") if path.is_file()}


def imports(module: str) -> set[str]:
    """The package's modules that it imports, inside functions too."""
    found = set()
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                found.add(name if name.removeprefix("bitslice_gen.") in TREES else node.module)
    return {name.removeprefix("bitslice_gen.") for name in found if name.startswith("bitslice_gen.")}


def top(module: str) -> str:
    return module.partition(".")[0]


def code_words(module: str) -> str:
    """Its names and strings, without its comments and docstrings."""
    nodes = list(ast.walk(TREES[module]))
    prose = {node.value for node in nodes if isinstance(node, ast.Expr)}
    fields = (
        getattr(node, field, None)
        for node in nodes
        if node not in prose
        for field in ("id", "attr", "name", "arg", "value")
    )
    return " ".join(field for field in fields if isinstance(field, str))


MODULES = nx.DiGraph((module, used) for module in TREES for used in imports(module))
FOLDERS = nx.DiGraph((top(a), top(b)) for a, b in MODULES.edges if top(a) != top(b))


def test_imports_have_no_cycle():
    assert next(nx.simple_cycles(MODULES), None) is None


def test_no_cipher_is_named_outside_its_description_and_the_published_figures():
    families = {re.match("[a-z]+", name)[0] for name in built_in()}
    named = re.compile(rf"(?<![a-z])({'|'.join(families)})(?![a-z])", re.IGNORECASE)
    code = (module for module in TREES if top(module) != "ciphers" and not module.endswith(".published"))
    texts = {module: code_words(module) for module in code} | TEMPLATES
    texts |= {path: re.sub("//.*", "", path.read_text()) for path in (ROOT / "native/src").rglob("*.rs")}
    assert not {place: found[0] for place, text in texts.items() if (found := named.search(text))}


def test_no_mnemonic_stands_in_a_template():
    instruction = re.compile(
        rf"""(?:^|["';]|:\s)\s*(?:{"|".join(MNEMONICS)})(?:\s+(?:r\d+|[XYZ]\b|\{{\{{)|\s*$)""", re.MULTILINE
    )
    assert instruction.search("    eor r2, {{ x }}") and instruction.search("done: ret\n")
    assert not {path: found[0] for path, text in TEMPLATES.items() if (found := instruction.search(text))}


def test_no_stage_before_selection_knows_an_avr_instruction():
    own = {"eor", "movw", "ldi", "lpm", "andi", "adiw", "sbiw", "bst", "bld", "rcall", "rjmp", "brne"}
    neutral = (
        module for module in TREES if top(module) in ("ciphers", "linear", *STAGES, "words", "strategies")
    )
    assert not {module: found for module in neutral if (found := own & set(code_words(module).split()))}
