"""Trees of spans, for the page (web/spans/): the map of the calls, and some traces as waterfalls."""

from collections import Counter
from typing import Any

from pdfa_spark.detectors.spans.naming import ServiceTally
from pdfa_spark.detectors.spans.views import Calls, SpanRow, call_map, count_calls, waterfall
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.model.record import Model
from pdfa_spark.report.packing import Packed, packed
from pdfa_spark.report.tuning import TUNING
from pdfa_spark.scoring.scores import case_names
from pdfa_spark.traces.batch import Batch


def calls_in(batch: Batch) -> Calls:
    return Counter() if batch.spans is None else count_calls(batch)


def pack_call_map(calls: Calls, tally: ServiceTally | None = None) -> dict[str, Any] | None:
    found = call_map(calls, tally)
    return (
        {name: [row._asdict() for row in rows] for name, rows in found._asdict().items()} if calls else None
    )


def kept_call_map(model: Model) -> dict[str, Any] | None:
    """The map of the traces that a model keeps, with their number."""
    kept = model.part(KeptCases)
    found = pack_call_map(calls_in(kept.batch)) if kept else None
    return found | {"traces": len(kept.batch)} if kept and found else None


def pack_waterfalls(model: Model, batches: list[Batch]) -> Packed:
    """Give a row for each trace: its `case`, its `size` in spans, and its most telling `spans`."""
    traces = sorted(
        (
            (name, waterfall(model, batch, at))
            for batch in batches
            for at, name in enumerate(case_names(batch).to_pylist())
        ),
        key=lambda pair: (pair[0], len(pair[1])),
    )
    return packed(
        case=[name for name, _ in traces],
        size=[len(spans) for _, spans in traces],
        spans=[
            [span._asdict() | {"is_slow": span.bits > TUNING.slow_bits} for span in _telling(spans)]
            for _, spans in traces
        ],
    )


def _telling(spans: list[SpanRow]) -> list[SpanRow]:
    """Keep the spans that went wrong, and then the longest, in their order."""
    are_odd = [span.bits > TUNING.slow_bits or span.has_failed or span.has_unusual_calls for span in spans]
    order = sorted(range(len(spans)), key=lambda at: (not are_odd[at], -(spans[at].duration or 0.0)))
    return [spans[at] for at in sorted(order[: TUNING.spans_of_waterfall])]
