"""The fourth stage: a plan as a program on virtual words, with its loops, pointers and modes."""

from collections.abc import Sequence

from bitslice_gen.contract.capi import Api
from bitslice_gen.strategies.kinds import AnyPlan
from bitslice_gen.strategies.memory.plan import BulkPlan
from bitslice_gen.strategies.memory.write_program import write_bulk_program
from bitslice_gen.strategies.registers.plan import Plan
from bitslice_gen.strategies.registers.write_program import write_program
from bitslice_gen.strategies.tiny.plan import TinyPlan
from bitslice_gen.strategies.tiny.write_program import write_tiny_program
from bitslice_gen.words.ir import Program


def to_words(plan: AnyPlan, api: Api, lanes: int, round_keys: Sequence[int]) -> Program:
    """`round_keys` are those of the built-in key, if there is one."""
    match plan:
        case Plan():
            return write_program(plan, api, lanes, round_keys)
        case BulkPlan():
            return write_bulk_program(plan, api, lanes, round_keys)
        case TinyPlan():
            return write_tiny_program(plan, api, lanes, round_keys)
