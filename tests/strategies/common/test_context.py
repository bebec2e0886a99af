from bitslice_gen.strategies.common.context import Context, Slot, paired

WORDS = (tuple(range(8)), tuple(range(8, 16)))


def slots(*keys, constants=(0, 0)):
    return [Slot(key, WORDS, constants) for key in keys]


def test_a_round_key_that_comes_again_is_stored_once():
    context, served = Context().serving(slots(0, 1, 0, 1, 0), share=False)
    assert (context.size, [slot.address for slot in served]) == (4, [0, 2, 0, 2, 0])


def test_decryption_shares_the_keys_of_encryption_or_gets_its_own_in_its_own_order():
    first, _ = Context().serving(slots(0, 1, 2), share=False)
    backward = slots(2, 1, 0, constants=(0xFF, 0))
    shared, served = first.serving(backward, share=True)
    assert (shared.size, [slot.address for slot in served]) == (6, [4, 2, 0])
    apart, served = first.serving(backward, share=False)
    assert (apart.size, [slot.address for slot in served]) == (12, [6, 8, 10])


def test_a_shared_slot_is_the_one_whose_constants_are_nearest():
    first, _ = Context().serving(slots(0, constants=(1, 2)) + slots(0, constants=(3, 4)), share=False)
    _, (slot,) = first.serving(slots(0, constants=(3 ^ 0xFF, 4 ^ 0xFF)), share=True)
    assert slot.constants == (3, 4)


def reflecting(difference):
    """A whitening key, three rounds, the same three backward under a further constant, and another."""
    half = [Slot(1, WORDS, constants) for constants in [(0x13, 0x57), (0x9B, 0x2F), (0x40, 0xC6)]]
    return [*slots(0), *half, *(slot.plus(difference) for slot in reversed(half)), *slots(2)]


def test_the_halves_of_a_reflection_share_their_slots():
    wanted = reflecting((0xC0, 0xAC))
    context, served = Context().serving(paired(wanted), share=True)
    assert [slot.address for slot in served] == [0, 2, 4, 6, 6, 4, 2, 8]
    left = [slot.plus(want.constants).constants for slot, want in zip(served, wanted)]
    assert left == [(0, 0)] * 4 + [(0xC0, 0xAC)] * 4

    shared, served = context.serving(paired(wanted[::-1]), share=True)
    assert (shared, [slot.address for slot in served]) == (context, [8, 2, 4, 6, 6, 4, 2, 0])


def test_slots_whose_differences_never_repeat_stay_apart():
    wanted = reflecting((0, 0))[:4]
    assert paired(wanted) == wanted
