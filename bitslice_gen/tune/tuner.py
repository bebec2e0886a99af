"""Chooses the plan: lists the candidates, estimates each, and really builds the few that might win."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from math import inf

from bitslice_gen.contract.capi import Api
from bitslice_gen.contract.machine import Machine
from bitslice_gen.contract.options import Optimize, Options
from bitslice_gen.errors import InputError, LimitError
from bitslice_gen.layers.invert import decryption
from bitslice_gen.layers.ir import LayeredCipher, Substitute
from bitslice_gen.strategies.common.circuits import Circuits, Progress
from bitslice_gen.strategies.kinds import AnyPlan
from bitslice_gen.strategies.memory import plan as bulk
from bitslice_gen.strategies.registers.candidates import INIT_WEIGHT, Candidate, Figures, candidates
from bitslice_gen.strategies.registers.styles import STRATEGIES, Tables
from bitslice_gen.strategies.registers.variants import Outline, Outliner
from bitslice_gen.strategies.tiny import plan as tiny
from bitslice_gen.strategies.write import to_words
from bitslice_gen.targets.avr import idioms
from bitslice_gen.targets.avr.assemble import assemble
from bitslice_gen.targets.avr.parts import Part
from bitslice_gen.targets.avr.select import LANES, STATE_WORDS, WORKING_WORDS
from bitslice_gen.tune.choose import FREE, Built, Chooser, Field
from bitslice_gen.words.ir import Program

_SIZE_FIRST = 1e6
"""The cycles that a byte is worth to the strategy for the smallest code."""
_COMFORT = 3 / 4
"""The share of a part's flash and RAM that a balanced build tries to stay within."""


class Tuner:
    """The candidates for one cipher, part and set of functions. It builds each at most once."""

    def __init__(self, cipher: LayeredCipher, options: Options, part: Part, progress: Progress) -> None:
        if any(operation.decrypts for operation in options.operations):
            decryption(cipher)  # Refuses at once what cannot be undone.
        self._cipher, self._options, self._part = cipher, options, part
        self._circuits = Circuits(options.circuits, WORKING_WORDS, progress)
        self._outliner = Outliner(cipher, options, self._circuits, part)
        self._failure: LimitError | None = None
        self._built = cache(self._build)
        self._fields: dict[str, Callable[[], list[Field]]] = {
            **{name: cache(partial(self._in_registers, name)) for name in STRATEGIES},
            bulk.BulkPlan.strategy: cache(self._bulk),
            tiny.TinyPlan.strategy: cache(self._tiny),
        }

    def choose(self, options: Options) -> Built:
        """Of the options, only the strategy, the goal and the limits may differ from the tuner's own."""
        if built := self.answer(options):
            return built
        raise self._no_fit(options)

    def answer(self, options: Options) -> Built | None:
        comfortable = Figures(inf, _COMFORT * self._part.flash, _COMFORT * self._part.ram)
        return self._chooser(options).choose(options.optimize, self._limits(options), comfortable)

    def little_ram(self, options: Options) -> int | None:
        built = self._chooser(options).leanest(self._limits(options))
        return int(built.figures.ram) if built else None

    def strategies(self, asked: str) -> list[str]:
        """Those that `--strategy` stands for. `auto` passes over any that does not suit the cipher."""
        suitable = []
        for strategy in self._fields if asked == "auto" else [asked]:
            try:
                self._fields[strategy]()
                suitable.append(strategy)
            except InputError:
                if asked != "auto":
                    raise
        return suitable

    def _bulk(self) -> list[Field]:
        machine = Machine(LANES, STATE_WORDS, WORKING_WORDS, idioms.costs(self._part))
        return [self._all_built(bulk.plans(self._cipher, self._options, self._circuits, machine).copy, 1.0)]

    def _tiny(self) -> list[Field]:
        usual = tiny.plans(self._cipher, self._options)
        last_resorts = partial(tiny.last_resorts, self._cipher, self._options)
        return [self._all_built(plans, _SIZE_FIRST) for plans in (usual.copy, last_resorts)]

    def _in_registers(self, strategy: str) -> list[Field]:
        if strategy == Tables.name and not any(
            isinstance(layer, Substitute) for layer in self._cipher.rounds
        ):
            raise InputError(
                "--strategy table needs S-boxes, and this cipher has none. Use bitslice or auto."
            )
        outlines = (self._outliner.storing_keys, self._outliner.making_keys)
        return [Field(cache(partial(self._estimated, source, strategy)), self._built) for source in outlines]

    def _estimated(self, source: Callable[[str], list[Outline]], strategy: str) -> list[Candidate]:
        """Builds are ranked by the sum of the usual calls. A balanced one also holds each call to its own
        best, so it needs candidates too in which every block counts alike, whatever its function."""
        outlines, counts = source(strategy), self._options.usual_blocks.values()
        weightings = [(1.0,) * len(counts)]
        if self._options.optimize is Optimize.BALANCED:
            weightings.append(tuple(max(counts) / count for count in counts))
        found = (
            each
            for weights in dict.fromkeys(weightings)
            for each in candidates(outlines, weights, self._part)
        )
        return list({each.plan: each for each in found}.values())

    def _all_built(self, plans: Callable[[], Sequence[AnyPlan]], byte_price: float) -> Field:
        """The strategies whose state is in RAM offer so few plans that real figures serve as estimates."""

        @cache
        def measured() -> list[Candidate]:
            builds = filter(None, (self._build(Candidate(plan, byte_price, FREE, ())) for plan in plans()))
            return [
                replace(each.candidate, estimate=each.figures, by_function=each.by_function)
                for each in builds
            ]

        return Field(measured, lambda candidate: Built(candidate, candidate.estimate, candidate.by_function))

    def _build(self, candidate: Candidate) -> Built | None:
        """Plans are compared under a blank key, so that the real one cannot sway the choice."""
        plan, api = candidate.plan, api_of(candidate.plan, self._cipher, self._options)
        try:
            assembly = assemble(
                program_of(plan, api, [0] * len(self._cipher.key_masks)), self._part, candidate.byte_price
            )
        except LimitError as error:  # Too much is live at once, which need not be so in other plans.
            self._failure = error
            return None
        each = tuple(assembly.cycles[api.symbol(operation)] for operation in api.operations)
        cycles = sum(each) + INIT_WEIGHT * assembly.cycles.get(api.init_symbol, 0)
        return Built(
            candidate, Figures(cycles, assembly.flash, (api.context_bytes or 0) + assembly.stack), each
        )

    def _room(self) -> Figures:
        """What the part has beside the least program that calls the code: start-up, a key, an IV, a block."""
        part, buffers = self._part, (self._cipher.key_bits + 2 * self._cipher.block_bits) // 8
        return Figures(inf, part.flash - (512 if part.has_call else 192), part.ram - buffers - 16)

    def _chooser(self, options: Options) -> Chooser:
        return Chooser([self._fields[strategy]() for strategy in self.strategies(options.strategy)])

    def _limits(self, options: Options) -> Figures:
        given = (inf if limit is None else limit for limit in (None, options.max_flash, options.max_ram))
        return Figures(*map(min, self._room(), given))

    def _no_fit(self, options: Options) -> LimitError:
        """Names the least flash that the limit on RAM allows, or else the least RAM of all."""
        chooser, limits = self._chooser(options), self._limits(options)
        if built := chooser.least("flash", limits._replace(flash=inf)):
            what, flag, index = "flash", "--max-flash", Figures._fields.index("flash")
        elif built := chooser.least("ram", FREE):
            what, flag, index = "RAM", "--max-ram", Figures._fields.index("ram")
        else:
            return self._failure or LimitError("No build fits the registers. Describe a narrower state.")
        bound = flag if limits[index] < self._room()[index] else f"the room on {self._part.name}"
        remedies = ["Allow more"]
        remedies += ["ask for fewer --ops"] * (len(options.operations) > 1)
        remedies += ["give a --key"] * (options.key is None)
        remedies += ["try --strategy auto"] * (options.strategy != "auto")
        return LimitError(
            f"No build fits: the smallest takes {built.figures[index]} bytes of {what}, and {bound} is "
            f"{limits[index]}. {', or '.join(remedies)}."
        )


def api_of(plan: AnyPlan, cipher: LayeredCipher, options: Options) -> Api:
    context = None if plan.context_bytes is None else max(plan.context_bytes, 1)
    return Api(
        options.name, cipher.block_bits // 8, cipher.key_bits // 8, tuple(options.usual_blocks), context
    )


def program_of(plan: AnyPlan, api: Api, round_keys: Sequence[int]) -> Program:
    return to_words(plan, api, LANES, round_keys)
