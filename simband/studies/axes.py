"""Change a learner's settings in an experiment."""

import dataclasses
import inspect
from collections.abc import Mapping
from typing import Any

from simband.core import validation
from simband.experiment.experiment import Experiment
from simband.experiment.lineup import Undelayed
from simband.learners import Learner


def remade(learner: Learner, settings: Mapping[str, Any]) -> Learner:
    """A learner made as this one was, but for these settings."""
    signature, (args, kwargs) = inspect.signature(type(learner).__init__), learner._made_with
    known = list(signature.parameters)[1:] if type(learner).__init__ is not object.__init__ else []
    for name in settings:
        validation.one_of(f"a setting of {type(learner).__name__}", name, known)
    given = dict(zip(known, args, strict=False)) | kwargs
    return type(learner)(**given | dict(settings))


def with_settings(experiment: Experiment, name: str, settings: Mapping[str, Any]) -> Experiment:
    """The experiment with one learner changed, and its twins too."""
    entry = experiment.learners[name]
    old = entry.learner if isinstance(entry, Undelayed) else entry
    if isinstance(old, str):
        raise ValueError(f"{name} is the twin of {old}; change that one")
    new, lineup = remade(old, settings), dict(experiment.learners)
    lineup[name] = new if entry is old else Undelayed(new)
    for other, each in lineup.items():
        if entry is old and isinstance(each, Undelayed) and each.learner is old:
            lineup[other] = Undelayed(new)
    return dataclasses.replace(experiment, learners=lineup)
