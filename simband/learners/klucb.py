"""KL-UCB: Garivier and Cappe, The KL-UCB Algorithm for Bounded Stochastic Bandits and Beyond
(COLT 2011), on the feedback that has arrived so far."""

import math

import numpy as np

from simband.core.part import Mask, compilable
from simband.core.problem import Problem
from simband.learners.choosing import is_offered
from simband.learners.stochastic import Averaging

#: A mean loss below this counts as 0, whose logarithm is -inf.
TINY = 1e-100


def entropy(p: float) -> float:
    return -p * math.log(p) - (1 - p) * math.log1p(-p) if 0 < p < 1 else 0.0


def log_lower_bound(p: float, its_entropy: float, radius: float) -> float:
    """ln q, for the least q with kl(p, q) <= radius.

    kl is convex in ln q, so Newton's method converges from any q below p.
    """
    if p < TINY:
        return -math.inf
    log_p = math.log(p)
    if p >= 1 or radius == 0:
        return log_p - radius
    log_q = log_p - math.sqrt(2 * radius * (1 - p) / p)
    for _ in range(50):
        q = math.exp(log_q)
        excess = -its_entropy - p * log_q - (1 - p) * math.log1p(-q) - radius
        step = excess * (1 - q) / (p - q)
        log_q += step
        if abs(step) < 1e-5 * (log_p - log_q):  # what is left is about the square of this
            break
    return log_q


@compilable
class KLUCB(Averaging):
    """Plays the arm with the least q such that n kl(mean loss, q) <= ln t; if tied, in turn.

    That equation is solved for the last arm played. Another arm needs solving only if that q
    lies within its own interval, which takes a few multiplications to see.
    """

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        super().start(problem, rng)
        self.entropy = np.zeros(problem.arms)
        self.last = 0

    def _choose(self, available: Mask | None) -> int:
        self.t += 1
        chosen = self._try_unheard(available)
        if chosen < 0:
            chosen = self.last = self._most_hopeful(available, math.log(self.t))
            self.plays[chosen] += 1
        return chosen

    def _most_hopeful(self, available: Mask | None, level: float) -> int:
        n, mean, chosen = self.n, self.mean, self.last
        while not is_offered(available, chosen):
            chosen = (chosen + 1) % len(n)
        least = log_lower_bound(mean[chosen], self.entropy[chosen], level / n[chosen])
        q, log_rest = math.exp(least), math.log(max(-math.expm1(least), TINY))
        for arm in range(len(n)):
            p, index = mean[arm], least
            if arm == chosen or not is_offered(available, arm):
                continue
            if p != mean[chosen] or n[arm] != n[chosen]:
                if p > q and n[arm] * (-self.entropy[arm] - p * least - (1 - p) * log_rest) > level:
                    continue
                index = log_lower_bound(p, self.entropy[arm], level / n[arm])
            if index < least:
                chosen, least = arm, index
                q, log_rest = math.exp(least), math.log(max(-math.expm1(least), TINY))
            elif index == least and self.plays[arm] < self.plays[chosen]:
                chosen = arm
        return chosen

    def observe(self, arm: int, loss: float) -> None:
        self._average(arm, loss)
        self.entropy[arm] = entropy(self.mean[arm])
