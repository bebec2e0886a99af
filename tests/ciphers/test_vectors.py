import pytest

import bitslice_gen
from bitslice_gen.description.load import built_in
from tests.support.avr import check_vectors
from tests.support.outputs import committed, committed_folder, files_in, report_of
from tests.support.vectors import GROUPS, known_answers

pytestmark = pytest.mark.parametrize("cipher", built_in())


def test_there_are_published_vectors_and_random_ones(cipher):
    assert {group["source"].startswith("Random inputs") for group in GROUPS[cipher]} == {True, False}


def test_the_model_gives_every_known_answer_both_ways(cipher):
    model = bitslice_gen.load(cipher)
    for key, plaintext, ciphertext in known_answers(cipher):
        assert model.encrypt(key, plaintext) == ciphertext
        assert model.decrypt(key, ciphertext) == plaintext


def test_the_generated_code_gives_every_known_answer_in_all_five_operations(cipher):
    build = committed(cipher)
    assert len(build.api.operations) == 5
    check_vectors(build, known_answers(cipher))


def test_the_vectors_in_the_report_are_the_model_s(cipher):
    model, vectors = bitslice_gen.load(cipher), report_of(files_in(committed_folder(cipher)))["vectors"]
    assert vectors
    for vector in vectors:
        key, plaintext = bytes.fromhex(vector["key"]), bytes.fromhex(vector["plaintext"])
        assert model.encrypt(key, plaintext).hex() == vector["ciphertext"]
