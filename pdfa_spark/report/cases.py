"""The cases that a page holds: their rows of `score`, their events and their repairs."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import mixed
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.detectors.order.repair.edits import SWAPPED
from pdfa_spark.detectors.order.repair.search import find_repairs
from pdfa_spark.detectors.order.repair.wording import describe
from pdfa_spark.model.automaton import NOWHERE
from pdfa_spark.report.packing import Packed, packed
from pdfa_spark.report.tuning import TUNING
from pdfa_spark.traces.batch import Batch, gather_runs
from pdfa_spark.traces.cases import Cases
from pdfa_spark.traces.distinct import trace_hashes
from pdfa_spark.traces.wait_bins import waits_of

COLUMNS = (
    *("case", "length", "p_value", "anomaly", "position", "expected", "reason", "flagged_by", "repair"),
    *("deviation", "open", "began_earlier", "file", "line", "waited", "usual_wait", "attribute"),
    *("status", "cause", "cause_id", "own_time", "usual_own_time"),
)
NUMBERS = "length", "p_value", "deviation", "first", "origin"  # columns with no null


def case_keys(batch: Batch) -> Array:
    """Hash each case's id and events to a key. Short cases get lower keys, and so become the examples."""
    hashes = mixed(Cases.of(batch).id_hashes + trace_hashes(batch), 0) >> np.uint64(3)
    return hashes.astype(np.int64) | (batch.lengths > TUNING.short_case).astype(np.int64) << 61


def stretch_for(cases: int) -> int:
    """Give the most events of one case that a page holds, if it holds `cases` cases."""
    return min(TUNING.events_of_case, TUNING.events_of_all_cases // max(1, cases))


def held_cases(traces: Traces, rows: pa.RecordBatch, stretch: int, odd_nats: float | None) -> pa.Table:
    """Make the page's row for each trace, with at most `stretch` of its events.

    Those begin at the index `first`, in the state `origin`. In a flagged case they surround the blamed event.
    """
    batch, is_flagged = traces.batch, np.asarray(rows["anomaly"])
    places = np.asarray(rows["position"].fill_null(1)) - 1
    sizes = np.minimum(batch.lengths, stretch)
    firsts = np.clip(np.where(is_flagged, places - stretch // 2, 0), 0, batch.lengths - sizes)
    codes, offsets = gather_runs(batch.codes, batch.offsets[:-1] + firsts, sizes)
    all_waits = np.full(len(batch.codes), np.nan) if batch.times is None else waits_of(batch)
    waits, _ = gather_runs(all_waits, batch.offsets[:-1] + firsts, sizes)
    return pa.table(
        {name: rows[name] for name in COLUMNS if name in rows.schema.names}  # some are those of a detector
        | {
            "key": case_keys(batch),
            "start": pc.strftime(rows["start"], "%Y-%m-%d %H:%M UTC"),
            "first": firsts,
            "origin": traces.steps.states[traces.steps.offsets[:-1] + firsts],
            "events": pa.LargeListArray.from_arrays(offsets, batch.names.take(codes)),
            "waits": pa.LargeListArray.from_arrays(offsets, waits.astype(np.float32)),
            "edit": _edits(traces, rows, places, odd_nats),
        }
    )


def _edits(traces: Traces, rows: pa.RecordBatch, places: Array, odd_nats: float | None) -> pa.Array:
    """Express each trace's repair as an edit: its `start`, how many events are `removed`, and those `added`.

    It is null unless the row's `repair` describes that very edit. Repairs of the counts have no place.
    """
    repaired = np.flatnonzero(rows["repair"].is_valid())
    batch, alphabet = traces.batch.take(repaired), traces.automaton.alphabet
    found = find_repairs(
        traces.automaton,
        batch,
        places[repaired],
        traces.running[repaired],
        odd_nats,
        traces.origins[repaired],
    )
    agrees = pc.equal(describe(found, batch, alphabet), rows["repair"].take(repaired)).fill_null(False)
    edits: list[dict[str, object] | None] = [None] * len(rows)
    for at in np.flatnonzero(agrees):
        start, removed = int(found.starts[at]), int(found.lengths[at])
        if found.kinds[at] == SWAPPED:
            swapped = batch.codes[batch.offsets[at] + start :][:removed]
            added = batch.names.take(np.roll(swapped, -found.splits[at]))
        else:
            added = alphabet.names.take(found.missing[at][found.missing[at] != NOWHERE])
        edits[repaired[at]] = {"start": start, "removed": removed, "added": added.to_pylist()}
    fields = {"start": pa.int64(), "removed": pa.int64(), "added": pa.list_(pa.string())}
    return pa.array(edits, pa.struct(fields))


def pack_cases(cases: pa.Table) -> Packed:
    events = cases["events"].combine_chunks()
    names = pc.dictionary_encode(events.flatten())
    return packed(
        **{name: cases[name].to_numpy() for name in NUMBERS},
        **cases.drop_columns(["key", "events", "waits", *NUMBERS]).to_pydict(),
        names=names.dictionary.to_pylist(),
        codes=np.asarray(names.indices),
        offsets=np.asarray(events.offsets),
        waits=np.asarray(cases["waits"].combine_chunks().flatten()),
    )
