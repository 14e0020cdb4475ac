"""Start and drive any learner as a service would."""

import zipfile
from pathlib import Path

import numpy as np

import simband as sb
from tests.helpers import built_in_learners

ARMS, CONTEXT = 4, np.array([1.0, 0.5])
PICKLES = zipfile.Path(Path(__file__).parents[1] / "released" / "format-1" / "learners.zip")
DIAMOND = [("s", "t"), ("s", "a"), ("a", "t"), ("a", "b"), ("b", "t")]


def names(*kinds, having="act"):
    """The built-in learners that choose these kinds of action."""
    found = [each for each in built_in_learners() if each.chooses in kinds or not kinds]
    return [type(each).__name__ for each in found if hasattr(each, having)]


def made(name):
    return next(each for each in built_in_learners() if type(each).__name__ == name)


def begun(learner, horizon=1000, seed=0, domain=None, **more):
    learner = made(learner) if isinstance(learner, str) else learner
    domains = {"points": sb.Ball(3), "paths": sb.Routes(DIAMOND, "s", "t")}
    domain = domain or domains.get(learner.chooses)
    facts = {"total_delay": 2 * horizon, "max_delay": 2, "max_outstanding": 2, "delays": [2]}
    facts |= {"loss_range": (0, 1), "lipschitz": 1.0, "context_size": len(CONTEXT)}
    problem = sb.Problem(None if domain else ARMS, domain, horizon=horizon, **facts | more)
    learner.start(problem, np.random.default_rng(seed))
    return learner


def ask(learner, available=None):
    context = [CONTEXT] if learner.uses_context else []
    return learner.act(*context) if available is None else learner.act_among(available, *context)


def report(learner, action, loss, origin):
    """The arguments of its ``observe``."""
    if np.ndim(action) == 0:
        told = [loss] if learner.sees == "anonymous" else [action, loss]
    elif learner.sees == "full" or learner.chooses == "paths":
        told = [loss * np.linspace(0.2, 1, len(action))]
    else:
        told = [loss * np.linspace(1, 0.999, 1 + len(learner.probes()))]
    return told + ([origin] if learner.sees in ("known delay", "full") else [])


def serve(learner, slots, waiting, mask=lambda t: None, means=(0.8, 0.5, 0.1, 0.9)):
    """Its actions, with feedback two slots late."""
    actions, chances = [], np.random.default_rng(slots.start).random(len(slots))
    for t, chance in zip(slots, chances, strict=True):
        actions.append(action := np.array(ask(learner, mask(t))).tolist())
        loss = float(chance < means[action]) if np.ndim(action) == 0 else chance
        waiting.append(report(learner, action, loss, t))
        if len(waiting) > 2:
            learner.observe(*waiting.pop(0))
    return actions
