"""QPM-D: Joulani, Gyorgy and Szepesvari, Online Learning under Delayed Feedback (ICML 2013)."""

import numpy as np

from simband.core.part import compilable
from simband.core.problem import Problem
from simband.learners.base import Learner, arm_learner
from simband.learners.levels import InnerLearner
from simband.learners.memos import Memos
from simband.learners.stochastic import UCB1

#: All arms' queues share one `Memos`. Their keys start this far apart, more than any horizon.
STRETCH = 2**31 - 1


@compilable
class QPMD(Learner):
    """Queues each arm's losses, and feeds them to an undelayed learner as it asks (Algorithm 2).

    Args:
        base: Any learner of arms; ``UCB1()`` by default.
    """

    def __init__(self, base: Learner | None = None) -> None:
        self.base = arm_learner("QPM-D", UCB1() if base is None else base)

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        self.inner = InnerLearner(self.base, problem.undelayed(lambda: problem.horizon), rng)
        self.queued = Memos()
        self.head = 1 + STRETCH * np.arange(problem.arms)
        self.tail = self.head.copy()
        self.request = -1

    def act(self) -> int:
        if self.request < 0:
            self.request = self.inner.act()
        while self.head[self.request] < self.tail[self.request]:
            self.inner.observe(self.request, self.queued.pop(int(self.head[self.request])))
            self.head[self.request] += 1
            self.request = self.inner.act()
        return self.request

    def observe(self, arm: int, loss: float) -> None:
        self.queued.put(int(self.tail[arm]), loss)
        self.tail[arm] += 1
