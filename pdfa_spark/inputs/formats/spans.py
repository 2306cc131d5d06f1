"""Spans as OpenTelemetry (OTLP JSON) and Jaeger export them. A span is a row, and its trace the case."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import TEXT
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.columns.names import spelled, with_classifiers
from pdfa_spark.inputs.columns.values import spell
from pdfa_spark.inputs.rows import HEAD_ROWS, BadRow, RowCounts, Rows, quoted

COLUMNS = (
    "trace_id",
    "span_id",
    "parent_span_id",
    "service",
    "operation",
    "start_time",
    "duration",
    "status",
)

Span = dict[str, Any]

_OTLP_RESOURCES = ("resourceSpans", "resource_spans", "batches")  # the last is Tempo's
_OTLP_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_OTLP = re.compile(rf'"({"|".join(_OTLP_SCOPES)})"\s*:\s*\[')
_JAEGER = (re.compile(r'"spans"\s*:\s*\['), re.compile(r'"(processID|processes)"\s*:'))
_NO_SERVICE = "unknown_service"  # as OpenTelemetry names it
_ERROR_CODES = (2, "STATUS_CODE_ERROR")


def holds_spans(record: str) -> bool:
    """Whether the text of a JSON record is an export of spans."""
    return bool(_OTLP.search(record)) or all(mark.search(record) for mark in _JAEGER)


def head(records: Rows) -> pa.Table:
    spans = [span for _, span in islice(_spans(records, []), HEAD_ROWS)]
    names = list(dict.fromkeys([*COLUMNS, *(name for span in spans for name in span)]))
    table = _table(spans, {name: name for name in names[: limits.MAX_KEYS]})
    return with_classifiers(table, {"": ["service", "operation"]})


def read(records: Rows, columns: Sequence[str]) -> Rows:
    """Make a row for each span. Its number is that of the record that holds it."""
    faults: list[BadRow] = []
    keys: dict[str, None] = dict.fromkeys(COLUMNS)
    numbers, spans = [], []
    for number, span in _spans(records, faults):
        numbers.append(number)
        spans.append(span)
        keys.update(dict.fromkeys(span))
    table = _table(spans, {name: spelled(name, list(keys)) or name for name in columns})
    dropped = records.dropped + RowCounts(0, len(faults), faults[0] if faults else None)
    return replace(records, table=table, numbers=np.array(numbers, np.int64), dropped=dropped)


def _table(spans: list[Span], keys: dict[str, str]) -> pa.Table:
    columns = {name: spell([span.get(key) for span in spans]) for name, key in keys.items()}
    return pa.table({name: pa.array(texts, TEXT) for name, texts in columns.items()})


def _spans(records: Rows, faults: list[BadRow]) -> Iterator[tuple[int, Span]]:
    """Yield each span with the number of its record. A broken record is added to `faults`."""
    for number, cell in zip(records.numbers, records.table["line"], strict=True):
        try:
            record = json.loads(cell.as_py())
            spans = list(
                _from_jaeger(record) if "spans" in record or "data" in record else _from_otlp(record)
            )
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
            reason = f"is not a record of OTLP or Jaeger spans: {quoted(cell)}"
            faults.append(BadRow(records.place, int(number), records.origin, reason))
        else:
            yield from ((number, span) for span in _parents_first(spans))


def _parents_first(spans: list[Span]) -> list[Span]:
    """Sort spans by start. Of two that start at once, the caller is the root or lasts longer."""
    return sorted(
        spans, key=lambda span: (span["start_time"], bool(span["parent_span_id"]), -span["duration"])
    )


def _first(record: dict[str, Any], *names: str) -> Any:
    return next((record[name] for name in names if name in record), None)


def _from_otlp(record: dict[str, Any]) -> Iterator[Span]:
    for resource in _first(record, *_OTLP_RESOURCES) or [record]:
        shared = _otlp_attributes(resource.get("resource") or {})
        for scope in _first(resource, *_OTLP_SCOPES) or ():
            for span in scope.get("spans") or ():
                start = int(_first(span, "startTimeUnixNano", "start_time_unix_nano"))
                end = int(_first(span, "endTimeUnixNano", "end_time_unix_nano") or start)
                yield (shared | _otlp_attributes(span)) | {
                    "trace_id": _first(span, "traceId", "trace_id"),
                    "span_id": _first(span, "spanId", "span_id"),
                    "parent_span_id": _first(span, "parentSpanId", "parent_span_id"),
                    "service": shared.get("attributes.service.name", _NO_SERVICE),
                    "operation": span.get("name"),
                    "start_time": start,
                    "duration": (end - start) / 1e9,
                    "status": "error" if (span.get("status") or {}).get("code") in _ERROR_CODES else "ok",
                }


def _otlp_attributes(owner: dict[str, Any]) -> Span:
    """Read the attributes of a span or a resource. Each value is an object whose one key is its type."""
    pairs = ((pair["key"], pair.get("value") or {}) for pair in owner.get("attributes") or ())
    return {f"attributes.{key}": next(iter(value.values()), None) for key, value in pairs}


def _from_jaeger(record: dict[str, Any]) -> Iterator[Span]:
    for trace in [record] if "spans" in record else record["data"] or ():
        for span in trace["spans"] or ():
            process = span.get("process") or trace["processes"][span["processID"]]
            tags = [*(process.get("tags") or ()), *(span.get("tags") or ())]
            attributes = {f"attributes.{tag['key']}": tag.get("value") for tag in tags}
            yield attributes | {
                "trace_id": span.get("traceID") or trace["traceID"],
                "span_id": span.get("spanID"),
                "parent_span_id": next((each["spanID"] for each in span.get("references") or ()), None),
                "service": process["serviceName"] or _NO_SERVICE,
                "operation": span.get("operationName"),
                "start_time": int(span["startTime"]) * 1000,
                "duration": float(span.get("duration") or 0) / 1e6,
                "status": "error" if attributes.get("attributes.error") in (True, "true") else "ok",
            }
