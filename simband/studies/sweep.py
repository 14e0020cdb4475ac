"""Run a scenario over a grid, saving work as it completes."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from simband.core import validation
from simband.core.fingerprints import Walk, digest, own_digest
from simband.core.part import is_built_in
from simband.engine.job import Job
from simband.experiment.experiment import Experiment
from simband.experiment.plan import EngineRefused, Plan
from simband.experiment.regret import RegretBaseline
from simband.experiment.runner import gather
from simband.experiment.workers import explain, open_pool
from simband.results import Exhibit, Result, Results, storage
from simband.studies.axes import with_settings
from simband.studies.dispatch import compute
from simband.studies.scenario import Scenario
from simband.studies.store import Store, open_store

MAX_POINTS = 10_000


class RunsFailed(RuntimeError):
    """Some runs raised. All the others are in ``results``, and are saved."""

    results: Results


class Cell(NamedTuple):
    """One experiment at one point of the grid."""

    name: str
    varied: dict[str, Any]
    runs: int
    notes: Sequence[str] | str
    plan: Plan
    baseline: RegretBaseline
    #: The learners' jobs and then the baseline's, each with its digest.
    jobs: list[tuple[str, Job]]
    #: The errors of learners that could not start.
    unstarted: dict[str, str]


def sweep(
    scenario: str | PathLike[str] | Callable[..., Any] | Experiment | Scenario,
    vary: Mapping[str, Sequence[Any]],
    *,
    out: str | PathLike[str],
    fixed: Mapping[str, Any] | None = None,
    runs: int | None = None,
    seed: int = 0,
    engine: str = "auto",
    workers: int = 1,
    scheduler: str | None = None,
    progress: bool = False,
) -> Results:
    """Run every combination of values. The same call goes on from where an earlier one stopped.

    Args:
        scenario: A built-in's name, a script, a function that returns experiments, or one of them.
        vary: Values by name: a parameter of the scenario, ``"horizon"``, or a learner's name and
            setting, such as ``"DEXP3.eta"``.
        out: The folder for the work and the results.
        fixed: The scenario's other parameters.
        runs: As in `Experiment.run`, like ``seed``, ``engine`` and ``workers``.
        scheduler: The address of a Dask scheduler, to use in place of local workers.
        progress: Whether to show a progress bar.

    Raises:
        RunsFailed: If a learner raised, once all other runs are finished and saved.
    """
    source, folder = Scenario.of(scenario), Path(out).expanduser()
    grid = {name: list(values) for name, values in vary.items()}
    _check_grid(source, grid)
    workers = validation.whole("workers", workers, most=1024)
    cells, notes = _cells(source, grid, dict(fixed or {}), runs, seed, engine)
    with open_store(folder, source.name) as store:
        todo = _missing(cells, store)
        count = sum(len(block) for _, blocks in todo.values() for block in blocks)
        tally = f"{count:,} runs were computed"
        if not store.is_empty():
            tally += "; the rest were saved earlier, with the same settings, data and code"
        errors: dict[tuple[str, int], str] = {}
        if todo:
            with open_pool(workers, scheduler) as pool:
                errors = compute(todo, pool, store, progress)
        results = Results(dict(_results(cells, store)), source.name, notes)
        how = {"runs": runs, "seed": seed, "engine": engine}
        results.source = source.recipe("sweep", {**(fixed or {}), **how}, folder, vary=grid)
        failures = _failures(cells, errors, seed)
        if len(failures):
            results.exhibits.append(Exhibit("failures", "Runs that failed", failures))
        if len(results):
            storage.save(results, folder, replace=True)
    results.tally = tally
    if len(failures):
        first = failures.drop_duplicates(["experiment", "learner"]).head(10)
        lines = [
            f"  {row.learner} in {row.experiment}, seed {row.seed}, run {row.run}: {row.error}"
            for row in first.itertuples()
        ]
        advice = "experiment.trace(learner, seed=SEED, run=RUN) repeats one; the others are saved."
        error = RunsFailed("\n".join([f"{len(failures):,} runs failed:", *lines, advice]))
        error.results = results
        raise error
    return results


def _check_grid(source: Scenario, grid: dict[str, list[Any]]) -> None:
    known = list(dict.fromkeys([*(each.name for each in source.parameters()), "horizon"]))
    for name, values in grid.items():
        if "." not in name:
            validation.one_of("what is varied, if not LEARNER.setting,", name, known)
        if not values or len({*map(str, values)}) < len(values):
            raise ValueError(f"{name} needs a list of different values, not {values}")
    validation.whole("the grid's size", math.prod(map(len, grid.values())), most=MAX_POINTS)


def _cells(
    source: Scenario,
    grid: dict[str, list[Any]],
    fixed: dict[str, Any],
    runs: int | None,
    seed: int,
    engine: str,
) -> tuple[list[Cell], list[str]]:
    cells: list[Cell] = []
    arrays: dict[int, tuple[object, str]] = {}
    notes: dict[str, None] = {}
    own = [name for name in grid if "." not in name]
    settings = [name for name in grid if "." in name]
    for values in itertools.product(*map(grid.__getitem__, own)):
        built = source.build(fixed | dict(zip(own, values, strict=True)))
        notes |= dict.fromkeys(built.notes)
        names = [name for experiment in built.study.values() for name in experiment.learners]
        for axis in settings:
            validation.one_of("a learner", axis.rpartition(".")[0], list(dict.fromkeys(names)))
        for chosen in itertools.product(*map(grid.__getitem__, settings)):
            point = dict(zip(own + settings, values + chosen, strict=True))
            for name, experiment in built.study.items():
                for axis in settings:
                    learner, _, setting = axis.rpartition(".")
                    if learner in experiment.learners:
                        experiment = with_settings(experiment, learner, {setting: point[axis]})
                count = experiment.runs if runs is None else runs
                count = validation.whole("runs", count, most=validation.MAX_RUNS)
                varied = {axis: _plain(point[axis]) for axis in grid}
                cells.append(_cell(name, varied, experiment, count, seed, engine, arrays))
    return cells, list(notes)


def _plain(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") and not hasattr(value, "__len__") else value
    return value if isinstance(value, int | float | str) else str(value)


def _cell(
    name: str,
    varied: dict[str, Any],
    experiment: Experiment,
    runs: int,
    seed: int,
    engine: str,
    arrays: dict[int, tuple[object, str]],
) -> Cell:
    # Engines are chosen as if for many runs, so that asking for more later changes no number.
    plan, unstarted = Plan(experiment.world(), seed, engine, validation.MAX_RUNS, names=[]), {}
    for learner, entrant in plan.world.entrants.items():
        try:
            plan.jobs[learner] = plan.job(learner, entrant)
        except Exception as error:
            if is_built_in(entrant.learner) or isinstance(error, EngineRefused):
                raise  # a bad setting, not a faulty learner
            unstarted[learner] = explain(error)
    baseline = RegretBaseline(plan, runs)
    jobs = [
        (digest(own_digest(), Walk(arrays).digest(job.inputs())), job)
        for job in (*plan.jobs.values(), *baseline.rivals)
    ]
    return Cell(name, varied, runs, experiment.notes, plan, baseline, jobs, unstarted)


def _missing(cells: list[Cell], store: Store) -> dict[str, tuple[Job, list[range]]]:
    """What must be computed, by digest: a job that several cells share is computed once."""
    most_runs_last = sorted(cells, key=lambda cell: cell.runs)
    todo = {
        key: (job, store.missing(key, cell.runs))
        for cell in most_runs_last
        for key, job in cell.jobs
    }
    return {key: work for key, work in todo.items() if work[1]}


def _label(cell: Cell) -> str:
    return ", ".join([cell.name, *(f"{name}={value}" for name, value in cell.varied.items())])


def _results(cells: list[Cell], store: Store) -> Iterator[tuple[str, Result]]:
    for cell in (cell for cell in cells if cell.plan.jobs):
        played = [store.read(key, cell.runs, job.horizon) for key, job in cell.jobs]
        result = gather(cell.plan, cell.baseline, played, cell.notes, cell.varied)
        result.name, result.varied = cell.name, cell.varied
        yield _label(cell), result


def _failures(cells: list[Cell], errors: dict[tuple[str, int], str], seed: int) -> Any:
    import pandas as pd

    rows = []
    for cell in cells:
        for run in range(cell.runs if errors or cell.unstarted else 0):
            failed = cell.unstarted | {
                job.name: errors[key, run] for key, job in cell.jobs if (key, run) in errors
            }
            rows += [(_label(cell), learner, seed, run, error) for learner, error in failed.items()]
    return pd.DataFrame(rows, columns=["experiment", "learner", "seed", "run", "error"])
