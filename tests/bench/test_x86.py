"""The benchmark's model, its rows and its refusals. No test here depends on how long anything takes."""

import pytest

from bitslice_gen.bench.x86 import benchmark, measure
from bitslice_gen.bench.x86.model import Parts, Workload
from bitslice_gen.description.load import load
from bitslice_gen.errors import BsgenError, InputError
from tests.support.c import odd

SLICED = Parts("many keys", blocks=16, keys=16, encrypt=800, schedule=320, packing=7, key_packing=10)


@pytest.mark.parametrize(
    ("load", "expected"),
    [
        (Workload(1, 1, serial=False), 800 + 320 + 7 + 10),
        (Workload(20, 5, serial=False), (7 * 800 + 2 * 320) / 100 + 7 + 2),
        (Workload(20, 5, serial=True), 2 * 800 / 20 + 2 * 320 / 100 + 7 + 2),
    ],
)
def test_the_model_is_the_papers_formula(load, expected):
    assert SLICED.per_block(load) == pytest.approx(expected)


@pytest.mark.parametrize("serial", [False, True])
def test_for_tables_it_is_one_encryption_and_a_share_of_the_key_schedule(serial):
    assert Parts("table", 1, 1, encrypt=100, schedule=60).per_block(Workload(1000, 4, serial)) == 100 + 60 / 4


def test_a_kernel_with_one_key_cannot_fill_its_batch_from_several_devices():
    assert Parts("one key", 16, 1, encrypt=800, schedule=60).per_block(Workload(1000, 1, serial=False)) == 860


@pytest.mark.parametrize(("devices", "blocks"), [(5, None), (None, 5), (0, 5), (5, 10**9 + 1)])
def test_half_a_load_or_an_impossible_one_is_refused(devices, blocks):
    with pytest.raises(InputError, match="Give"):
        benchmark([], devices, blocks)


def test_another_machine_or_a_missing_tool_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BsgenError, match="A C compiler was not found"):
        benchmark([])
    monkeypatch.setattr(measure.platform, "machine", lambda: "aarch64")
    with pytest.raises(BsgenError, match="This machine is aarch64"):
        benchmark([])


@pytest.mark.slow
def test_the_six_use_cases_have_a_measurement_and_a_prediction_for_each_strategy():
    results = benchmark([load(odd("narrow"))])
    strategies = ["table", "vperm", "bitslice", "auto"]
    assert [row["strategy"] for row in results.throughput] == strategies
    assert [(row["case"], row["strategy"]) for row in results.use_cases] == [
        (case, strategy) for case in range(1, 7) for strategy in strategies
    ]
    for best in results.best:
        times = {
            row["strategy"]: row["measured_ns_per_block"]
            for row in results.use_cases
            if row["case"] == best["case"]
        }
        assert times[best["best_constant_time"]] == min(times["vperm"], times["bitslice"])
    assert all(row["predicted_ns_per_block"] > 0 for row in results.use_cases)
    for row in results.throughput:
        assert row["multiple"] == pytest.approx(row["ns_per_byte"] / results.chacha20_per_byte, rel=0.05)


@pytest.mark.slow
def test_a_users_load_gets_a_best_strategy_among_those_that_suit_the_cipher():
    results = benchmark([load(odd("affine"))], 10**9, 3, ["table", "bitslice"])
    assert [(row["mode"], row["devices"], row["best_constant_time"]) for row in results.best] == [
        ("parallel", 10**9, "bitslice"),
        ("serial", 10**9, "bitslice"),
    ]
