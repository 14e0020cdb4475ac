"""How far from its point a learner should probe, found as it plays."""

import math

from simband.core.part import Floats, compilable
from simband.core.vectors import dot

#: The first length, as a share of the radius of the largest ball in the domain.
FIRST_LENGTH = 0.0005
#: Each trial takes this many values, and the next is this many times as long.
TRIAL, GROWTH = 100, 2.5
#: The ratio of a probe to the step's reach, at least, and of that reach to the length found.
SHARE = 0.4
#: A short probe's first and greatest length, as shares of that radius, and its share of the reach.
FIRST_SHORT, LONGEST_SHORT, SHORT_SHARE = 1e-6, 1e-2, 1e-4
#: A difference is clear from this many units in the last place, and a probe aims at that many.
CLEAR, AMPLE = 8, 256


@compilable
class ShortProbe:
    """The probe between values of one slot: short beside the reach, and long beside rounding."""

    def __init__(self, inner_radius: float) -> None:
        self.radius, self.length = inner_radius, FIRST_SHORT * inner_radius
        self.steepest = self.changed_at = 0.0  # of the clear slopes, and in steps

    def review(self, values: Floats, x: Floats, reach: float, steps: float) -> None:
        rise, rounding = 0.0, 2.0**-23
        for value in values:
            rise = max(rise, abs(value - values[0]))
            if math.frexp(value)[0] * 2**24 % 1 != 0:  # it was not computed in single precision
                rounding = 2.0**-52
        grain = rounding * abs(values[0])
        if rise > CLEAR * grain:
            self.steepest = max(self.steepest, rise / self.length)
        wanted = max(SHORT_SHARE * min(reach, self.radius), AMPLE * rounding * math.sqrt(dot(x, x)))
        if self.steepest > 0:
            wanted = max(wanted, AMPLE * grain / self.steepest)
        elif grain > 0:  # so far, rounding has hidden every slope
            wanted = max(wanted, 2 * self.length)
        if wanted > self.length:
            self.length = min(max(wanted, 2 * self.length), LONGEST_SHORT * self.radius)
        elif 16 * wanted < self.length and steps >= 2 * self.changed_at:
            # Slowly, since values that are still on their way will be divided by the new length.
            self.length, self.changed_at = self.length / 2, steps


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
