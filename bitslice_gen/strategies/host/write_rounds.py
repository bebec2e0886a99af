"""The routine that takes a state through the stages of one direction, on limbs or on nibbles."""

from collections.abc import Iterable

from bitslice_gen.strategies.host.plan import WidePlan
from bitslice_gen.strategies.host.steps import Add, Stage, Staged
from bitslice_gen.strategies.host.values import Invoke, Names, Run, Values
from bitslice_gen.words.ir import Cell, Linkage, Routine


def write_rounds(
    name: str, plan: WidePlan, staged: Iterable[Staged], names: Names[Stage], keys: Cell, ways: int = 1
) -> Routine:
    """It takes `ways` states in a row, which take turns at each stage, and the context."""
    out = Values(name, "All rounds" + f", on {ways} states in turn" * (ways > 1))
    s, k = out.pointer("s", writes=True), out.pointer("k", keys)

    def run(stage: Stage, add: Add | None) -> Run:
        places = (((s, way * plan.state_limbs), *[(k, 0)] * bool(add)) for way in range(ways))
        turns = tuple(Invoke(names(stage), each, Linkage.LIGHT) for each in places)
        return Run(turns, plan.context.offsets[add] if add else None)

    out.calls(k, (run(*each) for each in staged))
    return out.finish([s, k], Linkage.LIGHT)
