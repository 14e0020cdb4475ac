"""Logs of impressions whose truth is known. Times are in days."""

import numpy as np
import pandas as pd

import simband as sb

DAY, SPAN = 86_400, 30


def slow(rng, count):
    """Half within hours, and a tail that runs to 25 days."""
    return np.where(rng.random(count) < 0.5, rng.exponential(0.05, count), 25 * rng.random(count))


def impressions(rng, sent, arm, chance, delays=None):
    """The log as it stands after SPAN days."""
    came = sent + (slow(rng, len(sent)) if delays is None else delays)
    came[(rng.random(len(sent)) >= chance) | (came > SPAN)] = np.nan
    return pd.DataFrame({"sent_d": sent, "arm": arm, "received_d": came})


def even(rng, rates, count=20_000):
    arm = rng.integers(len(rates), size=count)
    return impressions(rng, rng.uniform(0, SPAN, count), arm, np.array(rates)[arm])


def read(folder, frame, **options):
    frame.to_parquet(folder / "log.parquet")
    named = {name: name for name in ("reward", "propensity") if name in frame}
    return sb.read_delays(folder / "log.parquet", **named | options)


def rare(rng):
    rates = [0.0001, 0.0005, 0.002, 0.004]
    return even(rng, rates), rates


def common(rng):
    rates = [0.2, 0.45, 0.9]
    return even(rng, rates, 3000), rates


def young_arm(rng):
    sent, rates = rng.uniform(0, SPAN, 30_000), np.array([0.01, 0.2])
    arm = (sent > 28).astype(int)
    return impressions(rng, sent, arm, rates[arm]), rates


def shifting_bandit(rng):
    sent, rates = SPAN * rng.random(20_000) ** 0.5, np.array([0.02, 0.1])
    arm = (rng.random(len(sent)) < (sent / SPAN) ** 3).astype(int)
    return impressions(rng, sent, arm, rates[arm]), rates


def trickle_then_launch(rng):
    sent = np.append(rng.uniform(0, 25, 600), rng.uniform(25, SPAN, 30_000))
    arm, rates = rng.integers(2, size=len(sent)), np.array([0.03, 0.04])
    return impressions(rng, sent, arm, rates[arm]), rates


def own_delays(rng, scales=(0.02, 1, 1), count=15_000):
    arm, rates = rng.integers(3, size=count), np.array([0.05, 0.06, 0.01])
    delays = slow(rng, count) * np.array(scales)[arm]
    return impressions(rng, rng.uniform(0, SPAN, count), arm, rates[arm], delays), rates


def slightly_own_delays(rng):
    return own_delays(rng, (0.5, 1, 0.1), 9000)


def confounded_by_context(rng):
    keen = rng.random(20_000) < 0.3
    chance = np.where(keen, 0.95, 0.2)
    arm = (rng.random(len(keen)) < chance).astype(int)
    frame = impressions(rng, rng.uniform(0, SPAN, len(arm)), arm, np.where(keen, 0.1, 0.01))
    return frame.assign(propensity=np.where(arm, chance, 1 - chance)), [0.037, 0.037]


def confounded_by_time(rng):
    sent = rng.uniform(0, SPAN, 20_000)
    chance = 0.05 + 0.9 * sent / SPAN
    arm = (rng.random(len(sent)) < chance).astype(int)
    frame = impressions(rng, sent, arm, 0.01 + 0.1 * sent / SPAN)
    return frame.assign(propensity=np.where(arm, chance, 1 - chance)), [0.06, 0.06]


def reported_failures(rng):
    """Failures come ten times as fast as successes, and a tenth of all feedback is lost."""
    arm, rates = rng.integers(2, size=4000), np.array([0.2, 0.5])
    won = rng.random(len(arm)) < rates[arm]
    delays = slow(rng, len(arm)) * np.where(won, 1, 0.1)
    frame = impressions(rng, rng.uniform(0, SPAN, len(arm)), arm, 0.9, delays)
    return frame.assign(reward=np.where(frame.received_d.isna(), np.nan, won)), rates


WORLDS = [
    rare,
    common,
    young_arm,
    shifting_bandit,
    trickle_then_launch,
    own_delays,
    slightly_own_delays,
    confounded_by_context,
    confounded_by_time,
    reported_failures,
]
