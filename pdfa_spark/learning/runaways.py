"""Runaway cases, such as a bot's: so much longer than all others that they would outweigh the log."""

from functools import partial

import numpy as np

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import warn
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.learning.graph import NO_COUNTS, Counts
from pdfa_spark.learning.tuning import TUNING
from pdfa_spark.traces.batch import Batch


def length_limit(lengths: Counts) -> float:
    """Give the length beyond which a case is a runaway. `lengths` counts the cases of each length."""
    cases = lengths.values.sum()
    if cases < TUNING.fewest_cases:
        return np.inf
    few = max(1, min(TUNING.few_share * cases, TUNING.few_cases), TUNING.few_share_of_many * cases)
    longest_of_the_rest = lengths.keys[np.searchsorted(np.cumsum(lengths.values), cases - int(few))]
    return float(max(TUNING.shortest_runaway, TUNING.times_longer * longest_of_the_rest))


def without_runaways(corpus: Corpus, earlier_lengths: Counts = NO_COUNTS) -> Corpus:
    """Drop the runaway cases, with a warning. In an update, `earlier_lengths` help to say what is usual."""
    lengths = corpus.census.lengths
    limit = length_limit(lengths.merge(earlier_lengths))
    runaways = int(lengths.values[lengths.keys > limit].sum())
    if not runaways:
        return corpus
    if runaways == corpus.traces:
        raise InputError(
            f"Every case of the input has more than {limit:,.0f} events, far more than those that the model "
            "learned from. Check --case, or learn a new model without --from."
        )
    warn(
        "Left out %s of more than %s events (the longest has %s), far longer than the rest and heavy enough "
        "to skew the model. To learn from such cases, cut them with --gap or --window.",
        f"{runaways:,} case{'s' * (runaways > 1)}",
        f"{limit:,.0f}",
        f"{lengths.keys[-1]:,}",
    )
    return corpus.mapped(partial(_no_longer_than, limit))


def _no_longer_than(limit: float, batch: Batch) -> Batch:
    return batch.take(np.flatnonzero(batch.lengths <= limit)).trimmed()
