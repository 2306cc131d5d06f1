"""The slips that a repair can undo, and how likely each is."""

from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, helper, int64
from pdfa_spark.detectors.order.tuning import TUNING
from pdfa_spark.model.automaton import NOWHERE

NONE, SKIPPED, EXTRA, REPEATED, SWAPPED, REPLACED = range(6)


class Repairs(NamedTuple):
    """One entry for each trace. Where the kind is NONE, the other fields mean nothing.

    The edit takes `lengths` events out of the trace, from index `starts`. In their place come the `missing`
    symbols or, for a swap, the same events with the first `splits` of them moved behind the rest.
    """

    kinds: Array
    starts: Array
    lengths: Array
    splits: Array
    missing: Array  # a row of TUNING.max_events symbols, filled up with NOWHERE
    nats: Array  # ln P(y) / P(x), for the trace x and its repair y, over the events compared
    log_odds: Array  # ln P(y) K(x | y) / P(x), where K is the chance of the slip

    @staticmethod
    def none(size: int) -> "Repairs":
        kinds, starts, lengths, splits = np.zeros((4, size), np.int64)
        missing = np.full((size, TUNING.max_events), NOWHERE, np.int32)
        return Repairs(kinds, starts, lengths, splits, missing, np.zeros(size), np.zeros(size))


@helper
def slip_nats(kind: int, removed: int, added: int, choice_nats: float) -> float:
    """-ln K(x | y): how unlikely a slip is, given its kind and its place.

    Its repair removes `removed` events and adds `added`. A slip that makes up an event also had to pick
    it from the alphabet, which takes `choice_nats`.
    """
    made_up = removed if kind in (EXTRA, REPLACED) else 0
    return TUNING.nats_per_event * max(removed, added) + choice_nats * made_up


@helper
def added_count(repairs: Repairs, trace: int) -> int:
    """How many events a trace's repair puts in."""
    if repairs.kinds[trace] == SWAPPED:
        return int64(repairs.lengths[trace])
    count = 0
    for symbol in repairs.missing[trace]:
        count += symbol != NOWHERE
    return count


@helper
def added_symbol(repairs: Repairs, trace: int, symbols: Array, at: int) -> int:
    """One of the events that a repair puts into the trace with these symbols."""
    if repairs.kinds[trace] == SWAPPED:
        return int64(symbols[repairs.starts[trace] + (repairs.splits[trace] + at) % repairs.lengths[trace]])
    return int64(repairs.missing[trace, at])
