"""Hand out runs in blocks of about a second, and save each as it comes."""

import itertools
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait

from simband.engine.job import Job
from simband.experiment.runner import progress_bar
from simband.experiment.workers import Outcome, Pool, attempt
from simband.studies.store import Store

#: A task aims at this many seconds, which is about the most work that a crash loses.
TASK_SECONDS, TASK_RUNS = 1.0, 10_000


def compute(
    todo: dict[str, tuple[Job, list[range]]], pool: Pool, store: Store, progress: bool
) -> dict[tuple[str, int], str]:
    """Return the errors, by digest and run."""
    sizes = dict.fromkeys(todo, 1)
    errors: dict[tuple[str, int], str] = {}

    def tasks() -> Iterator[tuple[str, range]]:
        for key, (_, gaps) in todo.items():
            for left in gaps:
                while left:
                    block, left = left[: sizes[key]], left[sizes[key] :]
                    yield key, block

    total = sum(job.horizon * len(gap) for job, gaps in todo.values() for gap in gaps)
    waiting = tasks()
    running: dict[Future[Outcome], tuple[str, range]] = {}
    with progress_bar(progress, total) as advance:
        while True:
            for key, block in itertools.islice(waiting, max(0, pool.room() - len(running))):
                running[pool.submit(attempt, todo[key][0], block)] = key, block
            if not running:
                return errors
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                key, block = running.pop(future)
                try:
                    outcome = future.result()
                except BrokenExecutor as error:
                    raise OSError("a worker died; the same command goes on from here") from error
                for runs, totals in outcome.done:
                    store.add(key, runs, totals)
                errors |= {(key, run): message for run, message in outcome.failed.items()}
                sizes[key] = int(
                    min(max(1, len(block) * TASK_SECONDS / outcome.seconds), TASK_RUNS)
                )
                advance(len(block) * todo[key][0].horizon)
