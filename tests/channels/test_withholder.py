"""The adversary that attacks through the delays."""

from simband import channels as ch
from simband import learners, nature
from tests.helpers import spy, summary, trace


def test_the_withholder_spends_its_budget_on_the_favourites_bad_news():
    table = nature.Table([[1, 1], [1, 0], [0, 1], *[[1, 1]] * 9])
    channel = ch.Withholder(budget=8, hold=3)
    assert trace(table, channel, spy()[0]).delay.tolist() == [3, 0, 0, 3, 2] + [0] * 7
    assert summary(table, channel, learners.DEXP3()).total_delay == 8
