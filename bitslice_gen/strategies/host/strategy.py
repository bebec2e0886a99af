"""The one strategy of the C targets. `--strategy` says which kernels its plan has."""

from collections.abc import Sequence

from bitslice_gen.contract.capi import Api
from bitslice_gen.contract.machine import Extension
from bitslice_gen.strategies.host.plan import HostPlan, plan_host
from bitslice_gen.strategies.host.write_programs import HostPrograms, write_host
from bitslice_gen.strategies.protocol import Candidate, Strategy


class Host(Strategy[HostPlan, HostPrograms]):
    name = "host"

    def candidates(self, *, last_resort: bool) -> list[Candidate[HostPrograms]]:
        if last_resort:
            return []
        job, vectors = self.job, Extension.VECTORS in self.job.machine.extensions
        return [Candidate(self, plan_host(job.cipher, job.options, job.progress, vectors))]

    def write(self, plan: HostPlan, api: Api, round_keys: Sequence[int]) -> HostPrograms:
        """A built-in key fills a constant context, and so has no part in the programs."""
        return write_host(plan)
