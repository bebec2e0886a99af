from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from bitslice_gen.support.gf2 import Matrix, Span, combine, ones, select_bits

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=50)


def vectors(bits):
    return st.integers(0, (1 << bits) - 1)


def matrices(rows, columns):
    return st.tuples(*[vectors(columns)] * rows).map(lambda drawn: Matrix(drawn, columns))


@seeded
@given(vectors(200))
def test_ones_lists_the_set_bits_upward(vector):
    assert list(ones(vector)) == [i for i in range(200) if vector >> i & 1]


@seeded
@given(matrices(9, 70), vectors(70))
def test_each_output_bit_is_the_parity_of_its_row(matrix, vector):
    assert matrix(vector) == sum((row & vector).bit_count() % 2 << i for i, row in enumerate(matrix.rows))


@seeded
@given(matrices(5, 11), matrices(11, 7), vectors(7))
def test_a_product_applies_its_right_factor_first(second, first, vector):
    assert (second @ first)(vector) == second(first(vector))


def test_exactly_the_168_bijections_on_three_bits_have_an_inverse():
    inverses = {
        matrix: matrix.inverse() for matrix in (Matrix(rows, 3) for rows in product(range(8), repeat=3))
    }
    for matrix, inverse in inverses.items():
        assert (inverse is not None) == (len(set(map(matrix, range(8)))) == 8)
        assert inverse is None or (inverse @ matrix).is_identity
    assert sum(inverse is not None for inverse in inverses.values()) == 168
    assert sum(matrix.is_permutation for matrix in inverses) == 6


def test_a_matrix_that_is_not_square_has_no_inverse_and_is_no_permutation():
    for matrix in (Matrix((1, 2, 3), 2), Matrix((1, 2), 3)):
        assert matrix.inverse() is None and not matrix.is_permutation and not matrix.is_identity


def test_a_selection_may_repeat_and_clear_bits():
    positions = [3, None, 0, 0, 1]
    assert Matrix.selecting(positions, 4)(0b1001) == select_bits(0b1001, positions) == 0b01101


@seeded
@given(st.lists(vectors(6), max_size=6))
def test_a_span_expresses_the_sums_of_its_vectors_and_nothing_else(added):
    span, sums = Span(()), {0}
    for vector in added:
        assert span.add(vector) == (vector not in sums)
        sums |= {vector ^ each for each in sums}
    for vector in range(64):
        selection = span.express(vector)
        assert combine(selection, added) == vector if vector in sums else selection is None
