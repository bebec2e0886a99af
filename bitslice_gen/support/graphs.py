"""The one question that bsgen asks of graphs. Importing networkx for it would take a tenth of a second."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

_Vertex = TypeVar("_Vertex", bound=Hashable)


def reached(start: _Vertex, successors: Mapping[_Vertex, Iterable[_Vertex]]) -> set[_Vertex]:
    """`start`, and all that a path leads to from there."""
    found, waiting = {start}, [start]
    while waiting:
        new = set(successors.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found
