"""Run a scenario over a grid, saving work as it completes."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from simband.core import validation
from simband.experiment.experiment import Experiment
from simband.results import Results, storage
from simband.studies.axes import with_settings
from simband.studies.cells import Cells
from simband.studies.scenario import Scenario
from simband.studies.store import open_store

MAX_POINTS = 10_000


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
    cells = Cells(runs, seed, engine, as_if_long=True)
    notes: dict[str, None] = {}
    with contextlib.ExitStack() as stack:
        # The folder is not touched until all points are known to be good, if they can wait.
        opened = functools.cache(lambda: stack.enter_context(open_store(folder, source.name)))
        for logged in _add_points(cells, source, grid, dict(fixed or {})):
            notes |= dict.fromkeys(logged)
            if cells.cannot_wait:
                cells.compute(opened(), workers, scheduler, progress)
        cells.compute(store := opened(), workers, scheduler, progress)
        results = cells.results(store, source.name, list(notes))
        how = {"runs": runs, "seed": seed, "engine": engine}
        results.source = source.recipe("sweep", {**(fixed or {}), **how}, folder, vary=grid)
        if len(results):
            storage.save(results, folder, replace=True)
    results.tally = cells.tally()
    cells.raise_failures(results)
    return results


def _check_grid(source: Scenario, grid: dict[str, list[Any]]) -> None:
    known = list(dict.fromkeys([*(each.name for each in source.parameters()), "horizon"]))
    for name, values in grid.items():
        if "." not in name:
            validation.one_of("what is varied, if not LEARNER.setting,", name, known)
        if not values or len({*map(str, values)}) < len(values):
            raise ValueError(f"{name} needs a list of different values, not {values}")
    validation.whole("the grid's size", math.prod(map(len, grid.values())), most=MAX_POINTS)


def _add_points(
    cells: Cells, source: Scenario, grid: dict[str, list[Any]], fixed: dict[str, Any]
) -> Iterator[list[str]]:
    """After each call of the scenario, add its points and yield what it logged."""
    own = [name for name in grid if "." not in name]
    settings = [name for name in grid if "." in name]
    for values in itertools.product(*map(grid.__getitem__, own)):
        built = source.build(fixed | dict(zip(own, values, strict=True)))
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
                cells.add(name, {axis: _plain(point[axis]) for axis in grid}, experiment)
        yield built.notes


def _plain(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") and not hasattr(value, "__len__") else value
    return value if isinstance(value, int | float | str) else str(value)
