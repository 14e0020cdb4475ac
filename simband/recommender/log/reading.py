"""What a log's blank rows mean, and when it was taken. Each choice is added to the notes."""

from typing import cast

import numpy as np

from simband.core import units
from simband.core.part import Floats
from simband.recommender.log.columns import Columns, names_conversions
from simband.recommender.log.rows import Rows
from simband.recommender.log.traffic import last_time

#: If a smaller share of the failures has a delay, failures are silent and those are slips.
REPORTED = 0.1
#: If this many answers were due after the last one came, the feedback is out of date.
MISSED = 30


def settle_conversions(rows: Rows, columns: Columns, given: bool | None, notes: list[str]) -> bool:
    """Whether the delays are those of successes. If so, any of failures are blanked."""
    blank = np.isnan(rows.seconds)
    if rows.reward is not None:
        failed = rows.reward == 0
        timed = np.count_nonzero(failed & ~blank)
        conversions = timed <= REPORTED * failed.sum() if given is None else given
        reason = f"only rows whose {columns.reward} is 1 have feedback"
        if conversions and timed:
            if timed == np.count_nonzero(~blank):
                raise ValueError(f"no row whose {columns.reward} is 1 has a delay")
            rows.seconds[failed] = np.nan
            notes.append(f"The delays of {timed:,} failures were ignored.")
    elif given is not None:
        conversions = given
    elif 2 * np.count_nonzero(blank) > len(blank):
        conversions, reason = True, "most rows are blank"
    else:
        conversions = names_conversions(columns.received)
        reason = f"the column is named {columns.received}"
    if given is None and conversions:
        notes.append(
            f"Since {reason}, the delays are read as those of conversions, and blank rows as "
            "failures. --no-conversions would read them as lost feedback."
        )
    elif given is None and blank.any() and rows.reward is None:
        notes.append(
            "Blank rows are read as lost feedback. If they are failures, give --conversions."
        )
    return bool(conversions)


def settle_end(rows: Rows, until: float | None, conversions: bool, notes: list[str]) -> int | None:
    """Count times from the end of the log, and return how many rows may still be pending."""
    if rows.sent is None:
        return None
    latest = np.fmax(rows.sent, rows.sent + rows.seconds)
    if until is None and (until := _end_of_stale_feedback(rows, latest)) is not None:
        notes.append(
            f"No feedback came in the last {units.spoken(rows.sent.max() - until)}, although "
            "decisions went on, so the log is taken to end with its last feedback."
        )
    if until is None:
        end = last_time(latest, 1 + int(np.isfinite(rows.seconds).sum()) // 200)
        if strays := np.count_nonzero(latest > end):
            notes.append(
                f"The latest time lies {units.spoken(latest.max() - end)} after the log seems to "
                f"end, so it was not taken as the end ({strays:,} such rows). --until sets the end."
            )
    else:
        end = until
        if (late := latest > end + 1e-6).any():
            notes.append(f"What came after the end was left out, in {late.sum():,} rows.")
            only_conversions = conversions and not np.isnan(rows.seconds).any()
            keep = ~late if only_conversions else rows.sent <= end
            rows.seconds[late] = np.nan
            if rows.reward is not None:
                rows.reward[late] = np.nan
            rows.keep(keep)
            if np.isnan(rows.seconds).all():
                raise ValueError("--until is before the log's first feedback")
    rows.sent -= end
    return int(np.count_nonzero(np.isnan(rows.seconds) & (-rows.sent < np.nanmax(rows.seconds))))


def _end_of_stale_feedback(rows: Rows, latest: Floats) -> float | None:
    """The time of the last feedback, if that was exported well before the decisions were."""
    answered = np.isfinite(rows.seconds)
    last = float(latest[answered].max())
    sent = cast(Floats, rows.sent)
    later = sent[sent > last]
    if not len(later):
        return None
    ages = last_time(sent, 1 + len(sent) // 1000) - later
    were_due = np.sort(rows.seconds[answered]).searchsorted(ages, "right").sum()
    return last if were_due / (len(sent) - len(later)) > MISSED else None
