"""What can be learned from cases that an input's edges cut, without bias.

Near the end of an input, quick steps are seen and slow ones are not, and a pause looks like an end. So a
case is followed only up to its first event whose successor might be hidden, whether that came or not. The
rule looks only at the past, so every step that is left is a fair draw. A case that began earlier is left
out, since nothing tells the state that it was in.
"""

from dataclasses import replace

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.edges.edges import Edges
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases

# The chance of a hidden successor up to which a step is learned. It is lower where a case can end,
# because a few false ends in the model would let stalled cases pass.
MOST_HIDDEN, MOST_HIDDEN_AT_AN_END = 0.05, 0.002
CAN_END = 0.005  # the chance of an end from which that holds


def from_their_start(edges: Edges, cases: Cases) -> Cases:
    """The cases that began within the input, each marked as ended or not."""
    batch, id_hashes = cases.take(np.flatnonzero(~edges.starts(cases.batch).began_earlier))
    return Cases(replace(batch, ended=replace(edges, start=None).chances_open(batch) < 0.5), id_hashes)


def settled_steps(edges: Edges, cases: Cases) -> Batch:
    """Cases from `from_their_start`, cut after the first event whose successor might have been hidden."""
    batch = cases.batch
    if edges.end is None:
        return batch
    starts, stops, first_unsure = batch.offsets[:-1], batch.offsets[1:], _first_unsure(edges, batch)
    is_cut = first_unsure < stops
    settled = batch.stretches(np.arange(len(batch)), starts, np.where(is_cut, first_unsure + 1, stops))
    return replace(settled, ended=batch.has_ended & ~is_cut)


def are_learned_whole(edges: Edges, batch: Batch) -> Array:
    """For each case of the input, whether all its steps are learned."""
    is_whole = ~edges.starts(batch).began_earlier
    if edges.end is not None:
        is_whole &= _first_unsure(edges, batch) >= batch.offsets[1:]
    return is_whole


def _first_unsure(edges: Edges, batch: Batch) -> Array:
    """From the start of each case on, the first place in `batch.codes` whose successor might be hidden."""
    none, hidden = replace(edges, start=None).after_each_event(batch)
    unsure = np.flatnonzero(hidden > np.where(none > CAN_END, MOST_HIDDEN_AT_AN_END, MOST_HIDDEN))
    return np.asarray(np.append(unsure, len(batch.codes))[np.searchsorted(unsure, batch.offsets[:-1])])
