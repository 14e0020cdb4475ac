"""What is estimated from a log, against known truths and other libraries."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import simband as sb
from simband.recommender.log.text import as_text
from tests.recommender import known_logs
from tests.recommender.known_logs import DAY, SPAN, even, impressions


@pytest.fixture
def read(tmp_path):
    return partial(known_logs.read, tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def share_within(law, days):
    return law.chances[law.seconds <= days * DAY].sum()


@pytest.mark.parametrize("kind", ["impressions", "conversions only", "feedback"])
def test_delays_allow_for_what_had_not_come(read, rng, kind):
    frame = even(rng, [0.9 if kind == "feedback" else 0.3], 60_000)
    conversions = kind != "feedback"
    log = read(frame.dropna() if "only" in kind else frame, conversions=conversions)
    assert np.quantile(log.observed, 0.9) < 16 * DAY
    assert log.facts()["p90_s"] == pytest.approx(20 * DAY, rel=0.03)
    assert log.law.lost == pytest.approx(0 if conversions else 0.1, abs=0.01)
    total = sum(count for _, count in log.histogram())
    assert total == pytest.approx(60_000 * (0.3 if conversions else 0.9), rel=0.03)
    assert len(log.law.seconds) <= 10_001 and (log.traffic is None) == ("only" in kind)


def test_feedback_agrees_with_scipys_kaplan_meier(read, rng):
    frame = impressions(rng, rng.uniform(0, SPAN, 500), 0, 0.8, rng.exponential(2, 500))
    law = read(frame, until=SPAN).law
    waited = (frame.received_d.fillna(SPAN) - frame.sent_d).to_numpy()
    theirs = stats.ecdf(stats.CensoredData.right_censored(waited, frame.received_d.isna())).cdf
    days = [0.1, 1, 3, 10]
    assert [share_within(law, day) for day in days] == pytest.approx(theirs.evaluate(days))


def test_conversions_by_hand(read):
    # Two rows could show a delay of 3, and one did. Of the three within 2, one took 2.
    frame = pd.DataFrame({"sent_d": [0, 0, 2, 2], "received_d": [3, 1, 3, 4]})
    assert read(frame).law.chances == pytest.approx([1 / 3, 1 / 6, 1 / 2])


def test_criteo_on_a_log_of_a_month(read, rng, real_data):
    delays = sb.read_delays(real_data / "criteo_conversion_delays.csv", skip_bad_rows=True).observed
    sent = rng.uniform(0, SPAN, 400_000)
    log = read(impressions(rng, sent, 0, 0.2, rng.choice(delays, len(sent)) / DAY))
    assert np.quantile(log.observed, 0.9) / DAY == pytest.approx(6.6, abs=0.3)
    assert log.law.quantile(0.9) / DAY == pytest.approx(12.9, abs=0.5)


def test_one_delay_at_the_logs_edge_does_not_take_over(read, rng):
    frame = impressions(rng, rng.uniform(0.1, SPAN, 900), 0, 1, rng.exponential(0.1, 900)).dropna()
    frame.loc[-1] = 0, 0, 29.99
    assert share_within(read(frame).law, 29) > 0.96


@pytest.mark.parametrize(("mean", "is_rising"), [(1, False), (20, True)])
def test_a_law_that_outlasts_the_log_is_reported(read, rng, mean, is_rising):
    frame = impressions(rng, rng.uniform(0, SPAN, 9000), 0, 0.3, rng.exponential(mean, 9000))
    assert ("still coming" in read(frame).account()) == is_rising


def test_conversions_followed_after_the_last_impression_are_complete(read, rng):
    log = read(impressions(rng, rng.uniform(0, 4, 20_000), 0, 0.3))
    assert log.law.quantile(0.9) == pytest.approx(np.quantile(log.observed, 0.9), rel=0.002)
    assert log.traffic.per_second == pytest.approx(5000 / DAY, rel=0.01)


@pytest.mark.parametrize("stray", [(5, 0, 400), (400, 0, np.nan), (-9000, 0, np.nan)])
def test_a_stray_time_changes_little(read, rng, stray):
    frame = even(rng, [0.1, 0.2])
    clean = read(frame)
    frame.loc[-1] = stray
    log = read(frame.astype({"arm": int}))
    assert log.rates.rate == pytest.approx(clean.rates.rate, rel=0.005)
    assert log.traffic.per_second == pytest.approx(clean.traffic.per_second, rel=0.001)


def test_only_arms_that_differ_get_their_own_law(read, rng):
    delays = {"a": rng.exponential(1, 5000), "b": rng.exponential(1, 50)}
    delays |= {"slow": rng.exponential(3, 150), "few": 100 + np.arange(5.0)}
    frame = pd.concat([pd.DataFrame({"arm": a, "delay_s": d}) for a, d in delays.items()])
    log = read(frame)
    _, alike, slow, few = log.laws
    assert alike is log.law and few.quantile(0.5) < 5
    assert slow.seconds.tolist() == sorted(delays["slow"])
    assert slow.chances == pytest.approx(1 / 150)


def test_arms_of_different_ages_share_a_law(read, rng):
    log = read(known_logs.young_arm(rng)[0])
    assert all(law is log.law for law in log.laws)


def test_failures_have_their_own_law(read, rng):
    log = read(known_logs.reported_failures(rng)[0])
    assert not log.conversions and all(law is log.law for law in log.laws)
    assert log.law.lost == log.failure_law.lost == pytest.approx(0.1, abs=0.03)
    assert log.law.quantile(0.75) / DAY == pytest.approx(12.5, abs=2.5)
    assert log.failure_law.quantile(0.75) / DAY == pytest.approx(1.25, abs=0.15)


def test_rewards_that_are_known_early_are_not_corrected(read, rng):
    won = rng.random(9000) < 0.3
    frame = impressions(rng, rng.uniform(0, SPAN, 9000), np.arange(9000) % 2, won)
    table = read(frame.assign(reward=won)).rates.table()
    assert table.rate.tolist() == pytest.approx([won[::2].mean(), won[1::2].mean()])


def test_traffic_over_a_fraction_of_days(read, rng):
    days = rng.uniform(0, 1.5, 200_000)
    days = days[rng.random(len(days)) < 0.5 + 0.4 * np.sin(2 * np.pi * days)]
    traffic = read(pd.DataFrame({"sent_d": days, "reward": days > 1})).traffic
    assert traffic.per_second * DAY == pytest.approx(200_000 / 1.5 / 2, rel=0.012)
    hours = 1 + 0.8 * np.sin(2 * np.pi * (np.arange(24) + 0.5) / 24)
    assert traffic.hourly == pytest.approx(hours, abs=0.06)


@pytest.mark.parametrize("kind", ["steady", "bursts", "dates"])
def test_no_rhythm_is_invented(read, rng, kind):
    days = rng.uniform(0, 7, 7000)
    days = {"steady": days, "bursts": days[:700].repeat(10), "dates": days.astype(int)}[kind]
    traffic = read(pd.DataFrame({"sent_d": days, "reward": days > 1})).traffic
    assert traffic.hourly is None and traffic.per_second * DAY == pytest.approx(1000, rel=0.01)


@pytest.mark.parametrize("world", known_logs.WORLDS)
def test_intervals_cover(read, rng, world):
    covered, errors = [], []
    for _ in range(50):
        frame, truth = world(rng)
        log = read(frame, conversions=None if "reward" in frame else True)
        table = log.rates.table().sort_values("arm")
        covered += [(table.rate_ci_low <= truth) & (truth <= table.rate_ci_high)]
        errors += [(table.rate - truth) / (table.rate_ci_high - table.rate_ci_low) * 3.92]
    assert np.mean(covered) > 0.95 - 3 * (0.95 * 0.05 / np.size(covered)) ** 0.5
    assert np.std(errors) > 0.5  # nor are they needlessly wide


def test_settled_rates_have_the_exact_binomial_interval(read):
    frame = pd.DataFrame({"arm": np.repeat([0, 1], 200), "reward": np.arange(400) < 7})
    for row in read(frame).rates.table().itertuples():
        exact = stats.binomtest(row.conversions, 200).proportion_ci()
        assert (row.rate_ci_low, row.rate_ci_high) == pytest.approx(tuple(exact))


def counted(read, wins, trials):
    arm, turn = np.divmod(np.arange(len(wins) * trials), trials)
    return read(pd.DataFrame({"arm": arm, "reward": turn < np.array(wins)[arm]})).rates


def test_draws_invent_no_gaps_between_sparse_arms(read, rng):
    wins = rng.binomial(300, 0.005, 34)
    draws = counted(read, wins, 300).draws(500, rng)
    independent = rng.beta(wins + 0.5, 300.5 - wins, (500, 34))
    assert np.median(draws.std(1)) < 0.5 * np.median(independent.std(1))
    assert draws.mean() == pytest.approx(wins.mean() / 300, rel=0.1)


def test_draws_leave_a_well_measured_arm_among_many_alike(read, rng):
    draws = counted(read, [200] + [100] * 199, 1000).draws(500, rng)
    assert draws[:, 0].mean() == pytest.approx(0.2, abs=0.003)
    assert draws[:, 0].std() == pytest.approx((0.2 * 0.8 / 1000) ** 0.5, rel=0.15)


def test_draws_share_the_error_of_the_tail(read, rng):
    sent = np.append(rng.uniform(0, 28, 2000), rng.uniform(28, SPAN, 60_000))
    log = read(impressions(rng, sent, np.arange(len(sent)) % 2, 0.2))
    assert np.corrcoef(log.rates.draws(500, rng).T)[0, 1] > 0.5


#: obp 0.4.1's SelfNormalizedInverseProbabilityWeighting, for the policy that always shows the item.
OBP = {
    "bts": {0: 0.010524645, 1: 0, 9: 0.0010824295, 12: 0.0053045163, 17: 0.025181431},
    "random": {0: 0.014705882, 1: 0, 9: 0.0034482759, 12: 0.0033898305, 30: 0.014336918},
}


@pytest.mark.parametrize("policy", OBP)
def test_open_bandit_agrees_with_obp(real_data, policy):
    path = real_data / "open_bandit" / f"men_{policy}.csv.gz"
    log = sb.read_delays(path, reward="click", propensity="propensity_score")
    rates = log.rates.table().set_index("arm").rate
    assert len(rates) == 34 and log.traffic.seconds == pytest.approx(7 * DAY, rel=0.01)
    assert {item: rates[str(item)] for item in OBP[policy]} == pytest.approx(OBP[policy], rel=1e-6)


ROW = st.tuples(
    st.integers(0, 9), st.integers(0, 2), st.none() | st.integers(0, 9), st.sampled_from([0, 1])
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(ROW, max_size=30), st.sampled_from([None, True, False]), st.booleans())
def test_any_log_gives_laws_and_rates(tmp_path_factory, rows, conversions, has_rewards):
    frame = pd.DataFrame([(0, 0, 1, 1), *rows], columns=["sent_d", "arm", "delay_d", "reward"])
    frame = frame if has_rewards else frame.drop(columns="reward")
    folder = tmp_path_factory.getbasetemp()
    log = known_logs.read(folder, frame, sent="sent_d", conversions=conversions)
    for law in log.laws:
        assert law.chances.sum() == pytest.approx(1) and (np.diff(law.seconds) > 0).all()
        assert not (log.conversions and law.lost)
    assert as_text(log) and json.dumps(log.facts() | log.estimates(), allow_nan=False)
    if log.rates:
        table, draws = log.rates.table(), log.rates.draws(5, np.random.default_rng(0))
        assert table.rate.between(table.rate_ci_low, table.rate_ci_high).all()
        assert ((draws >= 0) & (draws <= 1)).all()


def _shop(tmp_path, keep=lambda shown, item, bought: True, heard_until=20, slow=1):
    """Two items convert 5% over 20 days, after half a day on average; b takes `slow` times that."""
    rng = np.random.default_rng(0)
    shown, item = rng.uniform(0, 20, 80_000), rng.choice(["a", "b"], 80_000)
    bought = shown + rng.exponential(np.where(item == "b", slow, 1) / 2)
    bought[(rng.random(80_000) > 0.05) | (bought > heard_until)] = np.nan
    table = pd.DataFrame({"shown_d": shown, "item": item, "bought_d": bought})
    table[np.ones(80_000, bool) & keep(shown, item, bought)].to_csv(tmp_path / "shop.csv")
    return sb.read_delays(tmp_path / "shop.csv", sent="shown_d", received="bought_d", arm="item")


def test_conversions_that_were_exported_early_do_not_lower_the_rates(tmp_path):
    log = _shop(tmp_path, heard_until=14)
    table = log.rates.table()
    assert ((table.rate_ci_low < 0.05) & (table.rate_ci_high > 0.05)).all()
    assert any("No feedback came in the last 6 d" in note for note in log.notes)


def test_items_that_the_log_is_too_short_for_are_named(tmp_path):
    assert _shop(tmp_path).cautions() == []
    (young,) = _shop(tmp_path, lambda shown, item, _: (item == "a") | (shown > 19.5)).cautions()
    assert "too lately" in young and young.endswith(": b (12 h).")
    (rising,) = _shop(tmp_path, slow=40).cautions()
    assert "still coming" in rising and rising.endswith(": b.")
