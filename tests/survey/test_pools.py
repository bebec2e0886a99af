"""Searches run side by side on the local cores, and on real Dask workers of which any may die."""

import socket
import subprocess
import sys
from contextlib import ExitStack, closing

import psutil
import pytest
from distributed import LocalCluster

from bitslice_gen.errors import BsgenError
from bitslice_gen.sbox.goal import Goal
from bitslice_gen.sbox.search import Budget
from bitslice_gen.survey import pools
from tests.support.survey import Desk, counts, finish, random_tables, wait_until

LOOPBACK = "127.0.0.1"
TABLE = (0, 1, 3, 6, 7, 4, 5, 2)
SHORT, ENDLESS = (pools.SearchJob(TABLE, Goal(), Budget(moves=moves), ()) for moves in (10, 10**15))
OPTIONS = ("--moves", 30_000, "--json")


def test_a_short_job_overtakes_an_endless_one_which_closing_ends():
    with closing(pools.on_cores(2, iter([ENDLESS, SHORT]))) as results:
        assert next(results)[0] is SHORT


def test_jobs_are_drawn_only_as_they_are_needed():
    jobs = iter([SHORT] * 100)
    with closing(pools.on_cores(2, jobs)) as results:
        next(results)
    assert len(list(jobs)) == 96


@pytest.fixture
def cluster():
    # Dask serves HTTP on every interface, even without a dashboard, unless it is given an address.
    with LocalCluster(n_workers=0, host=LOOPBACK, dashboard_address=f"{LOOPBACK}:0") as cluster:
        yield cluster


@pytest.fixture
def start_worker(cluster, tmp_path):
    def start(name, preamble="pass"):
        command = [sys.executable, "-c", f"{preamble}; from distributed.cli.dask_worker import main; main()"]
        command += [cluster.scheduler_address, "--name", name, "--no-nanny", "--nthreads", "1"]
        command += ["--host", LOOPBACK, "--dashboard-address", f"{LOOPBACK}:0", "--no-dashboard"]
        worker = stack.enter_context(subprocess.Popen([*command, "--local-directory", tmp_path]))
        stack.callback(worker.kill)
        wait_until(lambda: name in cluster.scheduler.aliases)
        return worker

    with ExitStack() as stack:
        yield start


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.write(random_tables(24))
    return desk


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_local_ranking(desk, cluster, start_worker, tmp_path_factory):
    doomed, survivor = start_worker("doomed"), start_worker("survivor")
    state = cluster.scheduler.workers[cluster.scheduler.aliases["doomed"]]
    with desk.start(*OPTIONS, "--scheduler", cluster.scheduler_address) as process:
        wait_until(lambda: desk.finished() >= 3 and state.processing)
        sockets = [each for pid in (None, survivor.pid) for each in psutil.Process(pid).net_connections()]
        doomed.kill()
        assert desk.finished() < 24
        stdout, stderr = finish(process)
    assert {each.laddr.ip for each in sockets} == {LOOPBACK}
    assert counts(stderr) == (24, 0)
    local = Desk(tmp_path_factory.mktemp("local"))
    local.write(random_tables(24))
    assert stdout == local.run(*OPTIONS)[0]


@pytest.mark.slow
def test_a_survey_waits_for_a_worker_and_resumes_when_the_scheduler_is_lost(desk, cluster, start_worker):
    with desk.start(*OPTIONS, "--scheduler", cluster.scheduler_address) as process:
        assert "no workers" in process.stderr.readline()
        start_worker("late")
        wait_until(lambda: desk.finished() >= 2)
        cluster.close()
        assert "Lost the scheduler" in finish(process, status=1)[1]
    finished = desk.finished()
    assert counts(desk.run(*OPTIONS)[1]) == (24 - finished, finished)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preamble", "cause"),
    [
        ("import sys; sys.modules['bitslice_gen'] = None", "Install bitslice-gen"),
        ("import bitslice_gen.survey.pools as p; p.version = lambda _: '0.0'", "has bitslice-gen 0.0"),
    ],
)
def test_a_worker_without_this_release_is_reported(desk, cluster, start_worker, preamble, cause):
    start_worker("odd", preamble)
    assert cause in desk.run(*OPTIONS, "--scheduler", cluster.scheduler_address, status=1)[1]


@pytest.mark.slow
def test_a_table_on_which_workers_keep_dying_is_left_for_the_next_run(desk, cluster, start_worker):
    cluster.scheduler.allowed_failures = 0
    start_worker("frail", "import os, bitslice_gen.survey.pools as p; p.search = lambda *_: os._exit(1)")
    with desk.start(*OPTIONS, "--scheduler", cluster.scheduler_address) as process:
        assert any("workers died" in line for line in process.stderr)
        start_worker("sound")
        assert "again to resume" in finish(process, status=1)[1]
    assert 20 <= desk.finished() < 24


def test_an_address_where_no_scheduler_answers_is_reported(monkeypatch):
    monkeypatch.setattr(pools, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind((LOOPBACK, 0))
        with pytest.raises(BsgenError, match="No Dask scheduler answers"):
            next(pools.on_cluster(f"{LOOPBACK}:{unanswered.getsockname()[1]}", print, iter([SHORT])))


def test_without_dask_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(BsgenError, match=r"bitslice-gen\[cluster\]"):
        next(pools.on_cluster(f"{LOOPBACK}:0", print, iter([SHORT])))
