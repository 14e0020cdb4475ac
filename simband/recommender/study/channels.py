"""A log's delays as a channel."""

from collections.abc import Sequence

import numpy as np

from simband.channels import ByLoss, Channel, PerArm, Periodic, Resampled
from simband.core.part import Floats
from simband.recommender.log.delay_log import DelayLog
from simband.recommender.log.laws import DelayLaw


def logged_delays(
    log: DelayLog, arms: Sequence[int], factor: float = 1.0, replay: bool = False
) -> Channel:
    """The delays times ``factor``: for these arms of the log, or pooled if there are none."""

    def drawn(law: DelayLaw) -> Channel:
        return Resampled(factor * law.seconds, "s", law.chances)

    def replayed(seconds: Floats) -> Channel:
        if log.conversions:  # an arm with no conversion in the log borrows the others' delays
            seconds = seconds[np.isfinite(seconds)] if np.isfinite(seconds).any() else log.observed
        return Periodic(factor * seconds, "s")

    if replay:
        rules = [replayed(log.seconds[log.arm == arm]) for arm in arms]
        return PerArm(rules) if rules else replayed(log.seconds)
    channel = pooled = drawn(log.law)
    if has_own_delays(log, arms):
        laws = [log.laws[arm] for arm in arms]
        channel = PerArm([pooled if law is log.law else drawn(law) for law in laws])
    return ByLoss([channel, drawn(log.failure_law)]) if log.failure_law else channel


def has_own_delays(log: DelayLog, arms: Sequence[int]) -> bool:
    return any(log.laws[arm] is not log.law for arm in arms)
