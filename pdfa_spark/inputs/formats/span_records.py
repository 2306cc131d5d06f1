"""Find the spans in a JSON record of OpenTelemetry (OTLP), Jaeger or Zipkin."""

import re
from base64 import b64decode
from collections.abc import Iterator
from typing import Any

from pdfa_spark.traces.spans import NO_SERVICE

Span = dict[str, Any]  # the values of its columns

OTLP_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
OTHER_SIGNALS = re.compile(r"(?:resource|scope|instrumentationLibrary)_?(?i:metrics|logs|profiles)")

_OTLP_RESOURCES = ("resourceSpans", "resource_spans", "batches")  # the last is Tempo's
_ERROR_CODES = (2, "STATUS_CODE_ERROR")
_KINDS = ("unspecified", "internal", "server", "client", "producer", "consumer")  # by OTLP's numbers
_ZIPKIN_1_KINDS = {"cs": "client", "sr": "server", "ms": "producer", "mr": "consumer"}
_BASE64_ID = re.compile(r"[\w+/-]{11}=|[\w+/-]{22}==")  # of 8 or 16 bytes


def spans_in(record: Any) -> Iterator[Span]:
    """Yield the spans of `record`, under any wrappers. Raises if it holds something else in their place."""
    if isinstance(record, list):
        for item in record:
            yield from spans_in(item)
    elif "spans" in record:
        yield from _from_jaeger(record)
    elif "traceId" in record:
        yield _from_zipkin(record)
    elif record.keys() & OTLP_SCOPES or record.keys() == {"resource"}:
        yield from _from_otlp(record)
    elif lists := [record[name] for name in (*_OTLP_RESOURCES, "data") if name in record]:
        yield from spans_in([items or [] for items in lists])
    elif record and not any(map(OTHER_SIGNALS.fullmatch, record)):
        yield from spans_in(_wrapped(record))


def _wrapped(record: dict[str, Any]) -> Any:
    """Open a wrapper, such as Tempo's `trace` or Jaeger's `result`. Statistics may stand beside it."""
    if names := [name for name in ("trace", "traces", "result") if name in record]:
        return record[names[0]] or []
    (only,) = (value for value in record.values() if isinstance(value, dict | list))
    return only


def with_hex_ids(span: Span) -> Span:
    """Rewrite ids from base64, as protobuf's JSON has them, so that a trace has one id in every export."""
    for name in ("trace_id", "span_id", "parent_span_id"):
        if isinstance(text := span[name], str) and text.endswith("=") and _BASE64_ID.fullmatch(text):
            span[name] = b64decode(text, "-_").hex()
    return span


def _first(record: dict[str, Any], *names: str) -> Any:
    return next((record[name] for name in names if name in record), None)


def _kind(given: Any) -> str:
    """Spell the kind of a span, such as 2, SPAN_KIND_SERVER or SERVER, in one way."""
    kind = _KINDS[given] if given in range(len(_KINDS)) else str(given or "").lower().rpartition("_")[2]
    return kind if kind in _KINDS[1:] else "internal"


def _from_otlp(resource: dict[str, Any]) -> Iterator[Span]:
    shared = _otlp_attributes(resource.get("resource") or {})
    for scope in _first(resource, *OTLP_SCOPES) or ():
        for span in scope.get("spans") or ():
            start = int(_first(span, "startTimeUnixNano", "start_time_unix_nano"))
            end = int(_first(span, "endTimeUnixNano", "end_time_unix_nano") or start)
            yield (shared | _otlp_attributes(span)) | {
                "trace_id": _first(span, "traceId", "trace_id"),
                "span_id": _first(span, "spanId", "span_id"),
                "parent_span_id": _first(span, "parentSpanId", "parent_span_id"),
                "service": shared.get("attributes.service.name", NO_SERVICE),
                "operation": span.get("name"),
                "start_time": start,
                "duration": (end - start) / 1e9,
                "kind": _kind(span.get("kind")),
                "status": "error" if (span.get("status") or {}).get("code") in _ERROR_CODES else "ok",
            }


def _otlp_attributes(owner: dict[str, Any]) -> Span:
    """Read the attributes of a span or a resource. Each value is an object whose one key is its type."""
    pairs = ((pair["key"], pair.get("value") or {}) for pair in owner.get("attributes") or ())
    return {f"attributes.{key}": next(iter(value.values()), None) for key, value in pairs}


def _from_jaeger(trace: dict[str, Any]) -> Iterator[Span]:
    for span in trace["spans"] or ():
        process = span.get("process") or trace["processes"][span["processID"]]
        tags = [*(process.get("tags") or ()), *(span.get("tags") or ())]
        attributes = {f"attributes.{tag['key']}": tag.get("value") for tag in tags}
        references = sorted(span.get("references") or (), key=lambda each: each.get("refType") != "CHILD_OF")
        yield attributes | {
            "trace_id": span.get("traceID") or trace["traceID"],
            "span_id": span.get("spanID"),
            "parent_span_id": references[0]["spanID"] if references else None,
            "service": process["serviceName"] or NO_SERVICE,
            "operation": span.get("operationName"),
            "start_time": int(span["startTime"]) * 1000,
            "duration": float(span.get("duration") or 0) / 1e6,
            "kind": _kind(attributes.get("attributes.span.kind")),
            "status": "error" if attributes.get("attributes.error") in (True, "true") else "ok",
        }


def _from_zipkin(span: dict[str, Any]) -> Span:
    """Read a span of Zipkin. In its version 1 the service, the kind and the tags are in annotations."""
    notes, pairs = span.get("annotations") or [], span.get("binaryAnnotations") or []
    tags = {pair["key"]: pair.get("value") for pair in pairs} | (span.get("tags") or {})
    endpoints = [span.get("localEndpoint"), *(each.get("endpoint") for each in (*notes, *pairs))]
    kinds = [span.get("kind"), *(_ZIPKIN_1_KINDS.get(note.get("value")) for note in notes)]
    return {f"attributes.{key}": value for key, value in tags.items()} | {
        "trace_id": span["traceId"],
        "span_id": span["id"],
        "parent_span_id": span.get("parentId"),
        "service": next(
            (each["serviceName"] for each in endpoints if each and each.get("serviceName")), NO_SERVICE
        ),
        "operation": span.get("name"),
        "start_time": int(span.get("timestamp") or min(note["timestamp"] for note in notes)) * 1000,
        "duration": float(span.get("duration") or 0) / 1e6,
        "kind": _kind(next(filter(None, kinds), None)),
        "status": "error" if tags.get("error") not in (None, False, "false") else "ok",
    }
