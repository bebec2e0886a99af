"""The one strategy of the C targets. `--strategy` says which kernels its plan has."""

from collections.abc import Sequence

from bitslice_gen.contract.capi import Api
from bitslice_gen.strategies.host.plan import WidePlan, plan_wide
from bitslice_gen.strategies.host.write_programs import WidePrograms, write_wide
from bitslice_gen.strategies.protocol import Candidate, Strategy


class Host(Strategy[WidePlan, WidePrograms]):
    name = "host"

    def candidates(self, *, last_resort: bool) -> list[Candidate[WidePrograms]]:
        job = self.job
        return [] if last_resort else [Candidate(self, plan_wide(job.cipher, job.options, job.progress))]

    def write(self, plan: WidePlan, api: Api, round_keys: Sequence[int]) -> WidePrograms:
        """A built-in key fills a constant context, and so has no part in the programs."""
        return write_wide(plan)
