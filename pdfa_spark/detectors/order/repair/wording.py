"""Repairs in words."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.order.repair.edits import EXTRA, NONE, REPEATED, REPLACED, SKIPPED, SWAPPED, Repairs
from pdfa_spark.model.automaton import NOWHERE
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch, gather_runs, offsets_of

LONGEST_LIST = 3  # of a longer stretch, only the first and the last event are named


def _listed(names: pa.Array, offsets: Array) -> pa.Array:
    """The names between each two offsets, as one text."""
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, names.cast(pa.string())), ", ")


def _stretches(batch: Batch, starts: Array, lengths: Array) -> pa.Array:
    """A stretch of each trace as text, in the batch's own names."""

    def listed(starts: Array, lengths: Array) -> pa.Array:
        codes, offsets = gather_runs(batch.codes, batch.offsets[:-1] + starts, lengths)
        return _listed(batch.names.take(codes), offsets)

    is_long = lengths > LONGEST_LIST
    head = listed(starts, np.where(is_long, 1, lengths))
    last = listed(starts + lengths - 1, is_long.astype(np.int64))
    return pc.if_else(is_long, pc.binary_join_element_wise(head, "...", last, ", "), head)


def added_events(repairs: Repairs, batch: Batch, alphabet: Alphabet) -> pa.Array:
    """The list of events that each repair puts in. It is null where there is no repair."""
    is_missing, is_swap = repairs.missing != NOWHERE, repairs.kinds == SWAPPED
    names = alphabet.names.take(repairs.missing[is_missing]).cast(pa.large_string())
    missing = pa.LargeListArray.from_arrays(offsets_of(is_missing.sum(axis=1)), names)
    firsts = batch.offsets[:-1] + repairs.starts
    halves = np.column_stack([firsts + repairs.splits, firsts]).ravel()  # the later half, then the earlier
    sizes = np.column_stack([repairs.lengths - repairs.splits, repairs.splits]) * is_swap[:, None]
    codes, offsets = gather_runs(batch.codes, halves, sizes.ravel())
    swapped = pa.LargeListArray.from_arrays(offsets[::2], batch.names.take(codes))
    return pc.if_else(repairs.kinds == NONE, None, pc.if_else(is_swap, swapped, missing))


def describe(repairs: Repairs, batch: Batch, alphabet: Alphabet) -> pa.Array:
    """Each trace's slip as text, such as "skipped Pack". It is null where there is no repair."""
    is_missing = repairs.missing != NOWHERE
    missing = _listed(alphabet.names.take(repairs.missing[is_missing]), offsets_of(is_missing.sum(axis=1)))
    early = _stretches(batch, repairs.starts, repairs.splits)
    # The events after the split. Only a swap has any before it.
    found = _stretches(batch, repairs.starts + repairs.splits, repairs.lengths - repairs.splits)
    phrases = {
        SKIPPED: ("skipped", missing),
        EXTRA: ("extra", found),
        REPEATED: ("repeated", found),
        SWAPPED: (early, "came before", found),
        REPLACED: (found, "in place of", missing),
    }
    texts = pa.nulls(len(batch), pa.string())
    for kind, words in phrases.items():
        texts = pc.if_else(repairs.kinds == kind, pc.binary_join_element_wise(*words, " "), texts)
    return texts
