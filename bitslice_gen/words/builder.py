"""Writes one routine of the word program."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from bitslice_gen.plan.loops import AnyStep, Nest, Site
from bitslice_gen.words.ir import (
    Block,
    Jump,
    Label,
    Linkage,
    Move,
    Op,
    Repeat,
    Routine,
    Set,
    Variable,
    Wide,
    Word,
)


class Builder:
    def __init__(self, name: str, lanes: int, times: int) -> None:
        self.name = name
        self.lanes = lanes
        self.times = times
        self._numbers = count()
        self._labels = count(1)
        self._blocks: list[tuple[str, str, int, list[Op]]] = [("", "", times, [])]

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(Block(title, note, times, tuple(ops)) for title, note, times, ops in self._blocks if ops)

    def routine(self, parameters: Sequence[Variable], results: Sequence[Variable] = ()) -> Routine:
        """The exported functions are those without results: they work in memory."""
        return Routine(self.name, not results, self.times, tuple(parameters), self.blocks, tuple(results))

    def subroutine(
        self,
        parameters: Sequence[Variable],
        results: Sequence[Variable] = (),
        linkage: Linkage = Linkage.STATE,
        shared: Sequence[Wide] = (),
    ) -> Routine:
        """A routine that is not exported, even if it has no results."""
        return Routine(
            self.name,
            False,
            self.times,
            tuple(parameters),
            self.blocks,
            tuple(results),
            linkage,
            tuple(shared),
        )

    def word(self) -> Word:
        return Word(next(self._numbers))

    def words(self, count: int) -> list[Word]:
        return [self.word() for _ in range(count)]

    def wide(self, in_table: bool = False) -> Wide:
        return Wide(next(self._numbers), in_table)

    def label(self, hint: str) -> str:
        return f".L{self.name}_{hint}{next(self._labels)}"

    def begin(self, title: str, note: str = "") -> None:
        """Starts a block. One without a title is only the joint between two others."""
        self._blocks.append((title, note, self.times, []))

    def emit(self, *ops: Op) -> None:
        self._blocks[-1][3].extend(ops)

    def move(self, targets: Sequence[Variable], sources: Sequence[Variable]) -> None:
        self.emit(Move(tuple(targets), tuple(sources)))

    def copies(self, sources: Sequence[Word]) -> list[Word]:
        targets = self.words(len(sources))
        self.move(targets, sources)
        return targets

    def copy(self, source: Wide) -> Wide:
        target = self.wide(source.in_table)
        self.move([target], [source])
        return target

    @contextmanager
    def running(self, times: int) -> Iterator[None]:
        """The blocks within run this often."""
        outer, self.times = self.times, times
        self.begin("")
        yield
        self.times = outer
        self.begin("")

    def counter(self, count: int) -> Variable:
        counter: Variable = self.word() if count < 1 << self.lanes else self.wide()
        self.emit(Set(counter, count))
        return counter

    @contextmanager
    def repeating(self, count: int) -> Iterator[None]:
        counter, top = self.counter(count), self.label("loop")
        with self.running(self.times * count):
            self.emit(Label(top))
            yield
            self.begin("")
            self.emit(Repeat(counter, top))

    def nest(self, nest: Nest[AnyStep], write: Callable[[Site[AnyStep]], None]) -> None:
        """Loops around steps whose state is in memory."""
        for node in nest:
            if isinstance(node, Site):
                write(node)
                continue
            top, entry = self.label("round"), self.label("enter")
            self.begin(f"Loop of {node.count}")
            counter = self.counter(node.count)
            if node.head:
                self.emit(Jump(entry))
                with self.running(self.times * (node.count - 1)):
                    self.emit(Label(top))
                    self.nest(node.head, write)
            with self.running(self.times * node.count):
                self.emit(Label(entry if node.head else top))
                self.nest(node.tail, write)
                self.begin("End of loop")
                self.emit(Repeat(counter, top))
