"""All that the bitsliced kernels of one file share, whatever the width of their words."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bitslice_gen.c.circuits import SSE_GATES, SboxCircuits
from bitslice_gen.c.code import Call, Function, Names, Statement, circuit_function, keyed_sequence
from bitslice_gen.c.sliced.cut import PIECE_BITS, Flip, Pass, Piece, Visit, cut
from bitslice_gen.c.sliced.passes import Library, Written, write_pass
from bitslice_gen.c.sliced.tape import Kind, Tape, write_tape
from bitslice_gen.c.steps import Add, Context, from_memory, limb, title, to_steps
from bitslice_gen.layers.constants import gather_constants
from bitslice_gen.layers.ir import Layer, LayeredCipher, Substitute
from bitslice_gen.sbox.circuit import Circuit
from bitslice_gen.sbox.goal import STANDARD_GATES
from bitslice_gen.sbox.tables import Table, to_hex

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
    names: tuple[str, ...]
    """The function for each visit."""
    gates: int
    context: Context
    tape: Tape | None

    @property
    def buffers(self) -> int:
        return 2 + any(visit.code.looks_back for visit in self.visits)

    @property
    def words(self) -> int:
        """In each buffer."""
        return 1 + max(max(visit.code.stored) for visit in self.visits)

    @property
    def masks_per_pass(self) -> int:
        return PIECE_BITS * max(len(visit.pieces) for visit in self.visits)

    @property
    def result(self) -> str:
        return self._buffer(len(self.visits))

    @property
    def sources(self) -> list[Source]:
        return [self._source(piece) for visit in self.visits for piece in visit.pieces]

    def body(self, *arguments: str) -> tuple[Statement, ...]:
        """For masks, or their places on the tape, that lie ready at `k`."""
        calls, offset = [], 0
        for number, visit in enumerate(self.visits):
            calls.append(([self._call(number, *arguments)], offset))
            offset += PIECE_BITS * len(visit.pieces)
        return keyed_sequence(calls)

    def frugal_body(self) -> tuple[Statement, ...]:
        """For the context at `k`. It spreads the masks of just one pass at a time."""
        calls = []
        for number, visit in enumerate(self.visits):
            offsets = [self.context.offset(piece.add, piece.start) for piece in visit.pieces]
            first = min(offsets, default=None)
            spreads = [
                Call("spread", (f"masks + {PIECE_BITS * i}", f"k + {offset - (first or 0)}"), local=False)
                for i, offset in enumerate(offsets)
            ]
            calls.append(([*spreads, self._call(number, "masks")], first))
        return keyed_sequence(calls)

    def _buffer(self, passes: int) -> str:
        """Where the state is after that many passes."""
        return f"s[{passes % self.buffers}]"

    def _call(self, number: int, *keys: str) -> Call:
        code = self.visits[number].code
        buffers = (self._buffer(number + 1 - age) for age in range(2 + code.looks_back))
        return Call(self.names[number], (*buffers, *(keys if code.is_keyed else ())))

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
    passes: Mapping[Pass, Function]
    library: Library
    circuits: SboxCircuits

    @property
    def tape_kinds(self) -> list[Kind]:
        tapes = (each.tape for each in self.directions.values() if each.tape)
        return list(dict.fromkeys(kind for tape in tapes for kind, _ in tape.runs))

    def functions(self, ternary: bool) -> Iterator[Function]:
        for table, name in self.library.sbox_names.given.items():
            circuit = self.library.sboxes[table]
            note = f"S-box {to_hex(table)}"
            if circuit.input_mask or circuit.output_mask:
                note += f" with input ^ {circuit.input_mask:X} and output ^ {circuit.output_mask:X}"
            circuit = self.circuits.ternary(table, circuit) if ternary else circuit
            yield circuit_function(name, f"{note}, in {len(circuit.gates)} gates", circuit)
        for circuit, name in self.library.mix_names.given.items():
            count = len(circuit.gates)
            note = f"Part of a linear layer, in {count} XORs" if count > 1 else circuit.gates[0].op.upper()
            yield circuit_function(name, note, circuit)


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
    layers = [*(layer for each in directions.values() for layer in each), *(cipher.schedule if many else ())]
    tables = dict.fromkeys(
        table for layer in layers if isinstance(layer, Substitute) for table in layer.tables
    )

    def attempt(free_nots: bool) -> Sliced:
        gates = SSE_GATES if vectors else STANDARD_GATES
        library = Library({table: circuits.find(table, gates, free_nots) for table in tables})
        names: Names[Pass] = Names("pass")
        functions: dict[Pass, Function] = {}
        result = {}
        for direction, rounds in directions.items():
            folded = _folded(rounds, library.sboxes) if free_nots else rounds
            visits, written = _passes(cipher, list(folded), library, vectors)
            functions |= {code: Function(names(code), _title(code), written[code].body) for code in written}
            pieces = [piece for visit in visits for piece in visit.pieces]
            result[direction] = Direction(
                tuple(visits),
                tuple(names(visit.code) for visit in visits),
                sum(written[visit.code].gates for visit in visits),
                context,
                write_tape(cipher, pieces, library) if many else None,
            )
        return Sliced(result, functions, library, circuits)

    attempts = map(attempt, (False, True) if vectors else (False,))
    return min(attempts, key=lambda sliced: sum(each.gates for each in sliced.directions.values()))


def _passes(
    cipher: LayeredCipher, rounds: Sequence[Layer], library: Library, vectors: bool
) -> tuple[list[Visit], dict[Pass, Written]]:
    steps = from_memory(to_steps(rounds, cipher), cipher.block_bits)
    for gates in _PASS_GATES if vectors else _PASS_GATES[-1:]:
        visits = cut(steps, cipher.block_bits, gates)
        written = {code: write_pass(code, library) for code in dict.fromkeys(each.code for each in visits)}
        if max(each.pressure for each in written.values()) <= _MAX_PRESSURE:
            break
    return visits, written


def _folded(rounds: Iterable[Layer], sboxes: Mapping[Table, Circuit]) -> list[Layer]:
    masks = {table: (circuit.input_mask, circuit.output_mask) for table, circuit in sboxes.items()}
    return gather_constants(rounds, masks)


def _title(code: Pass) -> str:
    return title(Add(0, 0, 0) if isinstance(step, Flip) else step for step in code.steps)
