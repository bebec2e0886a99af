"""Finds that one linear map is another on renamed words, as a transposition is its own inverse.

Say that packing takes the low halves of words 0 and 1 to word 0, and their high halves to word 1. Unpacking
does the same, though it may find its words in another order. So one subroutine can serve both.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bitslice_gen.strategies.common.fragments import Rows
from bitslice_gen.support.gf2 import ones


class Renaming(NamedTuple):
    arguments: tuple[int, ...]
    """For each word that the model takes, the word to give it."""
    results: tuple[int, ...]
    """For each word that is wanted, the model's result that it is."""


def renaming(wanted: Sequence[Rows], model: Sequence[Rows]) -> Renaming | None:
    """Both must move each bit of as many words as they give. The search is greedy, and may miss."""
    given: Mapping[int, int] = {}
    results: list[int] = []
    for rows in wanted:
        unused = (number for number in range(len(model)) if number not in results)
        fits = ((number, more) for number in unused if (more := _extended(given, rows, model[number])))
        if not (fit := next(fits, None)):
            return None
        results.append(fit[0])
        given = fit[1]
    if sorted(given) != list(range(len(model))):
        return None
    return Renaming(tuple(given[word] for word in sorted(given)), tuple(results))


def _extended(given: Mapping[int, int], wanted: Rows, model: Rows) -> dict[int, int] | None:
    """The arguments so far, and those with which the model's word is the wanted one."""
    more, lanes = dict(given), len(wanted)
    for rows in zip(wanted, model):
        places = [divmod(place, lanes) for row in rows if row and row.bit_count() == 1 for place in ones(row)]
        match places:
            case [(word, lane), (its_word, its_lane)] if lane == its_lane:
                if more.setdefault(its_word, word) != word:
                    return None
            case _:
                return None
    return more
