"""The registers and the stack as the checker sees them: each location holds a numbered value."""

from collections.abc import Sequence
from itertools import count

from bitslice_gen.backend.operands import FIRST_VIRTUAL, Reg

_STACK = FIRST_VIRTUAL
"""A location is a register, or _STACK + n for the word that was pushed at depth n."""


class MismatchError(Exception):
    """The allocated code does not do what the selected code does."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise MismatchError(complaint)


class Storage:
    """At first each location holds the value with its own number. Depths count words."""

    def __init__(self, frame_pointer: Sequence[Reg], depth: int, frame: int | None) -> None:
        self.contents = {location: location for location in range(_STACK + depth)}
        self.depth = self.peak = depth
        self.frame = frame
        """The depth that the frame pointer points at, while it is one."""
        self._frame_pointer = frame_pointer
        self._fresh = count(_STACK + depth)

    def put(self, register: int, value: int) -> None:
        require(self.frame is None or register not in self._frame_pointer, "the frame pointer is overwritten")
        self.contents[register] = value

    def spoil(self, register: int) -> int:
        """Gives the register a value that nothing else has."""
        self.put(register, value := next(self._fresh))
        return value

    def word(self, depth: int) -> int:
        """The location of the word that was pushed at this depth."""
        require(0 <= depth < self.depth, "an access falls outside the frame")
        return _STACK + depth

    def push(self, register: int) -> None:
        self.resize(self.depth + 1)
        self.contents[self.word(self.depth - 1)] = self.contents[register]

    def pop(self, register: int) -> None:
        require(self.depth > 0, "the return address is popped")
        value = self.contents[self.word(self.depth - 1)]
        self.resize(self.depth - 1)
        self.put(register, value)

    def resize(self, depth: int) -> None:
        require(depth >= 0, "the return address is dropped")
        for dropped in range(depth, self.depth):
            del self.contents[_STACK + dropped]
        for added in range(self.depth, depth):
            self.contents[_STACK + added] = next(self._fresh)
        self.depth, self.peak = depth, max(self.peak, depth)
        if self.frame and depth < self.frame:
            self.frame = None
