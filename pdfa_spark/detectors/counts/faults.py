"""Which event a sorted trace has too many or too few of, and how many."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.counts.sorted_events import event_ranks
from pdfa_spark.detectors.counts.tuning import TUNING
from pdfa_spark.detectors.surprise import least_likely, odd_log_prob
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.likeliest import likeliest_symbols
from pdfa_spark.model.walk import Walk, walk
from pdfa_spark.traces.alphabet import END, UNKNOWN
from pdfa_spark.traces.batch import Batch, offsets_of


class CountFaults(NamedTuple):
    """One entry for each sorted trace."""

    lacking: Array  # the symbol that it has too few of; NOWHERE if it has too many of the event at its place
    places: Array  # where the lacking event belongs, or the first surplus copy


def find_faults(automaton: Automaton, order: pa.Table, steps: Walk, odd_places: Array) -> CountFaults:
    """Tell lacks from surpluses. An odd event that sorts after all the expected ones means a lack.

    The exception is a run that had gone on past its usual length, so that the automaton expects a rarer,
    longer one. Four copies where three are usual are too many, even if six are known too.
    """
    symbols, likeliest = steps.step_symbols(), likeliest_symbols(automaton)
    odd = steps.offsets[:-1] + odd_places
    ranks = event_ranks(automaton.alphabet.names, order).astype(np.float64)
    ranks[END] = np.inf
    expected = likeliest[steps.states[odd]]
    all_passed = ((expected == NOWHERE) | (ranks[expected] < ranks[symbols[odd], None])).all(axis=1)
    lacks = (all_passed | (symbols[odd] == END)) & (symbols[odd] != UNKNOWN) & (expected[:, 0] != END)

    numbers, repeats = np.arange(len(symbols)), symbols == np.roll(symbols, 1)
    run_starts = np.maximum.accumulate(np.where(repeats, 0, numbers))
    unusual_repeats = np.maximum.accumulate(
        np.where(repeats & (likeliest[steps.states, 0] != symbols), numbers, -1)
    )
    surplus = unusual_repeats[odd - 1]
    overran = (
        lacks & (odd_places > 0) & (expected[:, 0] == symbols[odd - 1]) & (surplus > run_starts[odd - 1])
    )
    places = np.where(overran, surplus - steps.offsets[:-1], odd_places)
    return CountFaults(np.where(lacks & ~overran, expected[:, 0], NOWHERE), places)


def copies_that_mend(automaton: Automaton, counted: Batch, faults: CountFaults) -> Array:
    """The fewest copies to add or remove so that no step is odd; 0 if a few do not suffice."""
    is_lack, size = faults.lacking != NOWHERE, len(counted)
    symbols = counted.symbols(automaton.alphabet)
    starts, lengths = counted.offsets[:-1] + faults.places, counted.lengths
    # For each event, how far it is past its trace's first surplus copy, if it is a copy of that event.
    past_fault = np.arange(len(symbols)) - np.repeat(starts, lengths)
    is_copy = counted.codes == np.repeat(np.append(counted.codes, -1)[starts], lengths)
    is_surplus = is_copy & (past_fault >= 0) & np.repeat(~is_lack, lengths)
    fewest, names = np.zeros(size, np.int64), automaton.alphabet.names.fill_null("\0")
    for copies in range(TUNING.most_copies, 0, -1):
        kept = ~(is_surplus & (past_fault < copies))
        kept_before = offsets_of(kept)
        added_at = np.repeat(kept_before[starts[is_lack]], copies)
        edited = np.insert(symbols[kept], added_at, np.repeat(faults.lacking[is_lack], copies))
        offsets = kept_before[counted.offsets] + offsets_of(is_lack * copies)
        steps = walk(automaton, Batch(names, edited, offsets, counted.weights))
        nats = least_likely(steps, np.zeros(size, bool)).bits * np.log(2)
        fewest[-nats >= odd_log_prob(automaton)] = copies
    return fewest


def nth_copies(logged: Batch, counted: Batch, places: Array) -> Array:
    """Map `places` in sorted traces to the logged ones: the nth copy of an event stays its nth copy."""
    # A stable sort keeps the copies of one event in their logged order, on both sides.
    owners = np.repeat(np.arange(len(logged)), logged.lengths)
    as_logged = np.arange(len(owners) + 1)
    as_logged[np.lexsort((counted.codes, owners))] = np.lexsort((logged.codes, owners))
    starts = logged.offsets[:-1]
    return np.where(places < logged.lengths, as_logged[starts + places] - starts, places)
