"""Textbook learners in plain numpy style, as a researcher would first write them."""

import math
from collections import deque

import numpy as np

import simband as sb


@sb.compilable
class UCB(sb.Learner):
    def start(self, problem, rng):
        self.counts, self.sums, self.t = np.zeros(problem.arms), np.zeros(problem.arms), 0

    def act(self):
        self.t += 1
        if np.any(self.counts == 0):
            return int(np.argmin(self.counts))
        return int(np.argmin(self.means - np.sqrt(2 * np.log(self.t) / self.counts)))

    @property
    def means(self):
        return self.sums / self.counts

    def observe(self, arm, loss):
        self.counts[arm] += 1
        self.sums[arm] += loss


@sb.compilable
class UCBV(UCB):
    def start(self, problem, rng):
        super().start(problem, rng)
        self.squares = np.zeros(problem.arms)

    def act(self):
        if self.counts.min() < 2:
            return super().act()
        self.t += 1
        variance = np.maximum(self.squares / self.counts - self.means**2, 0)
        bonus = np.sqrt(2 * variance * math.log(self.t) / self.counts)
        return np.argmin(self.means - bonus - 3 * math.log(self.t) / self.counts)

    def observe(self, arm, loss):
        super().observe(arm, loss)
        self.squares[arm] += loss**2


@sb.compilable
class BetaThompson(sb.Learner):
    def start(self, problem, rng):
        self.rng, self.alpha, self.beta = rng, np.ones(problem.arms), np.ones(problem.arms)

    def act(self):
        return self.rng.beta(self.alpha, self.beta).argmax()

    def observe(self, arm, loss):
        won = float(self.rng.random() < 1 - loss)
        self.alpha[arm] += won
        self.beta[arm] += 1 - won


@sb.compilable
class NormalGammaThompson(UCB):
    def start(self, problem, rng):
        super().start(problem, rng)
        self.rng = rng

    def act(self):
        precision = self.rng.gamma(1 + self.counts / 2, 1 / (0.1 + self.counts / 8))
        deviation = 1 / np.sqrt(precision * (self.counts + 1))
        return int(np.argmin(self.rng.normal(loc=self.sums / (self.counts + 1), scale=deviation)))


@sb.compilable
class EpsilonGreedy(sb.Learner):
    def __init__(self, epsilon=0.1):
        self.epsilon = epsilon

    def start(self, problem, rng):
        self.rng, self.K, self.total = rng, problem.arms, 0
        self.counts, self.values = [0] * self.K, [0] * self.K

    def act(self):
        if self.rng.random() < self.epsilon:
            return self.rng.integers(self.K)
        best = min(self.values)
        return self.rng.choice([k for k in range(self.K) if self.values[k] == best])

    def observe(self, arm, loss):
        self.total += loss
        self.counts[arm] += 1
        self.values[arm] += (loss - self.values[arm]) / self.counts[arm]


@sb.compilable
class Exp3(sb.Learner):
    sees = "known delay"

    def start(self, problem, rng):
        self.problem, self.rng, self.t = problem, rng, 0
        self.w, self.pending = np.full(problem.arms, 1), {}

    def act(self):
        self.t += 1
        p = self.policy()
        arm = self.rng.choice(self.problem.arms, p=p)
        self.pending[self.t] = p[arm]
        return arm

    def policy(self):
        return self.w / self.w.sum()

    def observe(self, arm, loss, origin):
        K = self.problem.arms
        estimate = np.zeros(K)
        estimate[arm] = loss / self.pending.pop(origin)
        self.w = self.policy() * np.exp(
            -math.sqrt(np.log(K) / (K * self.problem.horizon)) * estimate
        )


@sb.compilable
class Exp3IX(sb.Learner):
    sees = "known delay"

    def start(self, problem, rng):
        self.rng, self.L, self.t, self.history = rng, np.zeros(problem.arms), 0, {}

    def act(self):
        self.t += 1
        eta = (np.log(len(self.L)) / (len(self.L) * self.t)) ** 0.5
        weights = np.exp(-eta * (self.L - np.min(self.L)))
        self.p = weights / np.sum(weights)
        self.history[self.t] = (self.p.copy(), eta / 2)
        return int(self.rng.choice(np.arange(len(self.L)), p=self.p))

    def observe(self, arm, loss, origin):
        p, gamma = self.history[origin]
        del self.history[origin]
        self.L[arm] += loss / (p[arm] + gamma)


@sb.compilable
class SlidingWindowUCB(UCB):
    def start(self, problem, rng):
        super().start(problem, rng)
        self.window = deque()

    def observe(self, arm, loss):
        self.window.append((arm, loss))
        super().observe(arm, loss)
        while len(self.window) > 50:
            old_arm, old_loss = self.window.popleft()
            self.counts[old_arm] -= 1
            self.sums[old_arm] -= old_loss


@sb.compilable
class RecentMeans(sb.Learner):
    def start(self, problem, rng):
        self.rng, self.recent = rng, [deque(maxlen=30) for _ in range(problem.arms)]

    def act(self):
        if self.rng.uniform() < 0.1:
            return self.rng.integers(0, len(self.recent))
        return np.argmin([np.mean(each) if each else 0.0 for each in self.recent])

    def observe(self, arm, loss):
        self.recent[arm].append(loss)


@sb.compilable
class KLUCB(UCB):
    @staticmethod
    def kl(p, q):
        p, q = np.clip(p, 1e-9, 1 - 1e-9), np.clip(q, 1e-9, 1 - 1e-9)
        return p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))

    def act(self):
        self.t += 1
        if (self.counts == 0).any():
            return self.t % len(self.counts)
        rewards = 1 - self.means
        low, high = rewards.copy(), np.ones_like(rewards)
        for _ in range(8):
            middle = (low + high) / 2
            fits = self.counts * self.kl(rewards, middle) <= np.log(self.t)
            low, high = np.where(fits, middle, low), np.where(fits, high, middle)
        return int(low.argmax())


@sb.compilable
class Elimination(UCB):
    def start(self, problem, rng):
        super().start(problem, rng)
        self.active, self.phase, self.leader = list(range(problem.arms)), 1, None

    def act(self):
        self.t += 1
        if self.t >= 2**self.phase and self.counts[np.array(self.active)].min() > 0:
            self.phase += 1
            means = self.sums / np.maximum(self.counts, 1)
            radius = np.sqrt(np.log(self.t) / np.maximum(self.counts, 1))
            self.leader = np.argsort(means)[0]
            bar = means[self.leader] + radius[self.leader]
            self.active = [k for k in self.active if means[k] - radius[k] <= bar]
        return self.active[self.t % len(self.active)]


@sb.compilable
class BatchedGradient(sb.Learner):
    def start(self, problem, rng):
        self.rng, self.H, self.batch, self.baseline = rng, np.zeros(problem.arms), [], 0

    def policy(self):
        e = np.exp(self.H - self.H.max())
        return e / e.sum()

    def act(self):
        return self.rng.choice(len(self.H), p=self.policy())

    def observe(self, arm, loss):
        self.batch.append((arm, 1 - loss))
        if len(self.batch) == 8:
            p = self.policy()
            for played, reward in self.batch:
                self.baseline += 0.05 * (reward - self.baseline)
                self.H += 0.1 * (reward - self.baseline) * (np.eye(len(p))[played] - p)
            self.batch = []


@sb.compilable
class LinUCB(sb.Learner):
    sees, uses_context = "known delay", True

    def start(self, problem, rng):
        d = problem.context_size
        self.A = np.array([np.eye(d) for _ in range(problem.arms)])
        self.b, self.contexts, self.t = np.zeros((problem.arms, d)), {}, 0

    def act(self, x):
        self.t += 1
        self.contexts[self.t] = x
        scores = []
        for A, b in zip(self.A, self.b):  # noqa: B905
            inverse = np.linalg.inv(A)
            scores.append(x @ inverse @ b + np.sqrt(x @ inverse @ x))
        return int(np.argmax(scores))

    def observe(self, arm, loss, origin):
        x = self.contexts.pop(origin)
        self.A[arm] += np.outer(x, x)
        self.b[arm] += (1 - loss) * x


@sb.compilable
class OnePointDescent(sb.Learner):
    chooses, sees = "points", "known delay"

    def start(self, problem, rng):
        self.rng, self.x, self.directions, self.t = rng, np.zeros(problem.domain.dim), {}, 0

    def act(self):
        self.t += 1
        u = self.rng.normal(size=len(self.x))
        self.directions[self.t] = u = u / np.linalg.norm(u)
        return self.x + 0.2 * u

    def observe(self, values, origin):
        self.x -= self.t**-0.75 * values[0] * self.directions.pop(origin)
        self.x *= min(1, 0.8 / max(np.linalg.norm(self.x), 1e-9))


LEARNERS = [each for each in list(globals().values()) if getattr(each, "_compilable", None)]
