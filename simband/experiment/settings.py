"""A learner with other settings, and the attributes that were set on it after it was made."""

import inspect
from collections.abc import Mapping

from simband.core import validation
from simband.core.fingerprints import Walk
from simband.core.part import is_built_in
from simband.learners import Learner


def remade(learner: Learner, settings: Mapping[str, object]) -> Learner:
    """A learner as this one is, but for these settings of its constructor."""
    for name in settings:
        validation.one_of(f"a setting of {type(learner).__name__}", name, _parameters(learner))
    if is_built_in(learner):
        return _made(learner, {**_set_on_built_in(learner), **settings})
    original, new = _made(learner, {}), _made(learner, settings)
    followed = _differences(new, original)
    for name, value in _differences(learner, original).items():
        if name in followed and name not in settings:
            raise ValueError(
                f"{type(learner).__name__}.{name} was set after it was made, but also follows "
                f"from {', '.join(settings)}; give it to the constructor"
            )
        if name not in settings:
            vars(new)[name] = value
    return new


def as_set(learner: Learner) -> Learner:
    """Make ``dexp3.eta = 0.5`` mean ``DEXP3(eta=0.5)``; ``start`` would overwrite it."""
    is_plain = isinstance(learner, Learner) and is_built_in(learner)
    return _made(learner, later) if is_plain and (later := _set_on_built_in(learner)) else learner


def _set_on_built_in(learner: Learner) -> dict[str, object]:
    later, parameters = _differences(learner, _made(learner, {})), _parameters(learner)
    has_been_started = len(later.keys() - parameters) > 1  # its attributes are then its state
    return {} if has_been_started else {name: later[name] for name in later.keys() & parameters}


def _parameters(learner: Learner) -> list[str]:
    constructor = type(learner).__init__
    return (
        []
        if constructor is object.__init__
        else list(inspect.signature(constructor).parameters)[1:]
    )


def _made(learner: Learner, settings: Mapping[str, object]) -> Learner:
    arguments, named = learner._made_with
    given = dict(zip(_parameters(learner), arguments, strict=False)) | named
    return type(learner)(**given | dict(settings))


def _differences(learner: Learner, other: Learner) -> dict[str, object]:
    """The attributes that the other lacks, or has another value for."""

    def digest(value: object) -> str:
        return Walk(is_strict=False).digest(value)

    theirs = vars(other)
    return {
        name: value
        for name, value in vars(learner).items()
        if name != "_made_with"
        if name not in theirs
        or (value is not theirs[name] and digest(value) != digest(theirs[name]))
    }
