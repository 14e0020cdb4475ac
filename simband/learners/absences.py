"""Keeps an arm from gaining by being unavailable."""

import numpy as np

from simband.core.part import Mask, compilable


@compilable
class Absences:
    """Charges an arm, for each slot that it missed, its mean estimated loss over the others.

    This is sound where the masks tell nothing of the losses.

    Attributes:
        estimated: For each arm, the sum of its importance-weighted losses.
        charge: For the latest slot alone.
        revised_charge: That, and the correction of all earlier charges to today's mean, so that a
            long absence does not fix an early error.
    """

    def __init__(self, arms: int, since: int = 0) -> None:
        self.since, self.latest, self.total_missed = since, -1, 0
        self.estimated, self.missed, self.charged = np.zeros(arms), np.zeros(arms), np.zeros(arms)
        self.charge, self.revised_charge = np.zeros(arms), np.zeros(arms)

    def note(self, available: Mask, t: int) -> None:
        self.latest, slots, total = t, t - self.since, 0.0
        for arm in range(len(available)):
            total += self.estimated[arm]
            if not available[arm]:
                self.missed[arm] += 1
                self.total_missed += 1
        # All arms' mean counts as one more slot, so an arm that was never there has a mean too.
        pooled = total / (slots * len(available) - self.total_missed)
        for arm in range(len(available)):
            mean = (self.estimated[arm] + pooled) / (slots - self.missed[arm] + 1)
            self.charge[arm] = 0.0 if available[arm] else mean
            self.revised_charge[arm] = self.missed[arm] * mean - self.charged[arm]
            self.charged[arm] = self.missed[arm] * mean
