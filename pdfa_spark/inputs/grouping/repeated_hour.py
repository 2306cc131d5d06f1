"""Place the local times of the hour that occurs twice, when the clocks go back.

Each case is settled by its own rows, so the result is the same for any partitioning.
"""

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs.columns.date_formats import DAY, UNREADABLE
from pdfa_spark.inputs.columns.names import Roles
from pdfa_spark.inputs.columns.times import TimeParser, Times, time_values
from pdfa_spark.inputs.grouping.ordering import rows_at
from pdfa_spark.inputs.tuning import TUNING


def is_shuffled(head: pa.Table, roles: Roles, parser: TimeParser) -> bool:
    """Whether the first rows of an input jump about in time. Its order then settles no time."""
    ticks = parser.read(time_values([field.of(head) for field in roles.time])).ticks
    falls = np.diff(ticks[ticks != UNREADABLE]) < -DAY // 24
    return bool(falls.sum() > TUNING.shuffled_share * len(falls))


def with_repeated_hours(times: Times, places: Array, offsets: Array, has_row_order: bool) -> Times:
    """Move the times that came after the clocks went back. `places` and `offsets` group the rows by case."""
    if times.repeats is None:
        return times
    ticks, by_case = times.ticks.copy(), rows_at(places)
    for case in np.unique(np.searchsorted(offsets, places[times.repeats > 0], "right") - 1):
        rows = by_case[offsets[case] : offsets[case + 1]]
        own, repeats = times.ticks[rows], times.repeats[rows]
        is_left = repeats > 0
        while is_left.any():  # a case may last for several years
            one = is_left.argmax()
            is_doubtful = is_left & (np.abs(own - own[one]) < DAY)
            ticks[rows[_second_pass(own, is_doubtful, repeats[one], has_row_order)]] += repeats[one]
            is_left &= ~is_doubtful
    return times._replace(ticks=ticks, repeats=None)


def _second_pass(ticks: Array, is_doubtful: Array, hour: int, has_row_order: bool) -> Array:
    """Choose which of the doubtful times of one case come after the change. `ticks` has all as before it."""
    doubtful = np.flatnonzero(is_doubtful)
    falls = 1 + np.flatnonzero(np.diff(ticks) < 0)
    is_in_order = has_row_order and len(falls) <= 1 and (is_doubtful[falls] & is_doubtful[falls - 1]).all()
    if is_in_order and len(falls):
        return doubtful[doubtful >= falls[0]]

    doubtful = doubtful[np.argsort(ticks[doubtful], kind="stable")]
    clocks, others = ticks[doubtful], ticks[~is_doubtful]
    waits = np.diff(clocks)
    if not is_in_order and (waits > hour / 2).any():  # the other way round, they lie closer together
        return doubtful[: waits.argmax() + 1]

    # The hour is added where it matters least: to the longest wait, or outside the case.
    before = (clocks[0] - others[others < clocks[0]]).astype(float).min(initial=np.inf)
    after = (others[others > clocks[-1]] - hour - clocks[-1]).astype(float).min(initial=np.inf)
    from_last = np.argmax([after, *waits[::-1], before])
    return doubtful[len(doubtful) - from_last :]
