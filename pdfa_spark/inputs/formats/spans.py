"""Spans as OpenTelemetry (OTLP), Jaeger and Zipkin export them. A span is a row, and its trace the case."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import TEXT
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.columns.names import listed_names, spelled, with_classifiers
from pdfa_spark.inputs.columns.spans import in_seconds
from pdfa_spark.inputs.columns.values import spell
from pdfa_spark.inputs.formats.span_records import OTHER_SIGNALS, OTLP_SCOPES, Span, spans_in, with_hex_ids
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import HEAD_ROWS, BadRow, RowCounts, Rows, quoted
from pdfa_spark.inputs.tuning import TUNING

COLUMNS = (
    "trace_id",
    "span_id",
    "parent_span_id",
    "service",
    "operation",
    "start_time",
    "duration",
    "kind",
    "status",
)

_OTLP = re.compile(rf'"({"|".join(OTLP_SCOPES)})"\s*:\s*\[')
_JAEGER = (re.compile(r'"spans"\s*:\s*\['), re.compile(r'"(processID|processes)"\s*:'))
_ZIPKIN = (re.compile(r'"traceId"\s*:'), re.compile(r'"(localEndpoint|binaryAnnotations)"\s*:'))
_OTHER_SIGNAL = re.compile(rf'"{OTHER_SIGNALS.pattern}"\s*:')


def holds_spans(blocks: Iterable[Rows], options: Options) -> bool:
    """Whether JSON records are an export of spans. A collector's metrics and logs do not tell."""
    kinds = [(_OTLP,), _JAEGER] if _names_other_events(options) else [(_OTLP,), _JAEGER, _ZIPKIN]
    for rows in blocks:
        records = (cell.as_py() for cell in rows.table["line"])
        telling = (text for text in records if _OTLP.search(text) or not _OTHER_SIGNAL.search(text))
        if texts := list(islice(telling, TUNING.span_records)):
            return any(all(mark.search(text) for mark in marks) for text in texts for marks in kinds)
    return False


def _names_other_events(options: Options) -> bool:
    """Whether the events are to come from Zipkin's own keys, such as `name`. Its spans are plain records."""
    names = ",".join([*listed_names(options.event), *listed_names(options.message)]).split(",")
    return any(
        name.partition(".")[0] in ("name", "localEndpoint", "remoteEndpoint", "tags") for name in names
    )


def head(blocks: Iterable[Rows], options: Options) -> pa.Table:
    """Read the first spans, from the first block that has any. If none has, a broken record is an error."""
    faults: list[BadRow] = []
    by_block = ([span for _, span in islice(_spans(rows, faults, options), HEAD_ROWS)] for rows in blocks)
    spans: list[Span] = next(filter(None, by_block), [])
    if faults and not spans:
        RowCounts(0, len(faults), faults[0]).check(False, "")
    names = list(dict.fromkeys([*COLUMNS, *(name for span in spans for name in span)]))
    table = _table(spans, {name: name for name in names[: limits.MAX_KEYS]})
    return in_seconds(with_classifiers(table, {"": ["service", "operation"]}))


def read(records: Rows, columns: Sequence[str], options: Options) -> Rows:
    """Make a row for each span. Its number is that of the record that holds it."""
    faults: list[BadRow] = []
    keys: dict[str, None] = dict.fromkeys(COLUMNS)
    numbers, spans = [], []
    for number, span in _spans(records, faults, options):
        numbers.append(number)
        spans.append(span)
        keys.update(dict.fromkeys(span))
    table = _table(spans, {name: spelled(name, list(keys)) or name for name in columns})
    dropped = records.dropped + RowCounts(0, len(faults), faults[0] if faults else None)
    return replace(records, table=table, numbers=np.array(numbers, np.int64), dropped=dropped)


def _table(spans: list[Span], keys: dict[str, str]) -> pa.Table:
    columns = {name: spell([span.get(key) for span in spans]) for name, key in keys.items()}
    return pa.table({name: pa.array(texts, TEXT) for name, texts in columns.items()})


def _spans(records: Rows, faults: list[BadRow], options: Options) -> Iterator[tuple[int, Span]]:
    """Yield each span with the number of its record. A broken record is added to `faults`."""
    for number, cell in zip(records.numbers, records.table["line"], strict=True):
        try:
            found = spans_in(json.loads(cell.as_py()))
            spans = list(map(with_hex_ids, found) if options.rules.hex_ids else found)
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
            reason = f"is not a record of OTLP, Jaeger or Zipkin spans: {quoted(cell)}"
            faults.append(BadRow(records.place, int(number), records.origin, reason))
        else:
            yield from ((number, span) for span in _parents_first(spans))


def _parents_first(spans: list[Span]) -> list[Span]:
    """Sort spans by start. Of two that start at once, the caller is the root or lasts longer."""
    return sorted(
        spans, key=lambda span: (span["start_time"], bool(span["parent_span_id"]), -span["duration"])
    )
