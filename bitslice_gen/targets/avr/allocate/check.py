"""Confirms an allocation by running the routine before and after it side by side, on symbols.

This file shares no code with the allocator and takes no hints from it. Apart from moves, the two routines
must have the same instructions in the same order. A dataflow analysis finds which registers and stack
bytes hold each variable on every path, and every operand must be one of those.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from bitslice_gen.errors import CheckError
from bitslice_gen.targets.avr.allocate.result import Allocated
from bitslice_gen.targets.avr.ir import Call, Copy, Item, Label, Return, Routine
from bitslice_gen.targets.avr.isa import (
    CALL_SAVED,
    FORMS,
    OPPOSITE,
    SPH,
    SPL,
    SREG,
    ZERO,
    Address,
    Instruction,
    Operand,
    Pair,
    Reg,
    Role,
    X,
    Y,
    Z,
    ins,
)
from bitslice_gen.targets.avr.parts import Part
from bitslice_gen.targets.avr.syntax import text

# A location is a register, or _STACK + n for the byte that was pushed at depth n.
_STACK = 32
_NOTHING = frozenset[int]()
_ROLES = {
    mnemonic: [(Role.READ in role, Role.WRITE in role, Role.UPPER in role) for role in form.roles]
    for mnemonic, form in FORMS.items()
}
_POINTERS = {"ld": (X, Y, Z), "st": (X, Y, Z), "ldd": (Y, Z), "std": (Y, Z), "lpm": (Z,)}
_COMMUTATIVE = {"and", "or", "eor", "add", "adc"}
_ADDED = {"mov", "movw", "push", "pop", "ldd", "std", "in", "sbiw", "adiw"}


class _MismatchError(Exception):
    pass


@dataclass(frozen=True)
class _Facts:
    """What holds at a label on every path to it."""

    holders: Mapping[int, frozenset[int]]
    """The locations of each variable that has any. Variable ~n is what the caller left in register n."""
    defined: frozenset[int]
    """The variables that some path has written. Any location will do for another."""
    depth: int
    frame: int | None

    def meet(self, other: "_Facts") -> "_Facts":
        if (self.depth, self.frame) != (other.depth, other.frame):
            raise _MismatchError("two paths meet with different stacks")
        holders = {variable: held for variable, held in other.holders.items() if variable not in self.defined}
        for variable, held in self.holders.items():
            if variable in other.defined:
                held &= other.holders.get(variable, _NOTHING)
            if held:
                holders[variable] = held
        return _Facts(holders, self.defined | other.defined, self.depth, self.frame)


def check(source: Routine, allocated: Allocated, callees: Mapping[str, Allocated], part: Part) -> None:
    run = _Run(source, allocated, callees, part)
    try:
        run.check()
    except _MismatchError as mismatch:
        raise CheckError(
            f"The register allocation of {source.name} is wrong: {mismatch} at `{text(run.current)}`. "
            "This is a bug in bsgen; please report it with the command that you ran."
        ) from None


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise _MismatchError(complaint)


def _halves(operand: Operand) -> Sequence[Reg]:
    if isinstance(operand, Reg):
        return (operand,)
    return operand.pointer if isinstance(operand, Address) else operand if isinstance(operand, Pair) else ()


def _both(instruction: Instruction) -> tuple[Reg, Reg]:
    first, second = instruction.operands
    if not (isinstance(first, Reg) and isinstance(second, Reg)):
        raise _MismatchError("an operand is of another kind")
    return first, second


def _stretches(routine: Routine) -> dict[str, list[Item]]:
    """The code from the entry, and from each label, up to and including the next label."""
    code: list[Item] = []
    stretches = {"": code}
    for block in routine.blocks:
        for item in block.code:
            code.append(item)
            if isinstance(item, Label):
                _require(item.name not in stretches, "a label is defined twice")
                code = stretches[item.name] = []
    return stretches


class _Run:
    """Values are numbers. On entering a stretch, each location holds the value with its own number."""

    def __init__(
        self, source: Routine, allocated: Allocated, callees: Mapping[str, Allocated], part: Part
    ) -> None:
        self.source, self.allocated, self.callees, self.part = source, allocated, callees, part
        self.current: Item = Label(source.name)
        self.fresh = count(1 << 16)
        self.facts: dict[str, _Facts] = {}
        self.pending: set[str] = set()
        self.values: dict[int, frozenset[int]] = {}
        """The values that are known to equal each variable."""
        self.contents: dict[int, int] = {}
        self.depth = self.peak = 0
        self.frame: int | None = None
        """The depth that Y points at, if the routine has a frame."""

    def check(self) -> None:
        wanted, actual = _stretches(self.source), _stretches(self.allocated.routine)
        _require(list(wanted) == list(actual), "the labels differ")
        holders = {~register: frozenset({register}) for register in range(32)}
        holders |= {register: frozenset({register}) for register in (ZERO, *self.source.parameters)}
        self.facts[""], self.pending = _Facts(holders, frozenset(holders), 0, None), {""}
        while self.pending:
            label = next(label for label in wanted if label in self.pending)
            self.pending.remove(label)
            facts = self.facts[label]
            self.values = dict.fromkeys(facts.defined, _NOTHING) | dict(facts.holders)
            self.depth, self.frame = facts.depth, facts.frame
            self.contents = {location: location for location in range(_STACK + self.depth)}
            self._follow(wanted[label], iter(actual[label]))
        _require(
            self.allocated.stack == self.part.return_bytes + self.peak, "the stack's peak is misreported"
        )

    def _follow(self, wanted: Sequence[Item], actual: Iterator[Item]) -> None:
        for item in wanted:
            if isinstance(item, Instruction) and item.mnemonic in ("mov", "movw"):
                item = Copy(*(tuple(_halves(operand)) for operand in item.operands))
            if isinstance(item, Copy):
                moved = [self.values.get(source) for source in item.sources]
                for target, values in zip(item.targets, moved):
                    self.values.pop(target, None)
                    if values is not None:
                        self.values[target] = values
                continue
            found = self._skip_moves(actual)
            if isinstance(item, Label):
                _require(found == item, "an instruction has been added")
                self._reach(item.name)
            elif not isinstance(found, Instruction):
                raise _MismatchError("an instruction is missing")
            elif isinstance(item, Call):
                self._call(item, found)
            elif isinstance(item, Return):
                self._return(item, found, actual)
            elif item.mnemonic in OPPOSITE or item.mnemonic == "rjmp":
                _require(found == item, "a jump differs")
                self._reach(str(item.operands[0]))
                if item.mnemonic == "rjmp":
                    return
            elif item.mnemonic in ("adiw", "sbiw") and found.mnemonic == "subi":
                self._two_bytes(item, found, actual)
            else:
                self._compute(item, found)

    def _reach(self, label: str) -> None:
        locations: dict[int, list[int]] = {}
        for location, value in self.contents.items():
            locations.setdefault(value, []).append(location)
        held = locations.keys()
        holders = {
            variable: frozenset([location for value in held & values for location in locations[value]])
            for variable, values in self.values.items()
            if values and not held.isdisjoint(values)
        }
        facts, known = _Facts(holders, frozenset(self.values), self.depth, self.frame), self.facts.get(label)
        self.facts[label] = facts.meet(known) if known else facts
        if self.facts[label] != known:
            self.pending.add(label)

    def _holds(self, register: int, variable: int) -> bool:
        values = self.values.get(variable)
        return values is None or self.contents[register] in values

    def _expect(self, register: int, variable: int) -> None:
        if not self._holds(register, variable):
            meant = repr(Reg(variable)) if variable >= 0 else "the caller's value"
            raise _MismatchError(f"r{register:d} does not hold {meant}")

    def _put(self, register: int, value: int) -> None:
        _require(self.frame is None or register not in Y, "the frame pointer is overwritten")
        self.contents[register] = value

    def _define(self, register: int, variable: int) -> None:
        self._put(register, value := next(self.fresh))
        self.values[variable] = frozenset((value,))

    # Instructions that both routines have.

    def _compute(self, wanted: Instruction, found: Instruction) -> None:
        mnemonic, operands = wanted
        if found.mnemonic != mnemonic:
            raise _MismatchError(f"`{text(wanted)}` was expected")
        _check_encodable(found)
        results = []
        if mnemonic in _COMMUTATIVE and not all(map(self._holds, _both(found), _both(wanted))):
            # The result lands on the source's second operand, and still counts as its first.
            for register, variable in zip(_both(found), reversed(_both(wanted))):
                self._expect(register, variable)
            self._define(_both(found)[0], _both(wanted)[0])
            return
        for (reads, writes, _), meant, actual in zip(_ROLES[mnemonic], operands, found.operands):
            _require(type(meant) is type(actual), "an operand is of another kind")
            if not reads and not writes:
                _require(meant == actual, "a constant differs")
            elif isinstance(meant, Address) and isinstance(actual, Address):
                _require(meant[1:] == actual[1:], "an address differs")
                writes = meant.step != 0
            for register, variable in zip(_halves(actual), _halves(meant)):
                if reads:
                    self._expect(register, variable)
                if writes:
                    results.append((register, variable))
        for register, variable in [(Reg(0), Reg(0)), (ZERO, ZERO)] if mnemonic == "mul" else results:
            self._define(register, variable)

    def _two_bytes(self, wanted: Instruction, found: Instruction, rest: Iterator[Item]) -> None:
        pair, amount = wanted.operands
        assert isinstance(pair, Pair) and isinstance(amount, int)
        subtracted = amount if wanted.mnemonic == "sbiw" else -amount
        self._compute(ins("subi", pair.low, subtracted & 0xFF), found)
        second = next(rest, None)
        if not isinstance(second, Instruction):
            raise _MismatchError("an instruction is missing")
        self._compute(ins("sbci", pair.high, subtracted >> 8 & 0xFF), second)

    def _call(self, call: Call, found: Instruction) -> None:
        _require(found == ins("rcall", call.routine), f"a call of {call.routine} was expected")
        for register in (ZERO, *call.reads):
            self._expect(register, register)
        callee = self.callees[call.routine]
        for register in callee.clobbers:
            self._put(register, next(self.fresh))
        for register in call.writes:
            self._define(register, register)
        self.peak = max(self.peak, self.depth + callee.stack)

    def _return(self, wanted: Return, found: Instruction, rest: Iterator[Item]) -> None:
        _require(found == ins("ret") and next(rest, None) is None, "the routine should end")
        _require(self.depth == 0, "the stack is not balanced")
        for register in (ZERO, *wanted.reads):
            self._expect(register, register)
        promised = CALL_SAVED if self.source.exported else set(Y)
        _require(self.allocated.clobbers.isdisjoint(promised), "a register that must be kept is clobbered")
        for kept in set(range(32)) - self.allocated.clobbers - {ZERO}:
            self._expect(kept, ~kept)

    # Instructions that allocation adds.

    def _skip_moves(self, actual: Iterator[Item]) -> Item:
        """Runs up to the next instruction that the source must have too."""
        for item in actual:
            self.current = item
            if (
                not isinstance(item, Instruction)
                or item.mnemonic not in _ADDED
                or not self._move(item, actual)
            ):
                return item
        raise _MismatchError("the code ends early")

    def _move(self, item: Instruction, rest: Iterator[Item]) -> bool:
        _check_encodable(item)
        match item:
            case ("mov" | "movw", (target, source)):
                for to, value in zip(_halves(target), [self.contents[half] for half in _halves(source)]):
                    self._put(to, value)
            case ("push", (Reg() as register,)):
                self._resize(self.depth + 1)
                self.contents[_STACK + self.depth - 1] = self.contents[register]
            case ("pop", (Reg() as register,)):
                _require(self.depth > 0, "the return address is popped")
                value = self.contents[_STACK + self.depth - 1]
                self._resize(self.depth - 1)
                self._put(register, value)
            case ("ldd", (Reg() as register, Address(pointer, _, offset))) if pointer == Y and self.frame:
                self._put(register, self.contents[self._slot(offset)])
            case ("std", (Address(pointer, _, offset), Reg() as register)) if pointer == Y and self.frame:
                self.contents[self._slot(offset)] = self.contents[register]
            case ("in", _) if item == ins("in", Y.low, SPL):
                high = ins("in", Y.high, SPH) if self.part.ram_end > 0x100 else ins("clr", Y.high)
                _require(next(rest, None) == high, "half of SP is read")
                for half in Y:
                    self._put(half, next(self.fresh))
                self.frame = self.depth
            case ("sbiw" | "adiw" as mnemonic, (pointer, int(amount))) if pointer == Y and self.frame:
                self._store_sp(rest)
                self._resize(self.frame + (amount if mnemonic == "sbiw" else -amount))
                self.frame = self.frame and self.depth
            case _:
                return False
        return True

    def _store_sp(self, rest: Iterator[Item]) -> None:
        expected = [ins("out", SPL, Y.low)]
        if self.part.ram_end > 0x100:
            first = next(rest, None)
            if not isinstance(first, Instruction) or first != ins("in", *first.operands[:1], SREG):
                raise _MismatchError("SP is written with interrupts on")
            (scratch,) = _halves(first.operands[0])
            expected[:0] = [ins("cli"), ins("out", SPH, Y.high), ins("out", SREG, scratch)]
            if scratch == ZERO:
                expected.append(ins("clr", ZERO))
            else:
                self._put(scratch, next(self.fresh))
        _require(all(next(rest, None) == each for each in expected), "SP is not written safely")

    def _resize(self, depth: int) -> None:
        _require(depth >= 0, "the return address is dropped")
        for dropped in range(depth, self.depth):
            del self.contents[_STACK + dropped]
        for added in range(self.depth, depth):
            self.contents[_STACK + added] = next(self.fresh)
        self.depth, self.peak = depth, max(self.peak, depth)
        if self.frame and depth < self.frame:
            self.frame = None

    def _slot(self, offset: int) -> int:
        assert self.frame
        _require(0 < offset <= self.frame, "an access falls outside the frame")
        return _STACK + self.frame - offset


def _check_encodable(instruction: Instruction) -> None:
    mnemonic, operands = instruction
    for (_, _, upper), operand in zip(_ROLES[mnemonic], operands, strict=True):
        if isinstance(operand, Reg):
            _require((16 if upper else 0) <= operand < 32, "a register is outside its class")
        elif isinstance(operand, Pair):
            aligned = operand.low % 2 == 0 and operand.high == operand.low + 1
            _require(aligned and (24 if upper else 0) <= operand.low < 32, "two registers are no valid pair")
        elif isinstance(operand, Address):
            _require(operand.pointer in _POINTERS[mnemonic], "a pointer is outside its class")
            _require(
                0 <= operand.offset <= (63 if mnemonic in ("ldd", "std") else 0), "an offset is out of range"
            )
            _require(
                not operand.step or set(operand.pointer).isdisjoint(operands),
                "data overlaps a pointer that moves",
            )
