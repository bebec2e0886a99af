"""The one question that a build asks of graphs. Importing networkx for it would take a tenth of a second."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)


def reached(start: Vertex, successors: Mapping[Vertex, Iterable[Vertex]]) -> set[Vertex]:
    """`start`, and all that a path leads to from there."""
    found, waiting = {start}, [start]
    while waiting:
        new = set(successors.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found
