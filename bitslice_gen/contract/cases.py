"""The calls that validation makes, and what the model says that they must return."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random

from bitslice_gen.contract.capi import Api, Operation

Encrypt = Callable[[bytes, bytes], bytes]
"""From a key and a plaintext block to the ciphertext block."""

# Every remainder of a kernel of two or four blocks, and a full pass and a tail for one of eight.
_BLOCK_COUNTS = (0, 1, 2, 3, 4, 9)
# A longer call is only there to be measured, and is made once.
_LONG = 64


@dataclass(frozen=True)
class Case:
    operation: Operation
    key: bytes
    count: int
    """The last argument: bytes for CTR, and otherwise blocks."""
    chain: bytes
    """The IV or counter, if the operation has one."""
    data: bytes
    final_chain: bytes
    final_data: bytes


def make_case(
    operation: Operation, encrypt: Encrypt, key: bytes, chain: bytes, plain: bytes, size: int
) -> Case:
    """The case for a plaintext in blocks of `size` bytes. To decrypt is to run the same case backward."""
    blocks = [plain[start : start + size] for start in range(0, len(plain), size)]
    final_chain, cipher = chain, bytearray()
    for block in blocks:
        if operation is Operation.CTR:
            cipher += _xor(block, encrypt(key, final_chain))
            final_chain = _counter(int.from_bytes(final_chain, "big") + 1, size)
        elif operation.chain:
            final_chain = encrypt(key, _xor(block, final_chain))
            cipher += final_chain
        else:
            cipher += encrypt(key, block)
    data, final_data = (bytes(cipher), plain) if operation.decrypts else (plain, bytes(cipher))
    count = len(plain) if operation is Operation.CTR else len(blocks)
    return Case(operation, key, count, chain, data, final_chain, final_data)


def lengths(api: Api, operation: Operation, usual_blocks: int) -> list[int]:
    """The lengths of data to try, in bytes, shortest first."""
    size = api.block_bytes
    partial = (1, size - 1, size + 1, 3 * size - 2) if operation is Operation.CTR else ()
    return sorted({*(size * blocks for blocks in (*_BLOCK_COUNTS, usual_blocks)), *partial})


def cases(api: Api, operation: Operation, length: int, encrypt: Encrypt, key: bytes | None) -> Iterator[Case]:
    """Cases of one length, which must all take the same cycles. `key` is the built-in one, if any."""
    size = api.block_bytes
    # The two directions of a mode draw the same values, so that a model with a cache computes them once.
    rng = Random(f"{operation.chain} {length}")

    def case(draw: Callable[[int], bytes], counter: bytes | None = None) -> Case:
        chain = (counter or draw(size)) if operation.chain else b""
        return make_case(operation, encrypt, key or draw(api.key_bytes), chain, draw(length), size)

    def carrying(low_bytes: int) -> bytes | None:
        """A counter that carries out of its low bytes at some block of the call."""
        if operation is not Operation.CTR:
            return None
        blocks = max(1, -(-length // size))
        return _counter((rng.getrandbits(8 * size) << 8 * low_bytes) - rng.randint(1, blocks), size)

    yield case(rng.randbytes)
    if length > _LONG * size:
        return
    yield case(rng.randbytes, carrying(size))
    if length == 3 * size:
        yield case(bytes)
        yield case(lambda count: b"\xff" * count)
        if operation is Operation.CTR:
            yield from (case(rng.randbytes, carrying(low_bytes)) for low_bytes in range(1, size))


def _xor(left: bytes, right: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(left, right))


def _counter(value: int, size: int) -> bytes:
    return (value % (1 << 8 * size)).to_bytes(size, "big")
