"""How far a learner that sees one value a slot should stray from its point, found as it plays."""

import math

from simband.core.part import compilable

#: The first length, as a share of the radius of the largest ball in the domain.
FIRST_LENGTH = 0.0005
#: Each trial takes this many values, and the next is this many times as long.
TRIAL, GROWTH = 100, 2.5
#: The ratio of a probe to the step's reach, at least, and of that reach to the length found.
SHARE = 0.4


@compilable
class ProbeLength:
    """Lengthen the probes until they cost something, and then shorten them as steps^(-1/4).

    Probes that are too short drown in the noise, and probes as wide as a roomy domain cost more
    than standing still. A trial costs something if its losses are higher than those of the trial
    before, and vary twice as much.
    """

    def __init__(self, inner_radius: float) -> None:
        self.found, self.longest = FIRST_LENGTH * inner_radius, inner_radius / 2
        self.is_searching = True
        self.fading = 1.0
        self.first_origin = self.count = 0
        self.mean = self.variance = 0.0
        self.mean_before, self.variance_before = math.inf, 0.0

    def length(self, reach: float) -> float:
        return self.fading * min(self.longest, max(self.found, SHARE * reach))

    def least_reach(self) -> float:
        """With a shorter reach, the point would hardly move within its own probes."""
        return SHARE * self.fading * self.found

    def note(self, value: float, origin: int, t: int) -> None:
        if not self.is_searching:
            self.count += 1
            self.fading = 1 / math.sqrt(math.sqrt(1 + self.count / (2 * TRIAL)))
        elif origin >= self.first_origin:
            self.count += 1
            surprise = value - self.mean
            self.mean += surprise / self.count
            self.variance += (surprise * (value - self.mean) - self.variance) / self.count
            if self.count == TRIAL:
                self._end_trial(t)

    def _end_trial(self, t: int) -> None:
        # A few huge losses must not hide a rise by inflating its standard error.
        variances = self.variance_before + min(self.variance, GROWTH**2 * self.variance_before)
        has_risen = self.mean - self.mean_before > math.sqrt(variances / TRIAL)
        is_costly = has_risen and self.variance > 2 * self.variance_before
        self.is_searching = not is_costly and self.found < self.longest
        self.found = self.found / GROWTH if is_costly else min(self.found * GROWTH, self.longest)
        self.mean_before, self.variance_before = self.mean, self.variance
        self.mean = self.variance = 0.0
        self.first_origin, self.count = t + 1, 0
