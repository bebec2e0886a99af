"""The kinds of plan. Each tells its `strategy`, its `context_bytes` and whether it has `secret_lookups`."""

from bitslice_gen.plan.bulk import BulkPlan
from bitslice_gen.plan.plan import Plan
from bitslice_gen.plan.tiny import TinyPlan

AnyPlan = Plan | BulkPlan | TinyPlan
