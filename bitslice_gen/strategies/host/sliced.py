"""Full bitslicing: a word for each bit of the state, and a block in each lane, however many there are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from bitslice_gen.layers.constants import gather_constants
from bitslice_gen.layers.ir import Layer, LayeredCipher
from bitslice_gen.sbox.circuit import Circuit
from bitslice_gen.sbox.goal import STANDARD_GATES
from bitslice_gen.sbox.tables import Table
from bitslice_gen.strategies.host.circuits import SSE_GATES, Gates, SboxCircuits, sboxes_in
from bitslice_gen.strategies.host.cut import PIECE_BITS, Pass, Piece, Visit, cut
from bitslice_gen.strategies.host.passes import Ordered, order_pass
from bitslice_gen.strategies.host.steps import LIMB_BITS, Context, from_memory, limb, limbs_for, to_steps
from bitslice_gen.strategies.host.tape import Tape, tape_for

# On vectors, a pass takes in more rounds as long as its words about fit the 16 registers.
_PASS_GATES = (380, 200, 100)
_MAX_PRESSURE = 28


class Source(NamedTuple):
    """A piece of masks is `(the 32 bits at offset & keep) ^ flip`."""

    offset: int
    keep: int
    flip: int


@dataclass(frozen=True)
class Direction:
    visits: tuple[Visit, ...]
    passes: Mapping[Pass, Ordered]
    context: Context
    tape: Tape | None = None

    @property
    def gates(self) -> int:
        return sum(self.passes[visit.code].gates for visit in self.visits)

    @property
    def pieces(self) -> list[Piece]:
        return [piece for visit in self.visits for piece in visit.pieces]

    @property
    def sources(self) -> list[Source]:
        return list(map(self._source, self.pieces))

    @property
    def words(self) -> int:
        """Of all the buffers, which lie in a row."""
        return self._buffers * self._stride

    @property
    def result(self) -> int:
        return self.buffer(len(self.visits))

    def buffer(self, passes: int) -> int:
        """Where the state starts after that many passes."""
        return passes % self._buffers * self._stride

    @property
    def _buffers(self) -> int:
        return 2 + any(code.looks_back for code in self.passes)

    @property
    def _stride(self) -> int:
        """Blocks are transposed a whole limb at a time."""
        return LIMB_BITS * limbs_for(1 + max(max(code.stored) for code in self.passes))

    def _source(self, piece: Piece) -> Source:
        """The context has this round key, though with another constant where NOTs have been folded in."""
        index, wanted = piece.start // PIECE_BITS, piece.add
        keep, flip = (limb(value, index, PIECE_BITS) for value in (wanted.key_mask, wanted.constant))
        if wanted.key is None or not keep:
            return Source(0, 0, flip)
        held = next(add for add in self.context.offsets if add.key == wanted.key)
        flip ^= limb(held.constant, index, PIECE_BITS) & keep
        return Source(self.context.offset(held, piece.start), keep, flip)


@dataclass(frozen=True)
class Sliced:
    directions: Mapping[str, Direction]
    vectors: bool
    """The masks of all passes are spread before the first. Otherwise each pass spreads its own."""
    ternary: Mapping[Gates, Circuit]
    """On vectors, each S-box again in gates of three inputs."""

    @property
    def tape_kinds(self) -> list[Gates]:
        tapes = (each.tape for each in self.directions.values() if each.tape)
        return list(dict.fromkeys(kind for tape in tapes for kind, _ in tape.runs))


def slice_cipher(
    cipher: LayeredCipher,
    directions: Mapping[str, Sequence[Layer]],
    context: Context,
    circuits: SboxCircuits,
    *,
    vectors: bool,
    many: bool,
) -> Sliced:
    """On vectors an S-box may leave its NOTs to the masks, which pays where every round has a key."""
    tables = sboxes_in([*(layer for each in directions.values() for layer in each), *cipher.schedule * many])

    def attempt(free_nots: bool) -> tuple[dict[Table, Gates], dict[str, Direction]]:
        gates = SSE_GATES if vectors else STANDARD_GATES
        sboxes = {table: circuits.find(table, gates, free_nots) for table in tables}
        masks = {table: (each.input_mask, each.output_mask) for table, (each, _) in sboxes.items()}
        return sboxes, {
            name: _direction(
                cipher, gather_constants(rounds, masks) if free_nots else rounds, sboxes, context, vectors
            )
            for name, rounds in directions.items()
        }

    attempts = map(attempt, (False, True) if vectors else (False,))
    sboxes, best = min(attempts, key=lambda found: sum(each.gates for each in found[1].values()))
    if many:
        best = {
            name: replace(each, tape=tape_for(cipher, each.pieces, sboxes)) for name, each in best.items()
        }
    ternary = {each: circuits.ternary(table, each.circuit) for table, each in sboxes.items() if vectors}
    return Sliced(best, vectors, ternary)


def _direction(
    cipher: LayeredCipher,
    rounds: Sequence[Layer],
    sboxes: Mapping[Table, Gates],
    context: Context,
    vectors: bool,
) -> Direction:
    steps = from_memory(to_steps(rounds, cipher), cipher.block_bits)
    for gates in _PASS_GATES if vectors else _PASS_GATES[-1:]:
        visits = cut(steps, cipher.block_bits, gates)
        passes = {code: order_pass(code, sboxes) for code in dict.fromkeys(each.code for each in visits)}
        if max(each.pressure for each in passes.values()) <= _MAX_PRESSURE:
            break
    return Direction(tuple(visits), passes, context)
