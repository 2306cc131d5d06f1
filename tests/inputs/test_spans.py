"""One trace, as each tracing tool exports it."""

import json
from base64 import b64encode

import pytest

import pdfa_spark
from pdfa_spark.inputs.formats import parts
from pdfa_spark.model.reading import Reading
from tests.inputs.helpers import read, refusal, save

TRACE, ROOT, CHILD = "ab" * 16, "01" * 8, "fe" * 8
START = 1_700_000_000 * 10**6  # microseconds
# The id, the parent, the service, the name, the start, the duration, the kind and whether it failed.
CALLS = [
    (CHILD, ROOT, "stock", "query", START + 10, 2000, "client", True),
    (ROOT, None, "shop", "GET /cb?token=s3cret", START, 5000, "server", False),
]
EVENTS = ["shop|GET /cb?token=<*>", "stock|query"]
METRICS = {"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "load" * 100}]}]}]}


def in_base64(text):
    return text and b64encode(bytes.fromhex(text)).decode()


def otlp(spelled=lambda text: text):
    def resource(own, parent, service, name, start, duration, kind, failed):
        span = {
            "traceId": spelled(TRACE),
            "spanId": spelled(own),
            "parentSpanId": spelled(parent),
            "name": name,
        }
        span |= {"startTimeUnixNano": start * 1000, "endTimeUnixNano": (start + duration) * 1000}
        span |= {"kind": 2 if kind == "server" else "SPAN_KIND_CLIENT", "status": {"code": 2 * failed}}
        attributes = [{"key": "service.name", "value": {"stringValue": service}}]
        return {"resource": {"attributes": attributes}, "scopeSpans": [{"spans": [span]}]}

    return {"resourceSpans": [resource(*call) for call in CALLS]}


def jaeger(own, parent, service, name, start, duration, kind, failed):
    span = {"traceID": TRACE, "spanID": own, "operationName": name, "startTime": start, "duration": duration}
    tags = [{"key": "span.kind", "value": kind}, {"key": "error", "value": failed}]
    references = [{"refType": "FOLLOWS_FROM", "spanID": "9"}, {"refType": "CHILD_OF", "spanID": parent}]
    return span | {"tags": tags, "processID": service, "references": parent and references}


def zipkin(own, parent, service, name, start, duration, kind, failed):
    span = {"traceId": TRACE, "id": own, "parentId": parent, "name": name, "timestamp": start}
    span |= {"duration": duration, "kind": kind.upper(), "localEndpoint": {"serviceName": service}}
    return span | {"tags": {"error": ""} if failed else {}}


def zipkin_1(own, parent, service, name, start, duration, kind, failed):
    note = {
        "timestamp": start,
        "value": "sr" if kind == "server" else "cs",
        "endpoint": {"serviceName": service},
    }
    span = {"traceId": TRACE, "id": own, "parentId": parent, "name": name, "duration": duration}
    return span | {"annotations": [note], "binaryAnnotations": [{"key": "error", "value": "500"}] * failed}


PROCESSES = {name: {"serviceName": name} for name in ("shop", "stock")}
ZIPKIN = [zipkin(*call) for call in CALLS]
EXPORTS = {
    "collector": [otlp()],
    "collector with metrics": [*[METRICS] * 20, otlp(), METRICS],
    "tempo": [{"trace": otlp(in_base64), "metrics": {"inspectedBytes": "9"}}],
    "tempo's batches": [{"batches": otlp(in_base64)["resourceSpans"]}],
    "jaeger's third api": [{"result": otlp()}],
    "jaeger": [{"data": [{"spans": [jaeger(*call) for call in CALLS], "processes": PROCESSES}]}],
    "zipkin": [ZIPKIN],
    "zipkin's search": [[ZIPKIN]],
    "zipkin's spans": ZIPKIN,
    "zipkin 1": [[zipkin_1(*call) for call in CALLS]],
}


def saved(path, records, indent=None):
    return save(path, "".join(json.dumps(record, indent=indent) + "\n" for record in records))


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("tool", EXPORTS)
def test_every_export_gives_the_same_columns(tool, indent, tmp_path):
    path = saved(tmp_path / "a.json", EXPORTS[tool], indent)
    assert read(path) == {TRACE: EVENTS}
    columns = ["span_id", "parent_span_id", "duration", "kind", "status"]
    rows = pdfa_spark.learn([EVENTS]).score(path, rows="events", keep=columns).select(columns).to_pylist()
    assert [list(row.values()) for row in rows[:2]] == [
        [ROOT, None, "0.005", "server", "ok"],
        [CHILD, ROOT, "0.002", "client", "error"],
    ]


def test_no_file_of_a_folder_is_dropped(tmp_path, engine):
    for number, records in enumerate(EXPORTS.values()):
        saved(tmp_path / f"{number}.json", records)
    as_flat_list = read(tmp_path, engine=engine, window=1000)  # a tree would have each span once
    assert sorted(sum(as_flat_list.values(), [])) == sorted(EVENTS * len(EXPORTS))


def test_spans_are_found_below_many_metrics(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 200_000)
    assert read(saved(tmp_path / "a.json", [*[METRICS] * 1500, otlp()])) == {TRACE: EVENTS}


@pytest.mark.parametrize(
    "records", [[METRICS], [{"a": otlp(), "b": otlp()}], [otlp(), {"error": "too large"}]]
)
def test_a_record_that_gives_no_span_is_named(records, tmp_path):
    saved(tmp_path / "a.json", [otlp()])
    saved(tmp_path / "b.json", records)
    assert "b.json" in refusal(tmp_path)


def test_earlier_readings_still_hold(tmp_path):
    tempo = saved(tmp_path / "a.json", EXPORTS["tempo's batches"])
    assert list(read(tempo, Reading.from_json({}))) == [in_base64(TRACE)]
    records = saved(tmp_path / "b.json", [ZIPKIN])
    assert read(records, event="localEndpoint.serviceName") == {TRACE: ["shop", "stock"]}
