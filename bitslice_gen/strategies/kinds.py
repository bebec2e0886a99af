"""The kinds of plan. Each tells its `strategy`, its `context_bytes` and whether it has `secret_lookups`."""

from bitslice_gen.strategies.memory.plan import BulkPlan
from bitslice_gen.strategies.registers.plan import Plan
from bitslice_gen.strategies.tiny.plan import TinyPlan

AnyPlan = Plan | BulkPlan | TinyPlan
