"""What the targets that write assembly have in common: the strategies, and tuning by real builds."""

from abc import abstractmethod
from typing import Any

from bitslice_gen.strategies.memory.strategy import Bulk
from bitslice_gen.strategies.protocol import Candidate, Job, Strategy
from bitslice_gen.strategies.registers.strategy import Bitslice, Tables
from bitslice_gen.strategies.tiny.strategy import Tiny
from bitslice_gen.targets.protocol import Lowered, Target
from bitslice_gen.tune.tuner import Counted, Tuner
from bitslice_gen.words.ir import Program
from bitslice_gen.words.prices import Pricer


class Microcontroller(Target[Program, Lowered]):
    @property
    @abstractmethod
    def pricer(self) -> Pricer: ...

    @abstractmethod
    def assemble(self, program: Program, byte_price: float) -> Counted:
        """Selects, allocates and links."""

    @abstractmethod
    def usual_cycles(self, lowered: Lowered) -> int:
        """Of one usual call of each operation, in a simulator."""

    def tuner(self, job: Job) -> Tuner:
        known: list[Strategy[Any, Program]] = [
            Bitslice(job, self.pricer),
            Tables(job, self.pricer),
            Bulk(job),
            Tiny(job),
        ]
        return Tuner(job, [each for each in known if each.needs <= job.machine.extensions], self.assemble)

    def choose(self, job: Job) -> Candidate[Program]:
        return self.tuner(job).choose(job.options).candidate
