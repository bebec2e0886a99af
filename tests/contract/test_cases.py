"""The modes of operation, against `openssl enc` with AES-128 and key 2b7e151628aed2a6abf7158809cf4f3c."""

import pytest

from bitslice_gen.contract.capi import Operation
from bitslice_gen.contract.cases import make_case

PLAIN = bytes.fromhex("6bc1bee22e409f96e93d7e117393172a ae2d8a571e03ac9c9eb76fac45af8e51")
IV = bytes.fromhex("000102030405060708090a0b0c0d0e0f")
CBC = bytes.fromhex("7649abac8119b246cee98e9b12e9197d 5086cb9b507219ee95db113a917678b2")
COUNTER = bytes.fromhex("f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff")
CTR = bytes.fromhex("874d6191b620e3261bef6864990db6ce 9806f66b7970fdff8617187bb9fffdff")

# The four blocks that the examples encrypt stand in for the cipher.
AES = {
    "6bc0bce12a459991e134741a7f9e1925": "7649abac8119b246cee98e9b12e9197d",
    "d86421fb9f1a1eda505ee1375746972c": "5086cb9b507219ee95db113a917678b2",
    "f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff": "ec8cdf7398607cb0f2d21675ea9ea1e4",
    "f0f1f2f3f4f5f6f7f8f9fafbfcfdff00": "362b7c3c6773516318a077d7fc5073ae",
}


def aes(_key, block):
    return bytes.fromhex(AES[block.hex()])


@pytest.mark.parametrize(
    ("operation", "before", "after"),
    [(Operation.CBC_ENCRYPT, PLAIN, CBC), (Operation.CBC_DECRYPT, CBC, PLAIN)],
)
def test_cbc_leaves_the_last_ciphertext_block_in_the_iv(operation, before, after):
    case = make_case(operation, aes, b"", IV, PLAIN, 16)
    assert (case.count, case.data, case.final_data, case.final_chain) == (2, before, after, CBC[16:])


@pytest.mark.parametrize("length", [17, 32])
def test_ctr_counts_each_block_begun(length):
    case = make_case(Operation.CTR, aes, b"", COUNTER, PLAIN[:length], 16)
    assert (case.count, case.final_data, case.final_chain) == (
        length,
        CTR[:length],
        COUNTER[:14] + b"\xff\x01",
    )


def test_the_counter_wraps():
    assert (
        make_case(Operation.CTR, lambda _, block: block, b"", b"\xff\xff", bytes(4), 2).final_chain == b"\0\1"
    )
