"""Turns steps into machine instructions, once every variable has its place."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from bitslice_gen.targets.avr.allocate.colour import Colouring
from bitslice_gen.targets.avr.allocate.copies import STACK, sequence, written_by
from bitslice_gen.targets.avr.allocate.costs import ALLOCATABLE
from bitslice_gen.targets.avr.allocate.ranges import COMMUTATIVE
from bitslice_gen.targets.avr.allocate.steps import REGISTERS, Demand, Step, Variables
from bitslice_gen.targets.avr.ir import Call, Copy, Item, Label
from bitslice_gen.targets.avr.isa import CALL_SAVED, ZERO, Address, Instruction, Pair, Reg, Y, ins

_REGS = tuple(map(Reg, range(REGISTERS)))


@dataclass(frozen=True)
class Lowered:
    code: Mapping[int, Sequence[Item]]
    """By block. The `Return` is left out."""
    written: frozenset[Reg]
    """The registers that the code, or a routine that it calls, leaves changed."""
    slots: int
    spare: Reg
    """A register that is free both on entry and on return, or failing that r1."""


def lower(colouring: Colouring) -> Lowered:
    steps, after = colouring.ranges.steps, colouring.ranges.after
    used = {colouring.places[variable] for step in steps for variable in step.writes}
    owned = [r for r in ALLOCATABLE if r in used] + [r for r in ALLOCATABLE if r not in {*used, *CALL_SAVED}]
    lowering = _Lowering(colouring.places, owned, colouring.slots, set())
    code: dict[int, list[Item]] = defaultdict(list)
    for step, live in zip(steps, after):
        code[step.block] += lowering.lower(step, live)
    touched = used | lowering.touched
    written = frozenset(Reg(place) for place in touched if place in owned)
    busy = {*after[0], *steps[0].reads, *steps[-1].reads, *CALL_SAVED}
    spare = next((register for register in owned if register not in busy), ZERO)
    slots = colouring.slots + (REGISTERS + colouring.slots in touched)
    return Lowered(code, written, slots, Reg(spare))


@dataclass(frozen=True)
class _Lowering:
    places: Sequence[int]
    owned: Sequence[int]
    """The registers that the routine may change, the best temporaries first. Others must be borrowed."""
    slots: int
    touched: set[int]
    """Collects the places that moves write."""

    def lower(self, step: Step, live: Set[int]) -> Sequence[Item]:
        """`live` has the variables that are live after the step."""
        item, places = step.item, self.places
        reads, writes = tuple([places[v] for v in step.reads]), tuple([places[v] for v in step.writes])
        if isinstance(item, Instruction):
            if item.mnemonic in COMMUTATIVE and writes[0] == reads[1]:
                reads = reads[::-1]
            direct = _direct(item, step.demands, reads, writes)
            return direct or self._detour(item, step.demands, reads, writes, live)
        if isinstance(item, Copy):
            return self._copy(dict(zip(writes, reads)), {places[variable] for variable in live})
        if isinstance(item, Call):
            return [ins("rcall", item.routine)]
        return [item] if isinstance(item, Label) else []

    def _copy(self, moves: dict[int, int], busy: Set[int]) -> list[Instruction]:
        scratch = [register for register in self.owned if register not in busy]
        code = sequence(moves, scratch, refuge=REGISTERS + self.slots if self.slots else STACK)
        self.touched.update(place for instruction in code for place in written_by(instruction))
        return code

    def _detour(
        self,
        item: Instruction,
        demands: Sequence[Demand],
        reads: Variables,
        writes: Variables,
        live: Set[int],
    ) -> list[Instruction]:
        """Moves the operands to registers that the instruction can name, and its results back."""
        busy = {self.places[variable] for variable in live}
        kept = busy.union(set(range(REGISTERS)).difference(self.owned)).difference(writes)
        reserved = {ZERO, *Y} if self.slots else {ZERO}
        inward: dict[int, int] = {}
        outward: dict[int, int] = {}
        chosen: dict[int, Variables] = {}
        borrowed: list[int] = []
        for demand in sorted(demands, key=lambda demand: len(demand.homes)):
            sources, targets = reads[demand.reads], writes[demand.writes]
            options = []
            for home in demand.homes:
                changed = [r for n, r in enumerate(home) if targets or r != sources[n]]
                taken = any(register in other for other in chosen.values() for register in home)
                if not taken and (reserved.isdisjoint(changed) or home == targets):
                    saved = [register for register in changed if register in kept]
                    moves = sum(a != b for ends in (sources, targets) for a, b in zip(home, ends))
                    rank = self.owned.index(home[0]) if home[0] in self.owned else REGISTERS
                    options.append((moves + 4 * len(saved), rank, home, saved))
            *_, chosen[demand.position], saved = min(options)
            borrowed += saved
            self.touched.update(chosen[demand.position] if targets else ())
            inward.update(zip(chosen[demand.position], sources))
            outward.update(zip(targets, chosen[demand.position]))
        return [
            *(ins("push", _REGS[register]) for register in borrowed),
            *self._copy(inward, busy),
            _with_registers(item, demands, [chosen[demand.position] for demand in demands]),
            *self._copy(outward, busy),
            *(ins("pop", _REGS[register]) for register in reversed(borrowed)),
        ]


def _direct(
    item: Instruction, demands: Sequence[Demand], reads: Variables, writes: Variables
) -> list[Instruction] | None:
    """The instruction on its operands where they are, if it can name them there."""
    homes = [writes[demand.writes] or reads[demand.reads] for demand in demands]
    in_place = all(reads[d.reads] in (home, ()) and home in d.homes for d, home in zip(demands, homes))
    # The result is undefined if a pointer that moves overlaps the data register.
    steps = len(demands) > 1 and any(demand.width == 2 and writes[demand.writes] for demand in demands)
    if in_place and (not steps or set(homes[0]).isdisjoint(homes[1])):
        return [_with_registers(item, demands, homes)]
    if item.mnemonic in ("adiw", "sbiw") and all(16 <= place < REGISTERS for place in writes):
        return _bytewise(item, writes)
    return None


def _with_registers(item: Instruction, demands: Sequence[Demand], homes: Sequence[Variables]) -> Instruction:
    operands = list(item.operands)
    for demand, home in zip(demands, homes):
        if demand.width == 1:
            operands[demand.position] = _REGS[home[0]]
        else:
            old, pair = operands[demand.position], Pair(_REGS[home[0]], _REGS[home[1]])
            operands[demand.position] = old._replace(pointer=pair) if isinstance(old, Address) else pair
    return Instruction(item.mnemonic, tuple(operands))


def _bytewise(item: Instruction, registers: Variables) -> list[Instruction]:
    """`adiw` or `sbiw` on any two upper registers. The flags are those of `sbiw`, but not of `adiw`."""
    amount = item.operands[1]
    assert isinstance(amount, int)
    high, low = divmod((-amount if item.mnemonic == "adiw" else amount) & 0xFFFF, 256)
    return [ins("subi", _REGS[registers[0]], low), ins("sbci", _REGS[registers[1]], high)]
