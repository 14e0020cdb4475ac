"""The timing rule: when a message sent now arrives.

Every channel is laid out as the same few arrays, so one piece of machine code serves them all.
"""

from typing import NamedTuple

import numpy as np

from simband.core.part import Integers, compilable
from simband.core.units import FAR, NEVER

# What a stage does with a message: wait for a time, wait for whole slots, hold it for a batch,
# branch on its arm or its loss, start the time to a deadline, apply that, or hand it to SimPy.
LATENCY, WHOLE_SLOTS, BATCH, BY_ARM, BY_LOSS, TIMER, DEADLINE, PROCESS = range(8)
#: The stage after the last, and the stage whose tape holds the gaps between decisions.
END, CLOCK = -1, 0


class Stage(NamedTuple):
    kind: int
    after: int = END
    #: BY_LOSS and TIMER: where a loss above the threshold goes. BY_ARM: where its exits start.
    #: DEADLINE: how much of its period is whole slots.
    other: int = END
    period: int = 0
    #: DEADLINE: the worst loss.
    threshold: float = 0.0
    #: DEADLINE: which tally counts the better losses that it cuts off.
    tally: int = 0


@compilable
class StageTable:
    """Stages, each with a tape: a block of waits that it reads in turn."""

    def __init__(
        self, stages: list[Stage], first: int, exits: list[int], lengths: Integers, regular: bool
    ) -> None:
        self.kind, self.after, self.other, self.period, self.threshold, self.tally = map(
            np.array, zip(*stages, strict=True)
        )
        self.first, self.tallies = first, np.zeros(self.tally.max() + 1, dtype=np.int64)
        self.exits = np.array(exits, dtype=np.int64)
        # On a regular clock a message leaves just after its decision, so that one held for
        # d whole slots arrives just after decision t + d.
        self.just_after = int(regular)
        self.ends = np.cumsum(lengths)
        self.starts = self.ends - lengths
        self.next = self.starts.copy()
        self.tape = np.zeros(self.ends[-1], dtype=np.int64)
        self.is_drawn = np.zeros(len(stages), dtype=np.bool_)
        #: A count, then that many stages whose tapes must be drawn again before the next slot.
        self.used_up = np.zeros(len(stages) + 1, dtype=np.int64)

    def gap(self) -> int:
        """The time from this decision to the next."""
        return self.tape[self.starts[CLOCK]] if self.just_after else self.take(CLOCK)

    def take(self, stage: int) -> int:
        place = self.next[stage]
        self.next[stage] = place + 1
        if place + 1 == self.ends[stage]:
            self.next[stage] = self.starts[stage]
            if self.is_drawn[stage]:
                self.used_up[0] += 1
                self.used_up[self.used_up[0]] = stage
        return self.tape[place]

    def follow(
        self, stage: int, now: int, slot_time: int, arm: int, loss: float
    ) -> tuple[int, int, int, float]:
        """Take a message as far as rules can: to the end, or to a SimPy process.

        ``slot_time`` is the time of its decision plus the whole slots that it has waited. Returns
        the stage reached, the time there (`NEVER` if it is lost), the new slot_time, and the loss
        that the message now holds.
        """
        lost = was_lost = False
        began, began_slot_time, cut_off_at = now, slot_time, END
        while stage != END and self.kind[stage] != PROCESS:
            kind, after = self.kind[stage], self.after[stage]
            if kind <= WHOLE_SLOTS:
                wait = self.take(stage)
                lost = lost or wait == NEVER  # it travels on, to keep later tapes in step
                now = min(now + wait, FAR)
                if kind == WHOLE_SLOTS:
                    slot_time = min(slot_time + wait, FAR)
            elif kind == BATCH:
                period = self.period[stage]
                now = min((max(now - 1, slot_time) // period + 1) * period, FAR)
            elif kind == BY_ARM:
                after = self.exits[self.other[stage] + arm]
            elif kind == DEADLINE:
                due = min(began + self.period[stage], FAR)
                due_slot_time = min(began_slot_time + self.other[stage], FAR)
                is_late = max(now, slot_time + self.just_after) > max(
                    due, due_slot_time + self.just_after
                )
                if is_late or (lost and not was_lost) or loss >= self.threshold[stage]:
                    cut_off_at = stage if loss < self.threshold[stage] else cut_off_at
                    now, slot_time, lost, loss = due, due_slot_time, was_lost, self.threshold[stage]
            else:
                if kind == TIMER:
                    began, began_slot_time, was_lost = now, slot_time, lost
                if loss > self.threshold[stage]:
                    after = self.other[stage]
            stage = after
        if lost:
            return END, NEVER, slot_time, loss
        if cut_off_at != END:
            self.tallies[self.tally[cut_off_at]] += 1
        return (
            stage,
            max(now, slot_time + self.just_after) if stage == END else now,
            slot_time,
            loss,
        )
