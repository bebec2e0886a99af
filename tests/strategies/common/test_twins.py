"""A map that is another on renamed words is recognised, and no other is."""

from random import Random

import pytest

from bitslice_gen.strategies.common.twins import renaming

LANES = 4


def rows(place_of):
    """Four words, from the (word, lane) that each takes its bit from."""
    places = ([place_of(word, lane) for lane in range(LANES)] for word in range(4))
    return [tuple(1 << word * LANES + lane for word, lane in each) for each in places]


def applied(word_rows, words):
    bits = [bit for word in words for bit in word]
    return [[bits[row.bit_length() - 1] for row in each] for each in word_rows]


TRANSPOSITION = rows(lambda word, lane: (lane, word))


@pytest.mark.parametrize("seed", range(5))
def test_a_transposition_on_shuffled_words_is_computed_by_the_plain_one(seed):
    before, after = (Random(2 * seed + side).sample(range(4), 4) for side in (0, 1))
    wanted = rows(lambda word, lane: (before[lane], after[word]))
    words = [[(word, lane) for lane in range(LANES)] for word in range(4)]
    found = renaming(wanted, TRANSPOSITION)
    results = applied(TRANSPOSITION, [words[each] for each in found.arguments])
    assert [results[each] for each in found.results] == applied(wanted, words)


def test_no_renaming_of_words_moves_lanes_or_makes_sums():
    assert renaming(rows(lambda word, lane: (lane, word ^ lane)), TRANSPOSITION) is None
    assert renaming([(0b11, *TRANSPOSITION[0][1:]), *TRANSPOSITION[1:]], TRANSPOSITION) is None
