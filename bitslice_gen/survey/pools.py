"""The places where searches run: this machine's cores, or a Dask cluster."""

# Dask's client has no type annotations.
# mypy: allow-untyped-calls

import pickle
import re
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from itertools import islice

from bitslice_gen.errors import BsgenError, InputError, LimitError
from bitslice_gen.sbox.circuit import Solution
from bitslice_gen.sbox.goal import Goal
from bitslice_gen.sbox.search import Budget, search
from bitslice_gen.sbox.tables import Table, to_hex

CONNECT_SECONDS = 10
_POLL_SECONDS = 1
_ADDRESS = re.compile(r"(?:\w+://)?[\w.:\[\]-]+:(?P<port>[0-9]{1,5})")


@dataclass(frozen=True)
class SearchJob:
    """It carries all that it needs, so that its result does not depend on a worker's files."""

    table: Table
    goal: Goal
    budget: Budget
    known: tuple[Solution, ...]


Results = Generator[tuple[SearchJob, Solution | None], None, None]
"""In the order of finishing, with None where no circuit met the limit on registers. Closing stops them."""

Workers = Callable[[Iterator[SearchJob]], Results]
_Pending = Future[Solution | None]


def on_cores(threads: int, jobs: Iterator[SearchJob]) -> Results:
    """Threads are enough, as the search runs outside the interpreter's lock; and none outlives a kill."""
    closing = threading.Event()

    def stop_if_closing(_spent: float) -> None:
        if closing.is_set():
            raise CancelledError

    def submit(job: SearchJob) -> _Pending:
        return executor.submit(_search, job, stop_if_closing)

    executor = ThreadPoolExecutor(threads)
    try:
        for job, future in _keep_busy(jobs, submit, lambda: threads):
            yield job, future.result()
    finally:
        closing.set()
        executor.shutdown(cancel_futures=True)


def on_cluster(address: str, warn: Callable[[str], None], jobs: Iterator[SearchJob]) -> Results:
    """Dask gives the jobs of a worker that dies to the others. It gives up a job on which too many die."""
    if not (parts := _ADDRESS.fullmatch(address)) or int(parts["port"]) > 65535:
        raise InputError(f"{address!r} is no scheduler address. Give one like tcp://HOST:8786.")
    try:
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
    except ImportError:
        raise BsgenError("--scheduler needs Dask. Run: pip install 'bitslice-gen[cluster]'") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError, RuntimeError, ImportError) as error:
        raise BsgenError(f"Dask cannot use {address}: {_first_line(error)}. Check its settings.") from None
    except OSError:
        raise BsgenError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`."
        ) from None
    release = version("bitslice-gen")
    executor = client.get_executor(pure=False)
    had_workers = True

    # A worker dies of a task that it cannot unpickle. A local function travels as code and bytes as bytes,
    # so a worker without bsgen fails only the job, and the scheduler needs no bsgen at all.
    def run(pickled: bytes) -> object:
        return pickle.loads(pickled)()

    def submit(job: SearchJob) -> _Pending:
        future: _Pending = executor.submit(run, pickle.dumps(partial(_search_as, release, job)))
        return future

    def threads() -> int:
        nonlocal had_workers
        count = sum(client.nthreads().values())
        if had_workers and not count:
            warn(f"The scheduler has no workers. Waiting for one: run `dask worker {address}`.")
        had_workers = bool(count)
        return count

    try:
        for job, future in _keep_busy(jobs, submit, threads):
            if isinstance(future.exception(), KilledWorker):
                warn(
                    f"Several workers died while searching {to_hex(job.table)}. It is left for the next run."
                )
            else:
                yield job, future.result()
    except (OSError, CancelledError, ClosedClientError):
        raise BsgenError(f"Lost the scheduler at {address}. Run the same command again to resume.") from None
    except (ImportError, AttributeError) as error:
        raise BsgenError(
            f"The cluster cannot run the search ({_first_line(error)}). "
            f"Install bitslice-gen {release} on every worker."
        ) from None
    finally:
        client.close()


def _keep_busy(
    jobs: Iterator[SearchJob], submit: Callable[[SearchJob], _Pending], threads: Callable[[], int]
) -> Iterator[tuple[SearchJob, _Pending]]:
    """Has one job running and one waiting for each thread, so that memory does not grow with the list."""
    pending: dict[_Pending, SearchJob] = {}
    while True:
        room = 2 * max(threads(), 1) - len(pending)
        pending |= {submit(job): job for job in islice(jobs, max(room, 0))}
        if not pending:
            return
        for future in wait(pending, _POLL_SECONDS, FIRST_COMPLETED).done:
            yield pending.pop(future), future


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".")


def _search(job: SearchJob, progress: Callable[[float], None] | None = None) -> Solution | None:
    try:
        return search(job.table, job.goal, job.budget, job.known, progress)
    except LimitError:
        return None


def _search_as(release: str, job: SearchJob) -> Solution | None:
    """Another release may search better or worse, which would make the ranking unfair."""
    if (installed := version("bitslice-gen")) != release:
        raise BsgenError(f"A worker has bitslice-gen {installed}. Install {release} on all of them.")
    return _search(job)
