"""Turn what the parts measured in each run into named columns."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from simband.core.part import Floats
from simband.engine.ledger import Totals

REPORTED_COUNTS = ("total_delay", "delivered", "pending", "lost")
_RESERVED = {*REPORTED_COUNTS, "regret", "regret_kind", "mean_loss", "ci_low", "ci_high"}
_RESERVED |= {"experiment", "learner", "run", "runs", "sees", "told", "engine"}


def own_measures(played: list[Totals], taken: Collection[str]) -> list[dict[str, Floats]]:
    """For each learner, an array by name with a row for each run; NaN where a run lacks it.

    A name that two parts use, or that the summary has anyway, gets its owner's in front.
    """
    examples = [{key: run[key] for run in each.measures for key in run} for each in played]
    names = {key: key.partition(":")[2] for each in examples for key in each}
    uses = Counter(names.values())
    for key, name in names.items():
        if uses[name] > 1 or name in {*_RESERVED, *taken} or name.endswith(("_ci_low", "_ci_high")):
            names[key] = key.replace(":", "_", 1)
            while names[key] in uses or list(names.values()).count(names[key]) > 1:
                names[key] += "_"
    return [
        {names[key]: _column(totals, key, example[key]) for key in example}
        for totals, example in zip(played, examples, strict=True)
    ]


def _column(totals: Totals, key: str, example: object) -> Floats:
    try:
        missing = np.nan * np.array(example)
        return np.array([run.get(key, missing) for run in totals.measures])
    except (TypeError, ValueError):
        owner, _, name = key.partition(":")
        raise ValueError(
            f"the {owner}'s measure {name!r} must be a number, or numbers of one shape in every run"
        ) from None
