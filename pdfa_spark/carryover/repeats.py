"""Events that an input delivers again while the state still holds them."""

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import times_of


def without_repeats(joined: Batch) -> Batch:
    """A batch of `joined_cases`, less each new event that has the case, name and time of a held one.

    A held event cancels one copy, so a further copy is a new event.
    """
    rows = joined.input_rows
    assert rows is not None and rows.of_events is not None
    repeats = _repeats(joined, np.asarray(rows.table["visit"])[rows.of_events] == 0)
    if not len(repeats):
        return joined
    is_kept = np.ones(len(joined.codes), bool)
    is_kept[repeats] = False
    return joined.only_events(is_kept)


def _repeats(joined: Batch, is_new: Array) -> Array:
    """Their places in `joined.codes`. A tie is the events of one case at one time, the held ones first."""
    times = times_of(joined)
    starts_tie = np.ones(len(times), bool)
    starts_tie[1:] = times[1:] != times[:-1]
    starts_tie[joined.offsets[:-1][joined.lengths > 0]] = True
    first_new = 1 + np.flatnonzero(is_new[1:] & ~is_new[:-1] & ~starts_tie[1:])
    if not len(first_new):
        return first_new

    ties = np.cumsum(starts_tie)
    events = np.flatnonzero(np.isin(ties, ties[first_new]))
    events = events[np.lexsort((joined.codes[events], ties[events]))]  # stable, so held copies stay first
    keys = ties[events] * len(joined.names) + joined.codes[events]
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    held_copies = np.bincount(groups, ~is_new[events])[groups]
    ranks = np.arange(len(events)) - firsts[groups]
    return np.asarray(events[is_new[events] & (ranks < 2 * held_copies)])
