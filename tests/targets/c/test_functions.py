"""Word routines as C text."""

from bitslice_gen.strategies.host.expressions import Expressions
from bitslice_gen.targets.c.functions import Dialect, function
from bitslice_gen.words.ir import Advance, And, Cell, Linkage, Not, Shift


def body(out, *parameters):
    text = function(out.finish(parameters, Linkage.LIGHT), Dialect("word", ""))
    return [line.strip() for line in text.splitlines()[3:-1]]


def test_a_value_is_named_only_if_it_is_read_twice_and_dropped_if_never():
    out = Expressions("f", "")
    s, unread = out.pointer("s", writes=True), out.pointer("k")
    twice = out.changed(out.load(s, 0), Shift, -3)
    out.changed(out.load(unread, 0), And, twice)
    out.store(s, 1, out.changed(out.sum([twice, out.changed(twice, And, 15)]), Not))
    assert body(out, s, unread) == ["(void)k;", "const word v0 = s[0] >> 3;", "s[1] = ~(v0 ^ (v0 & 0xf));"]


def test_a_load_never_moves_past_a_store_or_a_move_of_its_pointer():
    out = Expressions("f", "")
    s, k = out.pointer("s", writes=True), out.pointer("k", Cell.BYTE)
    first, second = out.load(s, 0), out.load(s, 1)
    out.store(s, 0, second)
    byte = out.load(k, 0)
    out.emit(Advance(k, -1))
    out.store(s, 1, out.sum([first, byte]))
    assert body(out, s, k) == [
        "const word v0 = s[0];", "s[0] = s[1];", "const word v1 = k[0];", "k -= 1;", "s[1] = v0 ^ v1;",
    ]  # fmt: skip
