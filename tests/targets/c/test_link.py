"""Both ends of the link: what the AVR code encrypts in simavr the server decrypts, and the other way."""

from random import Random

import pytest

from bitslice_gen.contract.capi import Operation
from bitslice_gen.targets.avr.simulator.simavr import load_in_simavr
from bitslice_gen.validate.invoke import Argument, Invocation, perform
from tests.support.builds import MINI, avr_build
from tests.support.c import Library, emitted

MODES = (
    (Operation.ENCRYPT, Operation.DECRYPT),
    (Operation.CBC_ENCRYPT, Operation.CBC_DECRYPT),
    (Operation.CTR, Operation.CTR),
)
BLOCKS, STACK, CYCLES = 70, 1000, 10**8


class Device:
    def __init__(self, api, simavr):
        self._api, self._simavr = api, simavr

    def call(self, operation, key, chain, data):
        api = self._api
        context = self._perform(api.init_symbol, None, ctx=bytes(api.context_bytes), key=key)["ctx"]
        count = len(data) if operation is Operation.CTR else len(data) // api.block_bytes
        buffers = {"ctx": context, **({"chain": chain} if chain else {}), "data": data}
        after = self._perform(api.symbol(operation), count, **buffers)
        return after.get("chain", b""), after["data"]

    def _perform(self, symbol, count, **buffers):
        call = Invocation(symbol, [Argument(*each) for each in buffers.items()], count, CYCLES)
        return perform(self._simavr, call, STACK, Random(0)).buffers


@pytest.mark.parametrize("target", ["c", "x86"])
@pytest.mark.parametrize(
    "cipher", [MINI, *(pytest.param(name, marks=pytest.mark.slow) for name in ("prince", "present-80"))]
)
def test_one_end_decrypts_what_the_other_encrypts(cipher, target, tmp_path):
    build, server, chance = avr_build(cipher), Library(emitted(cipher, target), tmp_path), Random(0)
    api = build.api
    with load_in_simavr(build.source, build.header, api, build.compiled.part) as simavr:
        device = Device(api, simavr)
        for sender, receiver in (device, server), (server, device):
            for forward, backward in MODES:
                key, chain = (
                    chance.randbytes(api.key_bytes),
                    chance.randbytes(api.block_bytes * bool(forward.chain)),
                )
                plain = chance.randbytes(BLOCKS * api.block_bytes - 3 * (forward is Operation.CTR))
                final_chain, sent = sender.call(forward, key, chain, plain)
                assert sent != plain
                assert receiver.call(backward, key, chain, sent) == (final_chain, plain)
