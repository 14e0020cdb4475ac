"""BOLD: Joulani, Gyorgy and Szepesvari, Online Learning under Delayed Feedback (ICML 2013)."""

import heapq

import numpy as np

from simband.core.part import Floats, clone, compilable
from simband.core.problem import Problem
from simband.learners.base import Learner, arm_learner
from simband.learners.exp3 import EXP3
from simband.learners.levels import InnerLearner
from simband.learners.memos import Memos


@compilable
class BOLD(Learner):
    """A pool of undelayed learners, each of which waits for its own feedback (Algorithm 1).

    Args:
        base: Any learner of arms; ``EXP3()`` by default. It is tuned for T / M decisions,
            where M is one more than the most feedback ever in flight.

    Examples:
        >>> import simband as sb
        >>> coins = sb.nature.Bernoulli([1, 0])
        >>> sb.Experiment(coins, 2, {"it": BOLD()}, 2000).trace("it").action[-5:]
        array([1, 1, 1, 1, 1])
    """

    sees = "known delay"

    def __init__(self, base: Learner | None = None) -> None:
        self.base = arm_learner("BOLD", EXP3() if base is None else base)

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        share = problem.undelayed(lambda: -(-problem.horizon // (problem.max_outstanding + 1)))
        self.untrained = InnerLearner(self.base, share, rng)
        self.pool = [clone(self.untrained)]
        self.idle = [0]  # a heap; the lowest is taken, so the choice never depends on past actions
        self.acted_at = Memos()
        self.latest = 0
        self.t = 0

    def act(self) -> int:
        self.t += 1
        if len(self.idle) > 0:
            self.latest = heapq.heappop(self.idle)
        else:
            self.latest = len(self.pool)
            self.pool.append(clone(self.untrained))
        self.acted_at.put(self.t, self.latest)
        return self.pool[self.latest].act()

    def observe(self, arm: int, loss: float, origin: int) -> None:
        waiting = int(self.acted_at.pop(origin))
        self.pool[waiting].observe(arm, loss)
        heapq.heappush(self.idle, waiting)

    def policy(self) -> Floats:
        return self.pool[self.latest].policy()
