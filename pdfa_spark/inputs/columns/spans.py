"""Find and read the columns that make the rows of a table a tree of spans."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, is_text, mask, plain, whole
from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.hashing import mix
from pdfa_spark.core.progress import warn
from pdfa_spark.inputs.columns.date_formats import UNREADABLE
from pdfa_spark.inputs.columns.names import Field, Roles, key, spelled, usual
from pdfa_spark.inputs.columns.times import TimeParser, Times
from pdfa_spark.inputs.columns.values import as_text, encode
from pdfa_spark.inputs.options import Options
from pdfa_spark.model.reading import Reading, SpanColumns
from pdfa_spark.traces.spans import CLIENT, FAILED, SERVER, UNKNOWN_DURATION, Spans

# Best first, and as `key` spells them.
_USUAL = {
    "id": "spanid contextspanid id",
    "parent": "parentspanid parentid parent",
    "service": "service servicename resourceservicename resourceattributesservicename processservicename "
    "localendpointservicename",
    "operation": "operation operationname spanname name",
    "end": "endtime endtimestamp endtimeunixnano end finishtime",
    "status": "statuscode otelstatuscode status error iserror haserror",
    "kind": "kind spankind",
}
_MICROSECONDS = {
    "ns|nanos?|nanosec(ond)?s?": 1e-3,
    "us|μs|micros?|microsec(ond)?s?": 1.0,
    "ms|millis?|millisec(ond)?s?": 1e3,
    "s|sec(ond)?s?": 1e6,
}
_DURATION = "(span)?(duration|latency|elapsed)(in)?"
# Tables that are known by their columns, with the microseconds in a unit of their `duration`.
_KNOWN_TABLES = {
    "traceid spanid parentspanid spanname servicename duration": 1e-3,  # ClickHouse's otel_traces
}
_IN_SECONDS = b"duration in seconds"
_NUMBER = r"^\s*-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*$"
_FAILURES = r"(?i)^\s*(\w*error|fail\w*|true|5\d\d|{})\s*$"
# What stands for no id. The first is a null or an empty cell.
NO_IDS = pa.array(["", "0", "-1", "0" * 16, "0" * 32, "\0" * 8, "null", "NULL", "None", "nan", r"\N"], TEXT)


def read_spans(
    columns: SpanColumns, table: pa.Table, starts: Times, parser: TimeParser
) -> tuple[Spans, Array]:
    """Read the span of each row. Also returns whether its duration is there but cannot be read."""
    lengths = plain(table[columns.length])
    if columns.unit is None:
        ends = parser.read(lengths)
        durations = parser.microseconds(ends) - parser.microseconds(starts)
        is_unknown = ends.ticks == UNREADABLE
    else:
        durations, is_unknown = _microseconds(lengths, columns.unit)
    is_bad = is_unknown & ~encode(lengths).missing() if is_unknown.any() else is_unknown
    durations[is_unknown | (durations < 0)] = UNKNOWN_DURATION

    flags = np.zeros(len(table), np.uint8)
    if columns.status:
        code = "1" if "error" in key(columns.status) else "2"  # OpenTelemetry's number for an error
        flags |= _marked(table[columns.status], {_FAILURES.format(code): FAILED})
    if columns.kind:
        kinds = {"(?i)client|producer|^[34]$": CLIENT, "(?i)server|consumer|^[25]$": SERVER}
        flags |= _marked(table[columns.kind], kinds)
    return Spans(durations, flags, hash_ids(table[columns.id]), hash_ids(table[columns.parent])), is_bad


def id_columns(names: Sequence[str]) -> tuple[str, ...]:
    """Find the columns with the ids of spans and of their parents, if there are both."""
    own, parent = usual(_USUAL["id"], names), usual(_USUAL["parent"], names)
    return (own, parent) if own and parent else ()


def in_seconds(head: pa.Table) -> pa.Table:
    """Note on a reader's first rows that their `duration` is in seconds."""
    return head.replace_schema_metadata((head.schema.metadata or {}) | {_IN_SECONDS: b""})


def with_span_events(options: Options, head: pa.Table, remembered: Reading) -> Options:
    """Name the service and the operation as the event of a table of spans, unless something else is named."""
    names = head.column_names
    is_named = options.event or options.message or options.trace
    is_remembered = remembered.event and all(spelled(name, names) for name in remembered.event)
    operation = usual(_USUAL["operation"], names)
    if is_named or is_remembered or _reads_flat(remembered) or not (operation and _has_span_ids(head)):
        return options
    return replace(options, event=tuple(filter(None, [usual(_USUAL["service"], names), operation])))


def find_span_columns(
    head: pa.Table, owner: str, roles: Roles, parser: TimeParser | None, is_cut: bool, remembered: Reading
) -> tuple[Roles, SpanColumns | None]:
    """Find the columns of a tree, if the input is to be read as one. The service then leads the event."""
    names = head.column_names
    found = {role: usual(keys, names) for role, keys in _USUAL.items()}
    service, length = found["service"], _length_column(head, found["end"])
    events = [field.column for field in roles.event]
    if not _has_span_ids(head):
        reason = "it has no columns such as span_id and parent_span_id"
    elif length is None:
        reason = (
            "the unit of its durations is unclear. Name their column duration_ns, duration_us, duration_ms "
            "or duration_s, or add an end_time"
        )
    elif not (parser and parser.tick):
        reason = "the unit of its start times is unclear. Give --time and --time-format"
    elif is_cut or not roles.case:
        reason = "its cases are not whole traces. Give --case the trace's id, and no --gap or --window"
    elif not remembered.spans and _has_no_parents(head, roles):
        reason = f'its column "{found["parent"]}" is empty'
    elif roles.message or not (service in events if service else len(events) == 1):
        reason = "the event is not the service and the operation. Leave --event and --message out"
    elif _reads_flat(remembered):
        warn(
            "The model was learned from a flat list of spans, so their parents and durations are not used, "
            "and a healthy service may be blamed. Learn a new model to read them as trees."
        )
        return roles, None
    else:
        if remembered.spans and remembered.spans.status and not found["status"]:
            warn(f'No errors are seen in {owner}: it has no column such as "{remembered.spans.status}".')
        in_order = tuple(sorted(roles.event, key=lambda field: field != Field(str(service))))
        ids = str(found["id"]), str(found["parent"])
        return replace(roles, event=in_order), SpanColumns(*ids, *length, found["status"], found["kind"])
    if remembered.spans:
        raise InputError(f"The model was learned from trees of spans, and {owner} gives none: {reason}.")
    if _has_span_ids(head) and not _reads_flat(remembered):
        warn(f"The spans of {owner} are read as a flat list, with no parents: {reason}.")
    return roles, None


def _reads_flat(remembered: Reading) -> bool:
    """Whether there is a model, and it was not learned from trees."""
    return not remembered.spans and bool(remembered.event or remembered.message or remembered.trace)


def _has_span_ids(head: pa.Table) -> bool:
    """Whether there are ids of spans and of their parents."""
    names = head.column_names
    ids = id_columns(names)
    return bool(ids) and bool(usual("traceid", names) or "span" in key("".join(ids)))


def _has_no_parents(head: pa.Table, roles: Roles) -> bool:
    """Whether the first rows have several spans to a trace, and yet no parent."""
    own, parent = (hash_ids(head[name]) for name in id_columns(head.column_names))
    traces = len(encode(roles.case[0].of(head)).distinct().names)
    return bool(len(np.unique(own)) >= 2 * traces > 0 and np.isin(parent, hash_ids(NO_IDS)).all())


def _length_column(head: pa.Table, end: str | None) -> tuple[str, float | None] | None:
    """Find the column that tells how long a span lasts, and its unit: by type, by name, or by the table."""
    if _IN_SECONDS in (head.schema.metadata or {}):
        return "duration", 1e6
    keys = {key(name): name for name in head.column_names}
    for own, name in keys.items():
        if re.match(_DURATION, own) and pa.types.is_duration(head[name].type):
            return name, 1.0
        for spellings, unit in _MICROSECONDS.items():
            if re.fullmatch(f"{_DURATION}({spellings})", own):
                return name, unit
    if end:
        return end, None
    units = (unit for columns, unit in _KNOWN_TABLES.items() if keys.keys() >= set(columns.split()))
    return next(((keys["duration"], unit) for unit in units), None)


def _microseconds(lengths: pa.Array, unit: float) -> tuple[Array, Array]:
    """Convert durations to whole microseconds. Also returns which are no numbers."""
    if pa.types.is_duration(lengths.type):
        lengths, unit = lengths.cast(pa.duration("us"), safe=False).cast(pa.int64()), 1.0
    elif is_text(lengths.type):
        is_number = pc.match_substring_regex(lengths, _NUMBER)
        lengths = pc.utf8_trim_whitespace(pc.if_else(is_number, lengths, None))
    numbers = lengths.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False) * unit
    is_unknown = ~(np.abs(numbers) < 2.0**60)
    numbers[is_unknown] = 0
    return np.rint(numbers, out=numbers).astype(np.int64), is_unknown


def _marked(column: pa.ChunkedArray, bits: dict[str, int]) -> Array:
    """For each row, the bits of the patterns that its value matches."""
    names, codes = encode(column)
    of_names = sum(mask(pc.match_substring_regex(names, pattern)) * bit for pattern, bit in bits.items())
    return np.asarray(of_names, np.uint8)[codes]


def hash_ids(column: pa.Array | pa.ChunkedArray) -> Array:
    """Hash ids by their text or bytes. A null counts as empty, and pandas' 12.0 as 12."""
    ids = whole(column)
    if pa.types.is_dictionary(ids.type):
        hashes = np.append(hash_ids(ids.dictionary), hash_ids(NO_IDS[:1]))
        return np.asarray(hashes[np.asarray(ids.indices.fill_null(len(hashes) - 1))])
    is_bytes = ids.type in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(ids.type)
    ids = ids.cast(pa.large_binary()) if is_bytes else as_text(ids)
    hashes, (_, offsets, data) = np.empty(len(ids), np.uint64), ids.buffers()
    if len(ids):
        data, offsets = memoryview(data or b"").toreadonly(), memoryview(offsets).toreadonly()
        starts = np.frombuffer(offsets, np.int64)[ids.offset :]
        _hash_words(np.frombuffer(data, np.uint8), starts, mask(ids.is_null()), hashes)
    return hashes


@kernel
def _hash_words(data: Array, offsets: Array, is_null: Array, hashes: Array) -> None:
    """Take eight bytes at a time, which is several times as quick as `hash_texts`."""
    for row in range(len(hashes)):
        start, stop = offsets[row], offsets[row + (not is_null[row])]
        if stop - start > 2 and data[stop - 2] == ord(".") and data[stop - 1] == ord("0"):
            stop -= 2
        value, rest = np.uint64(stop - start), stop - (stop - start) % 8
        for first in range(start, rest, 8):
            word = np.uint64(0)
            for at in range(8):
                word |= np.uint64(data[np.uint64(first + at)]) << np.uint64(8 * at)
            value = mix(value) ^ word
        value = mix(value)
        for at in range(rest, stop):
            value ^= np.uint64(data[at]) << np.uint64(8 * (at - rest))
        hashes[row] = mix(value)
