import json
from dataclasses import replace

import pytest

from bitslice_gen.errors import CheckError, InputError
from bitslice_gen.sbox import catalogue
from bitslice_gen.sbox.goal import Goal, parse_gate_set
from bitslice_gen.sbox.kernels import standard_goals
from bitslice_gen.sbox.optimise import Request, optimise
from bitslice_gen.sbox.rebuild import rebuilt
from bitslice_gen.sbox.search import Budget
from bitslice_gen.sbox.tables import from_hex, inverse
from tests.support.sboxes import AES, ASCON, CHI, DES_S1, PRESENT, computes

# The designers' table, then the most gates and the most instructions on register pairs that it may take.
# No published count of gates that we found is lower.
TARGETS = {
    "present": ("C56B90AD3EF84712", 14, 29),
    "present-inv": ("5EF8C12DB463079A", 14, 31),
    "prince": ("BF32AC916780E5D4", 16, 35),
    "prince-inv": ("B732FD89A6405EC1", 16, 37),
    "rectangle": ("65CA1E79B03D8F42", 12, 26),
    "rectangle-inv": ("94FAE106C7382B5D", 12, 26),
    "gift": ("1A4C6F392DB7508E", 11, 25),
    "gift-inv": ("D0862C4BE71A39F5", 11, 25),
    "skinny-4": ("C6901A2B385D4E7F", 11, 24),
    "skinny-4-inv": ("3468CA1E92570BDF", 11, 25),
    "piccolo": ("E4B238091A7F6C5D", 10, 22),
    "piccolo-inv": ("68341ECA5792DF0B", 10, 24),
    "twine": ("C0FA2B9583D71E64", 15, 34),
    "twine-inv": ("1C49F7EB86350AD2", 15, 34),
    "midori-sb0": ("CAD3EBF789150246", 13, 30),
    "midori-sb1": ("1053E2F7DA9BC846", 15, 35),
    "klein": ("74A91FB0C3268ED5", 17, 36),
    "noekeon": ("7A2C48F0591E3DB6", 12, 26),
    "pride": ("048F15E927ACBD63", 8, 19),
    "lblock-0": ("E9F0D4AB128376C5", 11, 25),
    "serpent-s0": ("38F1A65BED42709C", 14, 31),
    "serpent-s0-inv": ("D3B0A65C1E47F982", 14, 30),
    "serpent-s1": ("FC27905A1BE86D34", 14, 30),
    "serpent-s1-inv": ("582EF6C3B4791DA0", 14, 31),
    "serpent-s2": ("86793CAFD1E40B52", 13, 29),
    "serpent-s2-inv": ("C9F4BE12036D58A7", 13, 30),
    "serpent-s3": ("0FB8C963D124A75E", 15, 33),
    "serpent-s3-inv": ("09A7BE6D35C248F1", 15, 32),
    "serpent-s4": ("1F83C0B6254A9E7D", 15, 32),
    "serpent-s4-inv": ("5083A97E2CB64FD1", 15, 33),
    "serpent-s5": ("F52B4A9C03E8D671", 15, 32),
    "serpent-s5-inv": ("8F2941DEB6537CA0", 15, 33),
    "serpent-s6": ("72C5846BE91FD3A0", 14, 31),
    "serpent-s6-inv": ("FA1D536049E72C8B", 14, 30),
    "serpent-s7": ("1DF0E82B74CA9356", 16, 35),
    "serpent-s7-inv": ("306D9EF85CB7A142", 16, 35),
    "minalpher": ("B34128CF5DE069A7", 15, 34),
    "elephant": ("EDB0214F7A859C36", 13, 30),
    "elephant-inv": ("354E6BF8AC92D107", 13, 29),
    "sc2000-4": ("25AC7F1BD609483E", 15, 32),
    "luffa": ("DE015A76B39CF824", 13, 28),
    "luffa-v1": ("7DBAC4835F60912E", 13, 27),
    "knot": ("40A7BE1D9F6852C3", 12, 25),
    "knot-inv": ("16DF0CA3B824E759", 12, 25),
    "saturnin-0": ("06E1F47D98C52A3B", 12, 29),
    "saturnin-1": ("09D2F1B764538CAE", 12, 29),
    "saturnin-0-inv": ("03CE5B1698DFA724", 12, 29),
    "saturnin-1-inv": ("053B9A87C1E6D2F4", 12, 29),
    "spook": ("081F2A794D56E3BC", 8, 18),
    "spook-inv": ("024D8AB6175EF9C3", 8, 20),
    "pyjamask-4": ("2D397BA6E0F4851C", 12, 26),
    "pyjamask-4-inv": ("9E02BD74C365F18A", 12, 26),
    "ullrich": ("086D5F7C4E2391BA", 8, 17),
    "jh-s0": ("904BDC3F1A26758E", 16, 35),
    "jh-s1": ("3C6D5719F204BAE8", 16, 36),
    "qarma-sigma0": ("0E2A9F8B6437DC15", 14, 32),
    "qarma-sigma1": ("ADE6F735980CB124", 15, 32),
    "qarma-sigma2": ("B68FC09E3745D21A", 16, 35),
    "mibs": ("4F38DAC0B57E2619", 17, 37),
}

DES = [f"des-s{number}" for number in range(1, 9)]

# Instructions on five registers for S0 to S7 and their inverses: the better of Osvik, "Speeding up
# Serpent" (2000), and his code of 2002 in Linux.
OSVIK = [(17, 17), (18, 17), (16, 17), (19, 18), (17, 18), (17, 19), (17, 17), (19, 19)]


def cost(name, goal):
    entry = catalogue.entries()[name]
    return goal.score(goal.best(entry.table, entry.solutions()))[0]


@pytest.mark.parametrize("name", TARGETS)
def test_each_entry_meets_its_targets_and_is_found_by_name_and_by_table(name):
    text, gates, on_pairs = TARGETS[name]
    table = from_hex(text, 4)
    assert catalogue.resolve_table(name) == catalogue.resolve_table(name.upper()) == table
    assert catalogue.find(catalogue.resolve_table(text)).name == name
    assert cost(name, Goal("gates")) <= gates
    assert cost(name, Goal("avr-pair")) <= on_pairs


@pytest.mark.parametrize(
    ("name", "most"),
    {
        "prince": 36,
        "prince-inv": 38,
        "present": 31,
        "present-inv": 32,
        "rectangle": 26,
        "rectangle-inv": 27,
    }.items(),
)
def test_kernels_in_place_are_no_longer_than_those_of_bao_et_al(name, most):
    assert cost(name, Goal("avr-pair", in_place=True)) <= most


@pytest.mark.parametrize("number", range(8))
def test_serpent_on_five_registers_is_no_longer_than_osviks(number):
    for suffix, most in zip(("", "-inv"), OSVIK[number]):
        assert cost(f"serpent-s{number}{suffix}", Goal("avr", registers=5)) <= most


def test_des_takes_fewer_gates_than_the_published_circuits():
    # Rusakov's of 2011 take 353 gates in all, and Sovyn's of 2024 take 177 of three inputs.
    totals = [
        sum(cost(name, Goal(gates=parse_gate_set(gates))) for name in DES)
        for gates in ("and,or,xor,not,andn", "lut3")
    ]
    assert totals == [318, 171]


def test_aes_takes_fewer_gates_than_the_published_113():
    assert catalogue.resolve_table("aes") == AES
    assert cost("aes", Goal(gates=parse_gate_set("and,or,xor,xnor,not"))) == 100


def test_the_des_tables_meet_their_design_criteria():
    # The outer bits choose a row, which is a permutation, and one bit changes at least two.
    tables = [catalogue.resolve_table(name) for name in DES]
    assert tables[0] == DES_S1 and len(set(tables)) == 8
    for table in tables:
        assert all(sorted(table[row : row + 31 : 2]) == list(range(16)) for row in (0, 1, 32, 33))
        assert all((table[x] ^ table[x ^ 1 << bit]).bit_count() >= 2 for x in range(64) for bit in range(6))


def test_a_large_entry_answers_at_once_and_is_the_start_for_other_goals():
    def answer(gates, budget):
        request = Request(AES, Goal(gates=parse_gate_set(gates)), budget)
        return optimise(request, pytest.fail, lambda progress, bound: True)

    assert answer("and,or,xor,xnor,not", Budget()).moves == 0
    # From the table alone it would take thousands.
    assert answer("nand", Budget(moves=10)).cost < 500


def test_every_shipped_solution_computes_its_table_input_by_input():
    for entry in catalogue.entries().values():
        solutions = entry.solutions()
        assert all(computes(each, entry.table) for each in solutions), entry.name
        goals = [recipe.goal for recipe in entry.recipes] or standard_goals(entry.table)
        assert all(goal.best(entry.table, solutions) for goal in goals), entry.name


def test_inverses_are_inverses_and_the_five_bit_tables_are_their_designers():
    entries = catalogue.entries()
    for name, entry in entries.items():
        if name.endswith("-inv"):
            assert entry.table == inverse(entries[name.removesuffix("-inv")].table)
    assert (entries["ascon"].table, entries["keccak-chi"].table) == (ASCON, CHI)


def test_a_corrupted_circuit_is_caught_on_loading():
    entry = catalogue.find(PRESENT)
    for record in entry.records:
        with pytest.raises(CheckError, match=r"'present' is damaged: output bit \d is wrong"):
            replace(entry, records=(record.replace("xor", "and", 1),)).solutions()


@pytest.mark.parametrize(
    ("change", "cause"), [({"format": 2}, "format 1"), ({"table": "C5"}, "cannot be read")]
)
def test_an_unreadable_entry_is_named(tmp_path, change, cause):
    fields = json.loads(catalogue.find(PRESENT).to_json()) | change
    (tmp_path / "mine.json").write_text(json.dumps(fields))
    with pytest.raises(CheckError, match=f"'mine' is damaged.*{cause}"):
        catalogue.entries(tmp_path)


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'rectangle'"):
        catalogue.resolve_table("rectangel")


@pytest.mark.slow
def test_a_rebuild_from_the_table_alone_gives_the_shipped_file():
    entry = catalogue.entries()["pride"]
    assert rebuilt(replace(entry, records=())).to_json() == (catalogue.FOLDER / "pride.json").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "gates"), [("des-s2", "lut3"), ("aes", "and,or,xor,not")])
def test_a_recipe_finds_its_circuit_again(name, gates):
    entry = catalogue.entries()[name]
    [(recipe, record)] = [pair for pair in zip(entry.recipes, entry.records) if pair[0].gates == gates]
    assert rebuilt(replace(entry, recipes=(recipe,), records=())).records == (record,)
