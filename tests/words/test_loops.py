from hypothesis import given, settings
from hypothesis import strategies as st

from bitslice_gen.strategies.registers.plan import shapes
from bitslice_gen.strategies.registers.steps import AddValues, Trace
from bitslice_gen.words.loops import Loop, Site, walk


def trace(text):
    return Trace(tuple(AddValues(letter, 1) for letter in text), tuple((i,) for i in range(len(text))))


def written(nest):
    def node(each):
        if isinstance(each, Site):
            return each.step.title
        return f"{each.count}({written(each.head)}|{written(each.tail)})"

    return "".join(map(node, nest))


def executed(nest):
    for node in nest:
        if isinstance(node, Site):
            yield node
            continue
        for turn in range(node.count):
            yield from executed(node.head * (turn > 0) + node.tail)


def test_a_last_key_addition_is_reached_by_entering_the_loop_in_the_middle():
    assert written(shapes(trace("KSP" * 25 + "K"))[1].nest) == "26(SP|K)"


def test_steps_of_several_rounds_become_a_loop_in_a_loop():
    assert written(shapes(trace(("K" + "CSM" * 4) * 12 + "K"))[1].nest) == "13(4(|CSM)|K)"


def test_unrolling_needs_no_code_for_a_remainder():
    assert written(shapes(trace("AB" * 7))[2].nest) == "4(AB|AB)"


def test_two_halves_get_a_loop_each():
    assert written(shapes(trace("P" + "AB" * 5 + "M" + "CD" * 5))[1].nest) == "P5(|AB)M5(|CD)"


repeats = st.recursive(
    st.text("ABC", min_size=1, max_size=3),
    lambda inner: st.builds(lambda a, count, b: a * count + b, inner, st.integers(1, 7), inner),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(repeats)
def test_every_shape_runs_the_trace_and_knows_which_events_each_site_runs(text):
    for shape in shapes(trace(text)):
        sites = list(executed(shape.nest))
        assert "".join(site.step.title for site in sites) == text
        assert all(event in site.events for event, site in enumerate(sites))
        reached = [(node, times) for node, times in walk(shape.nest) if not isinstance(node, Loop)]
        assert all(len(site.events) == times for site, times in reached)
