"""Each arm's success rate, from rows of which the young may yet succeed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

from simband.core.part import Floats, Integers, Mask
from simband.recommender.log.laws import DelayFit, rows_by_arm

#: The error of the pooled delay law is kept as this many independent parts.
PARTS = 64
#: A young row's outcome stands for those yet to come too, as if at least this share had come.
LEAST_MATURED = 0.25
#: The spreads of the arms' log odds that are weighed, and the median of their half-Cauchy prior.
SPREADS, USUAL_SPREAD = np.geomspace(0.002, 3, 30), 0.5
#: The share of arms that are expected to be unlike the rest, and the least spread of those.
ODD_SHARE, ODD_SPREAD = 0.02, 1.0


class Exposure(NamedTuple):
    """How far each arm's rows have had time to show an outcome. Errors are relative."""

    #: For each row, the chance that the outcome would have come by now.
    matured: Floats
    #: Raised for young rows, so that the log's last days count in full if the rates drift.
    weights: Floats
    #: Arms by parts: the errors that come from the pooled law.
    shared: Floats
    #: The variance that comes from each arm's own delays.
    private: Floats


def exposure(
    fit: DelayFit | None, ages: Floats | None, arm: Integers, arms: int, weights: Floats
) -> Exposure:
    found = Exposure(np.ones(len(arm)), weights.copy(), np.zeros((arms, PARTS)), np.zeros(arms))
    if fit is None or ages is None:
        return found
    within, size = fit.atoms_within(ages), len(fit.atoms)
    part_of = np.arange(size) * PARTS // size
    for index, rows in enumerate(rows_by_arm(arm, arms)):
        own = fit.own(index)
        curve = own if fit.differs[index] else fit.pooled
        found.matured[rows] = matured = curve.arrived[within[rows]]
        found.weights[rows] /= np.maximum(matured, LEAST_MATURED)
        by_age = np.bincount(within[rows], found.weights[rows], size + 1)
        exposed = (by_age * curve.arrived).cumsum()
        if exposed[-1] > 0:
            # An error in the hazard at one delay moves the rows that are younger than it.
            variances = (exposed[:-1] / exposed[-1]) ** 2 * curve.variances
            if curve is own:
                found.private[index] = variances.sum()
            else:
                found.shared[index] = np.bincount(part_of, variances, PARTS) ** 0.5
                # Its delays may differ from the pooled ones by too little to have been found.
                found.private[index] = (by_age @ own.arrived / exposed[-1] - 1) ** 2
    return found


@dataclass
class Rates:
    """Estimates of each arm's rate.

    Attributes:
        trials: The number of plain, settled trials that would tell as much, were the pooled delay
            law known.
        shared: As in `Exposure`.
    """

    arms: list[str]
    impressions: Integers
    conversions: Integers
    rate: Floats
    trials: Floats
    shared: Floats

    def table(self) -> pd.DataFrame:
        """The rates with 95% intervals: Clopper and Pearson's, on the effective trials."""
        trials = _fewer(self.trials, self.rate, (self.shared**2).sum(1))
        wins, losses = trials * self.rate, trials * (1 - self.rate)
        columns = {
            "arm": self.arms,
            "rate": self.rate,
            "rate_ci_low": np.where(wins > 0, stats.beta.ppf(0.025, wins, losses + 1), 0),
            "rate_ci_high": np.where(losses > 0, stats.beta.ppf(0.975, wins + 1, losses), 1),
            "impressions": self.impressions,
            "conversions": self.conversions,
        }
        return pd.DataFrame(columns)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """``count`` rows of true rates that could have given the log.

        Arms come from one population, whose mean and spread are uncertain too. So sparse arms are
        no further apart than the log gives reason to think, and well-measured ones stay put.
        """
        means, spreads, chances = self._populations
        chosen = rng.choice(len(chances), count, p=chances)
        mean, spread = means[chosen, None], spreads[chosen, None]
        usual, odd = self._evidence(mean, spread)
        is_odd = rng.random(usual.shape) < special.expit(odd - usual)
        a, b = _beta(mean, np.where(is_odd, np.maximum(spread, ODD_SPREAD), spread))
        rates = rng.beta(a + self.trials * self.rate, b + self.trials * (1 - self.rate))
        return np.minimum(rates * np.exp(rng.normal(size=(count, PARTS)) @ self.shared.T), 1)

    @cached_property
    def _populations(self) -> tuple[Floats, Floats, Floats]:
        """A grid of means and spreads, and the posterior chance of each point."""
        overall = (self.trials @ self.rate + 0.5) / (self.trials.sum() + 1)
        means, logs = [], []
        for spread in SPREADS:
            # The grid follows the mean, which a narrow population pins down closely.
            says = self.trials / (1 + self.trials * overall * (1 - overall) * spread**2)
            centre = (says @ self.rate + 0.5) / (says.sum() + 1)
            width = ((says.sum() + 1) * centre * (1 - centre)) ** -0.5
            mean = special.expit(special.logit(centre) + width * np.linspace(-6, 6, 49))
            mean = mean.clip(1e-12, 1 - 1e-12)
            prior = width * np.sqrt(mean * (1 - mean)) * spread / (1 + (spread / USUAL_SPREAD) ** 2)
            logs.append(np.log(prior) + np.logaddexp(*self._evidence(mean[:, None], spread)).sum(1))
            means.append(mean)
        return np.ravel(means), SPREADS.repeat(len(means[0])), special.softmax(np.ravel(logs))

    def _evidence(self, mean: Floats, spread: Any) -> tuple[Floats, Floats]:
        """The log chance of each arm's outcomes and of its being a usual arm, or an odd one."""

        def given(spread: Any) -> Any:
            a, b = _beta(mean, spread)
            wins, losses = self.trials * self.rate, self.trials * (1 - self.rate)
            return special.betaln(a + wins, b + losses) - special.betaln(a, b)

        odd = given(np.maximum(spread, ODD_SPREAD))
        return np.log(1 - ODD_SHARE) + given(spread), np.log(ODD_SHARE) + odd


def fit_rates(
    arms: list[str],
    arm: Integers,
    success: Mask,
    exposed: Exposure,
    failures: tuple[Mask, Exposure] | None = None,
) -> Rates:
    """Weighted successes over weighted exposure, which is self-normalised weighting.

    With ``failures``, a row that is neither is no trial: its outcome was lost, or is yet to come.
    """

    def total(values: Any) -> Any:
        return np.bincount(arm, values, len(arms))

    def ratio(above: Floats, below: Floats) -> Floats:
        return np.divide(above, below, out=np.zeros(len(arms)), where=below > 0)

    settled, weights, shared, private = exposed
    if failures:
        failure, other = failures
        # The two outcomes come at different speeds, and are made equally complete.
        scale = ratio(total(weights * settled), total(other.weights * other.matured))
        weights = np.where(success, weights, other.weights * scale[arm])
        settled = (success | failure).astype(float)
        shared, private = np.hypot(shared, other.shared), private + other.private
    size, wins = total(weights * settled), total(weights * success)
    rate = ratio(wins, np.maximum(size, wins))
    if failures:  # those errors are in the odds
        shared, private = shared * (1 - rate[:, None]), private * (1 - rate) ** 2
    # Kish's count is too high if the heavy rows succeed more, and the one from the residuals is
    # too high if no heavy row happened to succeed.
    kish = ratio(size**2, total(weights**2 * settled))
    residuals = total((weights * (success - rate[arm] * settled)) ** 2)
    seen = ratio(rate * (1 - rate) * size**2, residuals)
    trials = _fewer(np.where(seen > 0, np.minimum(kish, seen), kish), rate, private)
    return Rates(arms, total(None), total(success).astype(int), rate, trials, shared)


def _fewer(trials: Floats, rate: Floats, variance: Floats) -> Floats:
    """The trials that tell as much as these do with a further relative ``variance``."""
    odds = trials * rate / (trials * (1 - rate) + 1)
    return trials / (1 + trials * odds * variance)


def _beta(mean: Any, spread: Any) -> tuple[Floats, Floats]:
    """The beta law with this mean, whose log odds have about this standard deviation."""
    return 1 / (spread**2 * (1 - mean)), 1 / (spread**2 * mean)
