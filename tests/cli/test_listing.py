import json

import bitslice_gen
from bitslice_gen.targets.avr.parts import find_part
from tests.support.builds import command


def test_the_text_and_the_json_list_the_same_names_under_three_headings():
    lists, parts = json.loads(command("list", "--json").out), command("list").out.split("\n\n")
    assert [part.splitlines()[0] for part in parts] == ["Ciphers:", "S-boxes:", "MCUs:"]
    for part, rows in zip(parts, lists.values(), strict=True):
        assert [line.split()[0] for line in part.splitlines()[1:]] == [row["name"] for row in rows]


def test_the_rows_hold_the_sizes_and_tables_of_the_specifications():
    lists = json.loads(command("list", "--json").out)
    assert {"name": "led-80", "block_bits": 64, "key_bits": 80} in lists["ciphers"]
    assert {"name": "prince", "table": "BF32AC916780E5D4"} in lists["sboxes"]
    assert {"name": "attiny85", "flash": 8192, "ram": 512} in lists["mcus"]


def test_every_cipher_and_part_is_accepted_under_its_listed_name():
    lists = json.loads(command("list", "--json").out)
    assert all(bitslice_gen.load(row["name"]).name == row["name"] for row in lists["ciphers"])
    assert all(find_part(row["name"]).name == row["name"] for row in lists["mcus"])
