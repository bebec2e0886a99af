"""One block at a time, in 64-bit limbs: the key schedule, the smallest kernel, and the table strategy."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from bitslice_gen.c.circuits import SboxCircuits
from bitslice_gen.c.code import (
    Apply,
    Call,
    Expression,
    Function,
    Let,
    Names,
    Statement,
    Store,
    circuit_function,
    keyed_sequence,
    op,
    operations,
    without_dead,
    xor_all,
)
from bitslice_gen.c.limbs import ALL, Swap, masked_turn, shifts
from bitslice_gen.c.steps import (
    LIMB_BITS,
    LIMB_BYTES,
    Add,
    Context,
    Stage,
    Step,
    busy_limbs,
    limb,
    masking,
    title,
    to_stages,
    width_after,
)
from bitslice_gen.description.graph import SBOX_BITS, substitute
from bitslice_gen.gf2 import Matrix
from bitslice_gen.layers.ir import (
    AddConstant,
    Layer,
    LayeredCipher,
    Linear,
    Multiply,
    Substitute,
    Yield,
)
from bitslice_gen.sbox.tables import Table, to_hex

_OPERATIONS_PER_CYCLE = 3

Limbs = list[Expression]


def limbs_for(width: int) -> int:
    return -(-width // LIMB_BITS)


@dataclass(frozen=True)
class Routine:
    """Calls that take the state `s` through the cipher or its key schedule."""

    body: tuple[Statement, ...]
    limbs: int
    cycles: int


@dataclass
class Library:
    """The functions and tables that the routines of one file share."""

    circuits: SboxCircuits
    use_tables: bool
    sboxes: Names[Table] = field(default_factory=lambda: Names("sbox"))
    tables: Names[tuple[int, ...]] = field(default_factory=lambda: Names("TABLE"))
    stages: dict[Stage, Function] = field(default_factory=dict)
    key_steps: list[Function] = field(default_factory=list)

    @property
    def sbox_functions(self) -> list[Function]:
        return [
            circuit_function(name, f"S-box {to_hex(table)}", self.circuits.find(table))
            for table, name in self.sboxes.given.items()
        ]

    def cycles(self, function: Function) -> int:
        gates = {name: len(self.circuits.find(table).gates) for table, name in self.sboxes.given.items()}
        total = sum(
            gates[each.circuit] if isinstance(each, Apply) else operations(each) for each in function.body
        )
        return -(-total // _OPERATIONS_PER_CYCLE)


def rounds(steps: Sequence[Step], width: int, context: Context, library: Library) -> Routine:
    staged = list(to_stages(steps, width))
    for stage, _ in staged:
        if stage not in library.stages:
            name = f"round{len(library.stages) + 1}"
            library.stages[stage] = Function(name, stage.title, _stage_body(stage, library))
    body = keyed_sequence(
        (
            [Call(library.stages[stage].name, ("s", "k") if add else ("s",))],
            context.offsets[add] if add else None,
        )
        for stage, add in staged
    )
    cycles = {stage: library.cycles(function) for stage, function in library.stages.items()}
    limbs = max(limbs_for(stage.width) for stage, _ in staged) if staged else limbs_for(width)
    return Routine(body, limbs, sum(cycles[stage] for stage, _ in staged))


def _stage_body(stage: Stage, library: Library) -> tuple[Statement, ...]:
    body = _Body(stage.width, library)
    if library.use_tables and not isinstance(stage.nonlinear, Multiply):
        body.look_up(stage.nonlinear.tables if stage.nonlinear else (), stage.matrix)
    else:
        body.run([*filter(None, [stage.nonlinear]), *stage.linear])
    for position, index in enumerate(stage.added_limbs):
        body.add(index, op("load_limb", f"k + {LIMB_BYTES * position}"))
    return body.finish()


def key_schedule(cipher: LayeredCipher, context: Context, library: Library) -> Routine:
    """Each key step ends with a round key in `key`. Steps that differ only in constants share a function."""
    steps = list(_key_steps(cipher))
    alike: dict[tuple[int, tuple[Layer, ...]], list[tuple[int, ...]]] = defaultdict(list)
    for shape, constants in steps:
        alike[shape].append(constants)

    calls = {}
    for (width, layers), members in alike.items():
        # A limb of a constant is an argument unless it is zero in every call.
        places = sorted(
            {(i, each) for values in members for i, v in enumerate(values) for each in busy_limbs(v)}
        )
        parameters = {place: f"c{number}" for number, place in enumerate(places)}
        function = Function(
            f"key_step{len(library.key_steps) + 1}",
            f"Key schedule: {title(layers)}",
            _key_step_body(width, layers, parameters, library),
            tuple(parameters.values()),
        )
        library.key_steps.append(function)
        calls[width, layers] = function, places

    body, cycles = _fill(context, None), 0
    for key, (shape, constants) in enumerate(steps):
        function, places = calls[shape]
        body.append(Call(function.name, ("s", "key", *(limb(constants[i], index) for i, index in places))))
        body += _fill(context, key)
        cycles += library.cycles(function)
    widths = [len(layer.matrix.rows) for layer in cipher.schedule if isinstance(layer, Linear | Yield)]
    return Routine(
        tuple(body), limbs_for(max([cipher.key_bits, *widths])), cycles + context.size // LIMB_BYTES
    )


def _key_steps(cipher: LayeredCipher) -> Iterator[tuple[tuple[int, tuple[Layer, ...]], tuple[int, ...]]]:
    """Each step's first width and its layers with zero for every constant, then those constants."""
    start = width = cipher.key_bits
    layers: list[Layer] = []
    constants = []
    for layer in cipher.schedule:
        layers.append(AddConstant(0) if isinstance(layer, AddConstant) else layer)
        constants.append(layer.value if isinstance(layer, AddConstant) else 0)
        width = width_after(layer, width)
        if isinstance(layer, Yield):
            yield (start, tuple(layers)), tuple(constants)
            start, layers, constants = width, [], []


def _key_step_body(
    width: int, layers: Sequence[Layer], parameters: Mapping[tuple[int, int], str], library: Library
) -> tuple[Statement, ...]:
    body = _Body(width, library)
    pending: list[Layer] = []
    for position, layer in enumerate(layers):
        added = {index: name for (i, index), name in parameters.items() if i == position}
        if added or isinstance(layer, Yield):
            body.run(pending)
            pending = []
        for index, name in added.items():
            body.add(index, name)
        if isinstance(layer, Yield):
            body.statements += [Store(f"key[{i}]", each) for i, each in enumerate(body.image(layer.matrix))]
        elif not isinstance(layer, AddConstant):
            pending.append(layer)
    return body.finish()


def _fill(context: Context, key: int | None) -> list[Statement]:
    """Stores the additions that use this round key."""

    def store(add: Add, index: int) -> Call:
        terms: Limbs = [] if key is None else [f"key[{index}]"]
        terms += filter(None, [limb(add.constant, index)])
        return Call(
            "store_limb", (f"k + {context.offset(add, LIMB_BITS * index)}", xor_all(terms, 0)), local=False
        )

    return [store(add, index) for add in context.offsets if add.key == key for index in add.limbs]


class _Body:
    """The statements of one function, and the expression that each limb of the state has come to."""

    def __init__(self, width: int, library: Library) -> None:
        self.library, self.width = library, width
        self.statements: list[Statement] = []
        self.limbs: Limbs = [f"s[{index}]" for index in range(limbs_for(width))]

    def finish(self) -> tuple[Statement, ...]:
        changed = {f"s[{i}]": value for i, value in enumerate(self.limbs) if value != f"s[{i}]"}
        stores = [Store(place, self._let(value)) for place, value in changed.items()]
        return without_dead([*self.statements, *stores])

    def add(self, index: int, value: Expression) -> None:
        self.limbs[index] = self._let(op("xor", self.limbs[index], value))

    def run(self, layers: Sequence[Layer]) -> None:
        """Linear layers in a row are merged where that takes fewer shifts."""
        owed = Matrix.identity(self.width)
        for layer in layers:
            if isinstance(layer, Linear):
                matrix = layer.matrix
                if shifts(matrix @ owed).cost <= shifts(matrix).cost + shifts(owed).cost:
                    owed = matrix @ owed
                    continue
                self._move(owed)
                owed = matrix
                continue
            self._move(owed)
            if isinstance(layer, Substitute):
                self._substitute(layer.tables)
            elif isinstance(layer, Multiply):
                self._multiply(layer.count)
            owed = Matrix.identity(self.width)
        self._move(owed)

    def image(self, matrix: Matrix) -> Limbs:
        way = shifts(matrix)
        sources = self._swapped(self.limbs, way.before)
        terms: list[Limbs] = [[] for _ in range(limbs_for(len(matrix.rows)))]
        for (target, source, turn), mask in way.diagonals.items():
            terms[target].append(masked_turn(sources[source], turn, mask))
        return self._swapped([xor_all(each, 0) for each in terms], way.after)

    def look_up(self, tables: Sequence[Table], matrix: Matrix) -> None:
        """Bytes with an S-box go through tables that include the matrix. The rest do if it is shorter."""
        count = -(-self.width // 8)
        looked_up = -(-len(tables) // 2)
        rest = matrix @ masking(-1 << 8 * looked_up, self.width)
        if shifts(rest).cost > (count - looked_up) * limbs_for(len(matrix.rows)):
            looked_up, rest = count, matrix @ masking(0, self.width)
        terms = [[each] if each else [] for each in self.image(rest)]
        for byte in range(looked_up):
            images = [matrix(substitute(tables[2 * byte :][:2], value) << 8 * byte) for value in range(256)]
            index = masked_turn(self.limbs[byte // LIMB_BYTES], -8 * byte, 0xFF)
            for target in busy_limbs(reduce(int.__or__, images)):
                table = self.library.tables(tuple(limb(image, target) for image in images))
                terms[target].append(op("element", table, index))
        self._become([xor_all(each, 0) for each in terms], len(matrix.rows))

    def _swapped(self, limbs: Limbs, swaps: Sequence[tuple[int, Swap]]) -> Limbs:
        limbs = list(limbs)
        for index, swap in swaps:
            x = self._let(limbs[index])
            differing = self._let(op("and", op("xor", x, op("shr", x, swap.distance)), swap.mask))
            limbs[index] = self._let(op("xor", x, differing, op("shl", differing, swap.distance)))
        return limbs

    def _move(self, matrix: Matrix) -> None:
        if not matrix.is_identity:
            self._become(self.image(matrix), len(matrix.rows))

    def _substitute(self, tables: Sequence[Table]) -> None:
        """The circuit runs on the whole limb shifted four ways, and every fourth bit of it counts."""
        nibbles = LIMB_BITS // SBOX_BITS
        for index in range(-(-len(tables) // nibbles)):
            own, value = tables[index * nibbles :][:nibbles], self.limbs[index]
            planes = (value, *(op("shr", value, bit) for bit in range(1, SBOX_BITS)))
            passing = ALL << SBOX_BITS * len(own) & ALL
            terms: list[Expression] = [op("and", value, passing)] if passing else []
            for table in dict.fromkeys(own):
                name = f"v{len(self.statements)}"
                self.statements.append(Apply(name, SBOX_BITS, self.library.sboxes(table), planes))
                mask = sum(1 << SBOX_BITS * i for i, each in enumerate(own) if each == table)
                kept = [op("and", f"{name}[{bit}]", mask) for bit in range(SBOX_BITS)]
                terms += [op("shl", each, bit) if bit else each for bit, each in enumerate(kept)]
            self.limbs[index] = self._let(xor_all(terms, 0))

    def _multiply(self, count: int) -> None:
        def part(start: int) -> Limbs:
            return self.image(Matrix.selecting(range(start, start + count), self.width))

        products = [op("and", *pair) for pair in zip(part(0), part(count))]
        limbs = self.image(Matrix.selecting([*[None] * count, *range(2 * count, self.width)], self.width))
        limbs[: len(products)] = [op("xor", *pair) for pair in zip(limbs, products)]
        self._become(limbs, self.width - count)

    def _become(self, limbs: Limbs, width: int) -> None:
        self.limbs, self.width = [self._let(each) for each in limbs], width

    def _let(self, value: Expression) -> str:
        if isinstance(value, str) and value.isidentifier():
            return value
        name = f"v{len(self.statements)}"
        self.statements.append(Let(name, value))
        return name
