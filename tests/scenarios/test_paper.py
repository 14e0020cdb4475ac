"""The paper's four panels, against figures computed independently of simband."""

import numpy as np
import pytest
from simband.scenarios import paper


def test_the_synthetic_panels(no_data):
    panels = paper.scenario()
    bandit = panels["mab-synthetic"].run(300).summary()
    # The reference figures are for losses rescaled to [0, 1], and are good to about 1.
    for name, expected in {"EXP3": 92, "DEXP3": 137, "BOLD": 142, "CLW": 290}.items():
        row = bandit.loc[name][["regret", "ci_high"]] / 2
        assert abs(row.regret - expected) < 1.5 + 2 * (row.ci_high - row.regret)
    convex = panels["bco-synthetic"].run(1).summary().regret
    assert convex[:4].tolist() == pytest.approx([52.931, 52.933, 20.483, 20.484], abs=1e-3)
    losses = panels["bco-synthetic"].nature
    assert losses.comparator(2000).losses.sum() == pytest.approx(-2166.98, abs=0.01)
    assert (losses.loss_range[1], losses.lipschitz) == pytest.approx((9.09, 13.07), abs=0.01)


def test_all_four_panels_are_the_same_on_both_engines(real_data):
    panels = paper.scenario()
    for (name, panel), total in zip(panels.items(), [2569, 32119, 2569, 394], strict=True):
        plain, compiled = (panel.run(1, engine=engine) for engine in ("simpy", "compiled"))
        assert compiled.summary().total_delay.max() == total, name
        np.testing.assert_allclose(plain.runs(), compiled.runs(), rtol=1e-9)
    assert panels["mab-jester"].nature.comparator(24_983).name == "arm 49"  # joke 50
