"""Where runs are computed: here, on local processes, or on a Dask cluster."""

import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from simband.core.faults import original
from simband.core.fingerprints import own_digest
from simband.core.part import CompileError
from simband.core.reflection import is_installed
from simband.engine.job import Job
from simband.engine.ledger import Totals

_HOME = f"{Path(__file__).parent.parent}{os.sep}"


Task = Callable[[Job, range], object]


class Outcome(NamedTuple):
    done: list[tuple[range, Totals]]
    #: The error of each run that raised.
    failed: dict[int, str]
    seconds: float


class Pool(NamedTuple):
    #: Calls a function with a job and its runs.
    submit: Callable[[Task, Job, range], Future[Any]]
    #: How many tasks to keep in hand.
    room: Callable[[], int]


def explain(error: BaseException) -> str:
    """An error, and the line of the user's code that raised it."""
    root = original(error)
    frames = traceback.extract_tb(root.__traceback__)
    own = [f for f in frames if not is_installed(f.filename) and not f.filename.startswith(_HOME)]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(root).__name__}: {root}{place}"


def attempt(job: Job, runs: range) -> Outcome:
    """If a block fails, its runs are tried one by one, so that only those at fault are lost."""
    began = time.perf_counter()
    try:
        return Outcome([(runs, job.run(runs))], {}, time.perf_counter() - began)
    except Exception as error:
        if len(runs) == 1 or isinstance(error.__cause__, CompileError):
            return Outcome([], dict.fromkeys(runs, explain(error)), time.perf_counter() - began)
    each = [attempt(job, range(run, run + 1)) for run in runs]
    failed = {run: error for one in each for run, error in one.failed.items()}
    return Outcome(
        [block for one in each for block in one.done], failed, time.perf_counter() - began
    )


def _on_packed(task: Task, packed: bytes, runs: range, digest: str) -> object:
    if digest != own_digest():
        raise ValueError("a worker has another version of simband, numpy or scipy than this one")
    return task(cloudpickle.loads(packed), runs)


def _pack(job: Job) -> bytes:
    """The job with the code of all the user's own modules, which a worker may not have."""
    own = [
        module
        for name, module in list(sys.modules.items())
        if name == getattr(module, "__name__", None) and name.partition(".")[0] != "simband"
        if (file := vars(module).get("__file__") or "").endswith(".py") and not is_installed(file)
    ]
    added = [
        each for each in own if each.__name__ not in cloudpickle.list_registry_pickle_by_value()
    ]
    try:
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        return cloudpickle.dumps(job)
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)


@contextmanager
def open_pool(workers: int, scheduler: str | None) -> Iterator[Pool]:
    latest: list[Any] = [None, b""]

    def remotely(executor: Any) -> Callable[[Task, Job, range], Future[Any]]:
        def submit(task: Task, job: Job, runs: range) -> Future[Any]:
            if latest[0] is not job:
                latest[:] = job, _pack(job)
            return executor.submit(_on_packed, task, latest[1], runs, own_digest())

        return submit

    if scheduler:
        try:
            from distributed import Client
        except ImportError:
            raise ValueError(
                '--scheduler needs the cluster extra: pip install ".[cluster]"'
            ) from None
        with Client(scheduler, set_as_default=False, timeout="10s") as client:
            executor = client.get_executor(pure=False)
            yield Pool(remotely(executor), lambda: 2 * max(1, sum(client.nthreads().values())))
    elif workers > 1:
        from loky import ProcessPoolExecutor

        executor = ProcessPoolExecutor(workers)
        try:
            yield Pool(remotely(executor), lambda: 2 * workers)
        finally:
            executor.shutdown(kill_workers=True)
    else:
        yield Pool(_here, lambda: 1)


def _here(task: Task, job: Job, runs: range) -> Future[Any]:
    future: Future[object] = Future()
    future.set_result(task(job, runs))
    return future
