"""What other tools export: spans, XES with transitions, workbooks, and tables in odd orders."""

import json
import random
import zipfile
from datetime import datetime, time
from pathlib import Path

import pyarrow as pa
import pytest

import pdfa_spark
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.formats import parts
from pdfa_spark.model.reading import Reading
from pdfa_spark.storage.migrations import migrated_reading
from tests.inputs.helpers import read, reading_of, refusal, save

pytestmark = pytest.mark.slow_on_spark

EXPORTS = Path(__file__).parent / "samples/exports"
SPANS = {"aa": ["shop|get", "stock|get", "stock|query"], "bb": ["shop|get"]}
RIGHT = {
    "lifecycle.xes": (
        {},
        {"a": ["fix|start", "fix", "test|start", "test"], "b": ["fix|start", "test|start", "test", "fix"]},
    ),
    "newest_first.csv": ({}, {"a": ["open", "check", "pay", "ship"], "b": ["open", "pay"]}),
    "tie_break.jsonl": (
        {"case": "user_pseudo_id", "time": "event_timestamp,batch_event_index"},
        {"11.22": ["page_view", "add_to_cart", "purchase"]},
    ),
    "case_list.jsonl": ({"case": "items"}, {"i1": ["order", "pick"], "i2": ["order"]}),
    "journal_bytes.json": (
        {"case": "_PID", "message": "MESSAGE", "time": "__REALTIME_TIMESTAMP"},
        {"7": ["job started", "disk full", "job done"]},
    ),
    "event_viewer.csv": ({"case": "Source", "event": "Event ID"}, {"Svc": ["7040", "7036"]}),
    "json_stream.json": ({"case": "context.trace_id", "event": "name"}, {"aa": ["get", "query"]}),
    "sheet.xlsx": ({}, {"a": ["open", "pay"]}),
    "activity_id.csv": ({}, {"2": ["1", "8"]}),
    "xes_some_untimed.xes": ({}, {"a": ["begin", "open", "close", "finish"]}),
    "interval_start_end.csv": ({}, {"1": ["file", "pay"], "2": ["file"]}),
    "interval_compact.csv": ({"time": "timestamp_start"}, {"0001": ["cut", "weld"], "0002": ["cut"]}),
    "kibana.csv": ({"event": "event.action"}, {"a": ["open", "pay"]}),
    "utf16.csv": ({}, {"a": ["öffnen"]}),
    "ga4.jsonl": ({}, {"11.22": ["page_view", "purchase"]}),
    "otlp.json": ({}, SPANS),
    "jaeger.json": ({}, SPANS),
}


@pytest.mark.parametrize("name", RIGHT)
def test_export_gives_its_traces(name, engine):
    options, traces = RIGHT[name]
    assert read(EXPORTS / name, engine=engine, **options) == traces


@pytest.mark.parametrize("name", RIGHT)
def test_a_model_reads_an_export_as_it_was_learned(name):
    options, traces = RIGHT[name]
    remembered = Reading.from_json(reading_of(EXPORTS / name, **options).to_json())
    assert read(EXPORTS / name, remembered) == traces


def test_a_model_of_format_1_reads_as_it_did(tmp_path):
    numbers = save(tmp_path / "a.json", '{"case": "a", "event": 1.50}')
    quotes = save(tmp_path / "a.csv", 'case,event\na,"say \\"hi\\""\n')
    xes = Reading("xes", case=("case:concept:name",), event=("concept:name",), time=("time:timestamp",))
    for saved in (xes, Reading()):
        old = migrated_reading(saved, 1)
        for _ in ("as loaded", "after an update"):
            assert read(EXPORTS / "lifecycle.xes", old)["a"] == ["fix", "fix", "test", "test"]
            assert read(EXPORTS / "newest_first.csv", old)["a"] == ["open", "pay", "check", "ship"]
            assert read([numbers, quotes], old) == {"a": ["1.5", 'say \\hi\\""']}
            old = reading_of(EXPORTS / "lifecycle.xes", reading=old)


@pytest.mark.parametrize("name", ["otlp.json", "jaeger.json"])
def test_spans_in_any_layout_name_their_service(name, tmp_path):
    values = [json.loads(line) for line in (EXPORTS / name).read_text().splitlines()]
    merged = {key: [item for value in values for item in value[key]] for key in list(values[0])[:1]}
    for text in (
        json.dumps(merged),
        json.dumps(merged, indent=1),
        json.dumps(values),
        f"{json.dumps(merged)}\n{{}}",
    ):
        assert read(save(tmp_path / "a.json", text)) == SPANS
    assert reading_of(EXPORTS / name).event == ("service", "operation")
    assert read(EXPORTS / name, event="operation,status", where="service = 'shop'")["aa"] == ["get|ok"]


def test_a_caller_comes_before_a_span_that_starts_with_it(tmp_path):
    spans = [
        {
            "traceId": "t",
            "name": name,
            "parentSpanId": parent,
            "startTimeUnixNano": 17 * 10**17,
            "endTimeUnixNano": 17 * 10**17 + end,
        }
        for name, parent, end in [("query", "2", 5), ("call", "1", 7), ("root", "", 7)]
    ]
    path = save(tmp_path / "a.json", json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}))
    assert read(path, event="operation") == {"t": ["root", "call", "query"]}


def xes(traces, top=""):
    def attributes(values):
        return "".join(f'<string key="{key}" value="{value}"/>' for key, value in values.items())

    body = "".join(
        f"<trace>{attributes({'concept:name': name})}"
        + "".join(f"<event>{attributes(event)}</event>" for event in events)
        + "</trace>"
        for name, events in traces.items()
    )
    return f"<log>{top}{body}</log>"


def test_classifiers_and_transitions(tmp_path):
    events = [
        {"concept:name": "fix", "Work group": "A", "lifecycle:transition": step}
        for step in ("START", "COMPLETE")
    ]
    top = """<classifier name="Both" keys="concept:name 'Work group'"/>"""
    top += """<classifier name="Team" keys="Work group"/>"""
    path = save(tmp_path / "a.xes", xes({"k": events}, top))
    assert read(path) == {"k": ["fix|A|start", "fix|A"]}
    assert read(path, event="Team") == {"k": ["A", "A"]}
    assert read(path, event="concept:name") == {"k": ["fix", "fix"]}
    table = pa.Table.from_pylist([event | {"case": "k"} for event in events])
    assert read(table) == {"k": ["fix|start", "fix"]}


def test_a_transition_after_the_first_rows_counts(tmp_path):
    plain = {str(case): [{"concept:name": "a"}] * 50 for case in range(30)}
    late = {"late": [{"concept:name": "a", "lifecycle:transition": "start"}]}
    assert read(save(tmp_path / "a.xes", xes(plain | late)))["late"] == ["a|start"]


def test_traces_of_two_xes_files_stay_apart(tmp_path, engine):
    for name in "abc":
        save(tmp_path / f"{name}.xes", xes({"1": [{"concept:name": name}], name: [{"concept:name": "x"}]}))
    own = {name: ["x"] for name in "abc"}
    assert read(tmp_path, engine=engine) == {"1": ["a"], "1#2": ["b"], "1#3": ["c"]} | own


def test_workbook_with_notes_a_title_and_two_months(tmp_path):
    from openpyxl import Workbook

    book = Workbook()
    book.active.append(["Notes on the export"])
    for title, rows in {
        "March": [
            [7, "pay", datetime(2024, 3, 1), time(10)],
            [],
            [7.0, "open", datetime(2024, 3, 1), time(0)],
        ],
        "April": [["7", 1.5, datetime(2024, 4, 1), time(9)]],
    }.items():
        sheet = book.create_sheet(title)
        for row in [["Orders"], [], ["Case ID", "Activity", "Date", "Time"], *rows]:
            sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert read(path) == {"7": ["open", "pay", "1.5"]}
    assert pdfa_spark.learn([["a"]]).score(path, rows="events")["line"].to_pylist() == [6, 4, 4]
    assert "Excel workbook" in refusal(save(tmp_path / "b.xlsx", "case,event\n"))


@pytest.mark.parametrize("name", ["a.zip", "a.csv.zip", "a.csv", "a.xes", "a.json", "a.log", "a"])
def test_a_zip_is_called_one(name, tmp_path):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr("a.csv", "case,event\na,x\n")
    assert "is a zip archive" in refusal(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonocel", "{}"),
        ("a.csv", "ocel:eid,ocel:activity,ocel:type:order\ne1,a,[]\n"),
        (
            "a.json",
            json.dumps({"ocel:global-log": {}, "ocel:events": {"e1": {"ocel:activity": "a"}}}, indent=1),
        ),
        ("a.json", json.dumps({"objectTypes": [{"name": "order"}], "events": [{"id": "e1", "type": "a"}]})),
        ("a.xml", "<log><object-types></object-types><events/></log>"),
        ("a.xes", "<log><object-types></object-types><events/></log>"),
    ],
)
def test_an_object_centric_log_is_called_one(name, text, tmp_path):
    assert "object-centric" in refusal(save(tmp_path / name, text))


def test_a_guessed_case_column_of_one_event_cases_is_refused(tmp_path, engine):
    record = json.loads((EXPORTS / "one_event_cases.json").read_text())["Records"][0]
    path = save(tmp_path / "a.json", json.dumps({"Records": [record | {"requestID": n} for n in range(900)]}))
    assert 'case column "requestID" looks wrong' in refusal(path, engine=engine)
    assert len(read(path, case="requestID")) == 900


def test_further_time_columns_break_ties(engine):
    chance = random.Random(0)
    rows = [
        {
            "case": "a",
            "event": str(n % 100),
            "day": f"2024-03-0{chance.randint(1, 2)}",
            "clock": f"{chance.randint(9, 10)}:00",
        }
        | {"batch": chance.randint(9, 11), "index": chance.random()}
        for n in range(200)
    ]
    table = pa.Table.from_pylist(rows)
    for columns in (["day", "batch"], ["day", "clock", "batch", "index"], ["batch", "day"]):
        ordered = sorted(rows, key=lambda row: [row[c].zfill(5) if c == "clock" else row[c] for c in columns])
        assert read(table, time=",".join(columns), engine=engine) == {"a": [row["event"] for row in ordered]}
    assert "no readable time" in refusal(table, time="day,case")


@pytest.mark.parametrize("rising_row", [None, 1, 1300])
def test_ties_of_a_newest_first_file_are_read_from_the_bottom(rising_row, tmp_path, monkeypatch, engine):
    monkeypatch.setattr(parts, "PART_BYTES", 5000)
    monkeypatch.setattr(limits, "MAX_CSV_ROW", 2000)
    times = [9 if row == rising_row else (1500 - row) // 400 for row in range(1500)]
    save(tmp_path / "1.csv", "case,event,time\nb,x,1\nb,y,1\nb,z,2\n")
    save(
        tmp_path / "2.csv",
        "case,event,time\n" + "".join(f"a,e{row % 50},{at}\n" for row, at in enumerate(times)),
    )
    rows = sorted(range(1500), key=lambda row: (times[row], row if rising_row else -row))
    assert read(tmp_path, engine=engine) == {"b": list("xyz"), "a": [f"e{row % 50}" for row in rows]}


def test_a_json_case_may_first_be_an_array_late_in_the_file(tmp_path):
    cases = ["a"] * 1200 + [["p", 7], "p", "[x", None, []]
    path = save(tmp_path / "a.jsonl", "".join(json.dumps({"case": c, "event": "e"}) + "\n" for c in cases))
    assert read(path, skip_bad_rows=True) == {"a": ["e"] * 1200, "p": ["e", "e"], "7": ["e"], "[x": ["e"]}


def test_a_row_belongs_to_each_case_of_its_list_once():
    table = pa.table({"case": [[1, 2, 1], [2], []], "event": list("xyz"), "time": [1, 2, 3]})
    assert "row 3 of the data has no case" in refusal(table)
    assert read(table, skip_bad_rows=True) == {"1": ["x"], "2": ["x", "y"]}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('{"case": ["a"], "event": "x"}\n{"case": "a", "event": "y"}', {}),
        ('{"user_id": null, "device_id": "a", "event": "x"}\n{"device_id": "a", "event": "y"}', {}),
        ('{"in": {"id": "a"}, "event": "x", "tags": [{"event": "z"}]}', {"case": "in.id"}),
    ],
)
def test_the_case_of_odd_json_records(text, options, tmp_path):
    assert read(save(tmp_path / "a.json", text), **options) == {"a": ["x", "y"][: len(text.splitlines())]}
