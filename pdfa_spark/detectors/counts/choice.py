"""Whether counts pay: whether they follow rules that the automaton over the logged order has missed.

Two chances are compared, that a trace has counts which no sampled trace had. One is the log's own. The other
is the automaton's, whose traces are all in an ordinary order. If the automaton's is far higher, it accepts
many counts that the process never makes, and only a detector of counts can flag those.
"""

from typing import TypedDict

import numpy as np

from pdfa_spark.detectors.counts.familiar import count_keys
from pdfa_spark.detectors.counts.tuning import TUNING
from pdfa_spark.detectors.tuning import TUNING as DETECTORS_TUNING
from pdfa_spark.learning.sample import Sample
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.sampling import sample_batch


class CountsChoice(TypedDict):
    """What `learn` decided about counts, and from what."""

    pays: bool
    new_in_log: float  # the chance that a further trace of the log has new counts
    new_in_model: float | None  # that of a trace drawn from the automaton; None if no value could pay


def choose_counts(sample: Sample, automaton: Automaton) -> CountsChoice:
    """Decide from the driver's `sample` of the traces that `automaton` was learned from."""
    budget = min(sample.budget, TUNING.sample_events)
    traces = Sample.draw(sample.items, budget, 0, sample.threshold).copies().batch
    signs = np.where(traces.has_ended, 1, -1)  # an open case's counts are not final, and are kept apart
    keys, of_traces = np.unique(signs * count_keys(traces), return_inverse=True)
    # Good and Turing's estimate. An open case that has outgrown all the ended ones is sure to be new.
    is_new = np.bincount(of_traces, traces.weights)[of_traces] == 1
    is_new |= ~traces.has_ended & (traces.lengths >= traces.lengths[traces.has_ended].max(initial=0))
    size = max(1, int(traces.weights.sum()))
    in_log = float(traces.weights @ is_new / size)

    # A share of only a few traces is not measured, and one below the false-alarm rate makes no difference.
    least = max(DETECTORS_TUNING.tail_traces / size, DETECTORS_TUNING.lowest_default_rate)
    needed = TUNING.paying_ratio * max(in_log, least)
    if needed > 1:
        return CountsChoice(pays=False, new_in_log=in_log, new_in_model=None)
    # So many that `needed` stands for a clear number of them. One longer than all sampled is new for sure.
    draws = min(TUNING.telling_draws / needed, TUNING.drawn_events / (1 + traces.lengths.mean()))
    drawn = sample_batch(automaton, 1 + int(draws), max_length=int(traces.lengths.max()) + 1)
    in_model = float(np.mean(~np.isin(count_keys(drawn), keys)))
    return CountsChoice(pays=in_model >= needed, new_in_log=in_log, new_in_model=in_model)
