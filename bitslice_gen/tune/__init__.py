"""Chooses the plan: lists the candidates, estimates each, and really builds the few that might win."""

from math import inf

from bitslice_gen.avr.assemble import assemble
from bitslice_gen.avr.parts import Part
from bitslice_gen.avr.select import LANES, WORKING_WORDS
from bitslice_gen.capi import Api
from bitslice_gen.errors import InputError, LimitError
from bitslice_gen.layers.ir import LayeredCipher, Substitute
from bitslice_gen.options import Optimize, Options
from bitslice_gen.plan.circuits import Circuits, Progress
from bitslice_gen.plan.plan import Plan
from bitslice_gen.plan.strategies import STRATEGIES, Bitslice
from bitslice_gen.tune.candidates import INIT_WEIGHT, Candidate, Figures, candidates
from bitslice_gen.tune.choose import Built, Chooser, Field
from bitslice_gen.tune.outlines import Outliner
from bitslice_gen.words.program import write_program

_COMFORT = 3 / 4
"""The share of a part's flash and RAM that a balanced build tries to stay within."""


def tune(cipher: LayeredCipher, options: Options, part: Part, progress: Progress) -> Built:
    # Plans are compared under a blank key, so that the real one cannot sway the choice.
    blank = [0] * len(cipher.key_masks)

    def build(candidate: Candidate) -> Built:
        plan = candidate.plan
        api = api_of(plan, cipher, options)
        assembly = assemble(write_program(plan, api, LANES, blank), part, candidate.byte_price)
        each = tuple(assembly.cycles[api.symbol(operation)] for operation in api.operations)
        cycles = sum(each) + INIT_WEIGHT * assembly.cycles.get(api.init_symbol, 0)
        return Built(
            candidate, Figures(cycles, assembly.flash, (plan.context_bytes or 0) + assembly.stack), each
        )

    outliner = Outliner(cipher, options, Circuits(options.circuits, WORKING_WORDS, progress), part)
    fields = []
    for strategy in _strategies(cipher, options):
        outlines = outliner.outlines(strategy)
        found = (each for weights in _weightings(options) for each in candidates(outlines, weights, part))
        fields.append(Field(list({each.plan: each for each in found}.values()), build))
    chooser, room = Chooser(fields), _room(cipher, part)
    limits = Figures(inf, _least(room.flash, options.max_flash), _least(room.ram, options.max_ram))
    comfortable = Figures(inf, int(_COMFORT * part.flash), int(_COMFORT * part.ram))
    if built := chooser.choose(options.optimize, limits, comfortable):
        return built
    raise _no_fit(chooser, limits, room, part)


def api_of(plan: Plan, cipher: LayeredCipher, options: Options) -> Api:
    context = None if plan.context_bytes is None else max(plan.context_bytes, 1)
    return Api(
        options.name, cipher.block_bits // 8, cipher.key_bits // 8, tuple(options.usual_blocks), context
    )


def _strategies(cipher: LayeredCipher, options: Options) -> list[str]:
    has_sboxes = any(isinstance(layer, Substitute) for layer in cipher.rounds)
    suitable = list(STRATEGIES) if has_sboxes else [Bitslice.name]
    if options.strategy not in (*suitable, "auto"):
        raise InputError(f"--strategy {options.strategy} needs a cipher with S-boxes. Use bitslice or auto.")
    return suitable if options.strategy == "auto" else [options.strategy]


def _weightings(options: Options) -> list[tuple[float, ...]]:
    """Builds are ranked by the sum of the usual calls. A balanced one also holds each call to its own best,
    so it needs candidates in which every block counts alike, whatever function it goes through."""
    counts = options.usual_blocks.values()
    plain, even = (1.0,) * len(counts), tuple(max(counts) / count for count in counts)
    return [plain, even] if options.optimize is Optimize.BALANCED and plain != even else [plain]


def _room(cipher: LayeredCipher, part: Part) -> Figures:
    """What the part has beside the least program that can call the code: start-up, a key, an IV, a block."""
    start_up = 512 if part.has_call else 192
    return Figures(inf, part.flash - start_up, part.ram - (cipher.key_bits + 2 * cipher.block_bits) // 8 - 16)


def _least(room: float, limit: int | None) -> float:
    return room if limit is None else min(room, limit)


def _no_fit(chooser: Chooser, limits: Figures, room: Figures, part: Part) -> LimitError:
    least_flash, least_ram = (built.figures for built in chooser.smallest(limits))
    causes = []
    if least_flash.flash > limits.flash:
        bound = "--max-flash" if limits.flash < room.flash else f"the room on {part.name}"
        causes.append(f"the smallest takes {least_flash.flash} bytes of flash, and {bound} is {limits.flash}")
    if least_ram.ram > limits.ram or not causes:
        bound = "--max-ram" if limits.ram < room.ram else f"the room on {part.name}"
        causes.append(f"the smallest takes {least_ram.ram} bytes of RAM, and {bound} is {limits.ram}")
    return LimitError(
        f"No build fits: {'; '.join(causes)}. Allow more, ask for fewer --ops, or fix the key with --key."
    )
