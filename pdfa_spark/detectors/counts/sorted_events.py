"""Traces with their events sorted, so that an automaton sees only how often each event came."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.traces.batch import Batch


@kernel
def _first_positions(
    codes: Array, offsets: Array, weights: Array, seen_in: Array, traces: Array, sums: Array
) -> None:
    for trace in range(len(weights)):
        for at in range(offsets[trace], offsets[trace + 1]):
            code = codes[at]
            if seen_in[code] != trace:
                seen_in[code] = trace
                traces[code] += weights[trace]
                sums[code] += weights[trace] * (1 + at - offsets[trace])


def _tally(batch: Batch) -> pa.Table:
    seen_in, traces, sums = (np.full(len(batch.names), start, np.int64) for start in (-1, 0, 0))
    _first_positions(batch.codes, batch.offsets, batch.weights, seen_in, traces, sums)
    return pa.table({"event": batch.names, "traces": traces, "sums": sums}).filter(traces > 0)


def _add(left: pa.Table, right: pa.Table) -> pa.Table:
    grouped = pa.concat_tables([left, right]).group_by("event", use_threads=False)
    total = grouped.aggregate([("traces", "sum"), ("sums", "sum")])
    return pa.table({"event": total["event"], "traces": total["traces_sum"], "sums": total["sums_sum"]})


def event_order(corpus: Corpus) -> pa.Table:
    """Each `event` with its mean `first_position`, earliest first."""
    total = corpus.fold(lambda traces: _tally(traces.batch), _add)
    first = total["sums"].to_numpy() / total["traces"].to_numpy()
    order = pa.table({"event": total["event"], "first_position": first})
    return order.sort_by([("first_position", "ascending"), ("event", "ascending")])


def event_ranks(names: pa.Array, order: pa.Table) -> Array:
    """The place of each name in the order; names that it lacks share the place after the last."""
    found = pc.index_in(names, value_set=order["event"].combine_chunks().cast(names.type))
    return np.asarray(found.fill_null(len(order)))


def sort_events(batch: Batch, order: pa.Table) -> Batch:
    """The same traces, each with its events in the given order, and any others last, by name."""
    keys = pa.table({"rank": event_ranks(batch.names, order), "name": batch.names})
    by_rank = np.asarray(pc.sort_indices(keys, [("rank", "ascending"), ("name", "ascending")]), np.int32)
    # One flat sort, on keys of trace and rank. It is twice as fast where they fit in 32 bits.
    shift = len(by_rank).bit_length()
    kind = np.min_scalar_type(max(len(batch) << shift, 1 << 16))
    packed = np.repeat(np.arange(len(batch), dtype=kind) << shift, batch.lengths)
    packed |= np.argsort(by_rank).astype(kind).take(batch.codes)
    packed.sort()
    return replace(batch, codes=by_rank.take((packed & ((1 << shift) - 1)).astype(np.int32)))
