"""Several experiments, and what to make of them together."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from simband.experiment.experiment import Experiment
from simband.experiment.runner import progress_bar
from simband.results import Results


@dataclass
class Study(Mapping[str, Experiment]):
    """Experiments by name.

    Args:
        experiments: They all run on the same seed.
        analyse: Called with the results, to add `Results.findings` and `Results.exhibits`.
        follow_up: Called before that, to give more experiments that depend on the results. A sweep
            calls neither.
    """

    experiments: Mapping[str, Experiment]
    analyse: Callable[[Results], None] | None = None
    follow_up: Callable[[Results], Mapping[str, Experiment]] | None = None

    def __getitem__(self, name: str) -> Experiment:
        return self.experiments[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.experiments)

    def __len__(self) -> int:
        return len(self.experiments)

    def run(self, *args: Any, progress: bool = False, **kwargs: Any) -> Results:
        """Takes the arguments of `Experiment.run`."""
        results = Results({})

        def add(experiments: Mapping[str, Experiment]) -> None:
            count = len(experiments)
            with progress_bar(progress and count > 1, count, " experiments") as advance:
                for name, experiment in experiments.items():
                    result = experiment.run(*args, **kwargs, progress=progress and name)  # type: ignore[misc]
                    result.name, results.experiments[name] = name, result
                    advance(1)

        add(self.experiments)
        if self.follow_up:
            add(self.follow_up(results))
        if self.analyse:
            self.analyse(results)
        return results
