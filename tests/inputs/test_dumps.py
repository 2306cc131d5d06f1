"""Tables as database clients, spreadsheets and analytics tools dump them."""

import json
import zipfile

import pytest
from openpyxl import Workbook

from pdfa_spark.inputs.formats import parts
from pdfa_spark.model.reading import Reading
from tests.inputs.helpers import read, reading_of, refusal, save

RIGHT = {"a": ["open", "pay"], "b": ["open"]}
ROWS = "a,pay,2\nb,open,1\na,open,1\n"
FIRST_EDITION = Reading.from_json({})
CLIENTS = {
    "psql": " case | event | time\n------+-------+-----\n a | pay | 2\n b | open | 1\n a | open | 1\n"
    "(3 rows)\n",
    "sqlcmd": f"case,event,time\n----,-----,----\n{ROWS}\n(3 rows affected)\n"
    "\nCompletion time: 2024-03-01T09:00\n",
    "sqlplus, saved by a spreadsheet": f"case,event,time\n----,-----,-\n{ROWS}3 rows selected.,,\n",
    "mysql": "+--+--+--+\n| case | event | time |\n+--+--+--+\n| a | pay | 2 |\n| b | open | 1 |\n"
    "| a | open | 1 |\n+--+--+--+\n3 rows in set (0.00 sec)\n",
}


def workbook(path, **sheets):
    book = Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("client", CLIENTS)
def test_rules_and_footers_are_no_rows(client, tmp_path):
    assert read(save(tmp_path / "a.csv", CLIENTS[client])) == RIGHT


@pytest.mark.parametrize("mark", [r"\N", "NULL", "#N/A", "#REF!"])
def test_a_mark_for_no_value_is_no_case_and_no_id(mark, tmp_path):
    rows = [["case", "event", "id"], ["a", "open", mark], ["a", "NULL", mark], [mark, "ping", "1"]]
    table = save(tmp_path / "a.csv", "\n".join(map(",".join, rows)))
    for path in (table, workbook(tmp_path / "a.xlsx", log=rows)):
        assert f"line 4 of {path} has no case" in refusal(path)
        assert read(path, distinct="id", skip_bad_rows=True) == {"a": ["open", "NULL"]}
        assert read(path, FIRST_EDITION) == {"a": ["open", "NULL"], mark: ["ping"]}


def test_columns_name_a_file_with_no_header(tmp_path, monkeypatch, engine):
    monkeypatch.setattr(parts, "PART_BYTES", 1000)
    save(tmp_path / "1.csv", ROWS.replace(",", ";"))
    save(tmp_path / "2.csv", "c,page,3\n" * 500)
    save(tmp_path / "3.csv", "Time,Event,Case\n1,open,d\n")
    workbook(tmp_path / "4.xlsx", log=[["e", "open", 1]])
    more = {"c": ["page"] * 500, "d": ["open"], "e": ["open"]}
    assert read(tmp_path, columns="case,event,time", engine=engine) == RIGHT | more


def test_a_model_remembers_the_columns(tmp_path):
    bare = save(tmp_path / "a.csv", ROWS)
    model = Reading.from_json(reading_of(bare, columns=["case", "event", "time"]).to_json())
    assert read(bare, model) == RIGHT
    assert read(save(tmp_path / "b.csv", f"order_id,activity,ts\n{ROWS}"), model) == RIGHT
    assert "--columns" in refusal(bare, model, columns="none")
    for names in ("case,event", "case,event,time,user"):
        assert "--columns names" in refusal(bare, columns=names)


def test_a_file_whose_rows_would_be_lost_is_named(tmp_path):
    good, rows = save(tmp_path / "a.csv", f"case,event,time\n{ROWS}"), [["c", "open", 1], ["c", "pay", 2]]
    header = ["case", "event", "time"]
    for path in (
        save(tmp_path / "sorted.csv", f"{ROWS}case,event,time\n"),
        workbook(tmp_path / "hidden.xlsx", hidden=[header, *rows]),
        workbook(tmp_path / "template.xlsx", template=[header], log=rows),
        workbook(tmp_path / "one.xlsx", log=rows[:1]),
    ):
        assert path.name in refusal([good, path])
    empty = workbook(tmp_path / "empty.xlsx", log=[["Orders"], header])
    assert read([good, empty, save(tmp_path / "b.csv", "Orders,,\ncase,event,time\n")]) == RIGHT


def test_sheets_and_files_that_are_passed_over_are_named_if_they_hold_data(tmp_path, run):
    header, rows = ["case", "event", "time"], [["c", "open", 1], ["c", "pay", 2]]
    sheets = {"log": [header, *rows], "wider": [[*header, "note"], *rows], "bare": rows, "notes": [["Hello"]]}
    save(tmp_path / "1.csv", f"case,event,time\n{ROWS}")
    workbook(tmp_path / "2.xlsx", **sheets, hidden=[header, *rows])
    for name in ("_old.csv", "readme_events.csv.gz", "README.md", "_SUCCESS", "._1.csv", "_temporary/_a.csv"):
        save(tmp_path / name, "case,event,time\nz,open,1\n")
    assert read(tmp_path) == RIGHT | {"c": ["open", "pay"]}
    told = [line.partition("Passing over ")[2] for line in run("traces", tmp_path).err.splitlines()]
    assert [line.replace(f"{tmp_path}/", "").split(" because")[0].split(":")[0] for line in told if line] == [
        "_old.csv",
        "readme_events.csv.gz",
        '"wider", "bare", "hidden" in 2.xlsx',
    ]


def test_a_workbook_that_is_open_and_has_escapes(tmp_path):
    rows = [["case", "event_x000D_"], ["a", "open_x000D_\n"], ["a", "pay_x0020_now"]]
    workbook(tmp_path / "a.xlsx", log=rows)
    save(tmp_path / "~$a.xlsx", "\x03ann")
    assert read(tmp_path) == {"a": ["open", "pay now"]}


def test_a_strict_workbook_is_called_one(tmp_path):
    usual, strict = b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml"
    ordinary = workbook(tmp_path / "a.xlsx", log=[["case", "event"], ["a", "open"]])
    with zipfile.ZipFile(ordinary) as source, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(usual, strict))
    assert "Strict Open XML" in refusal(tmp_path / "b.xlsx")


def test_an_optional_id_gives_way_to_a_complete_one():
    table = {"user_id": [None, "u", None], "client_id": list("aab"), "event": ["open", "pay", "open"]}
    assert read(table) == RIGHT
    assert read(table, skip_bad_rows=True) == {"u": ["pay"]}
    damaged = {"order_id": [*"aabbc", None], "user_id": ["u"] * 6, "event": list("xyxyxy")}
    assert "row 6 of the data has no case" in refusal(damaged)


def test_an_event_id_is_the_event_only_if_it_repeats():
    table = {"case": list("aaaaaa"), "message": ["open", "pay"] * 3}
    assert read(table | {"EventId": list("123456")}) == {"a": ["open", "pay"] * 3}
    assert read(table | {"EventId": list("121212")}) == {"a": list("121212")}


@pytest.mark.parametrize(("start", "end"), [("Start Timestamp", "Complete Timestamp"), ("begin", "end_time")])
def test_of_a_start_and_an_end_the_start_is_taken(start, end):
    table = {"case": ["a", "a"], "event": ["pay", "open"], start: ["2024-03-02 09:00", "2024-03-01 09:00"]}
    assert read(table | {end: ["2024-03-03 09:00", "2024-03-04 09:00"]}) == {"a": ["open", "pay"]}


def test_a_nested_time_with_a_usual_name_settles_a_doubt(tmp_path):
    records = (
        {"case": "a", "event": event, "about": {"time": 1700000000 + at, "sent_time": 1700000009 - at}}
        for event, at in (("pay", 2), ("open", 1))
    )
    assert read(save(tmp_path / "a.json", "\n".join(map(json.dumps, records)))) == {"a": ["open", "pay"]}


@pytest.mark.slow_on_spark
def test_real_dumps_give_their_traces(shared, engine, run, tmp_path):
    folder, wrong = shared / "inputs/dumps", {}
    for dump in json.loads((folder / "expected.json").read_text()):
        output = tmp_path / f"{dump['file']}.jsonl"
        result = run("traces", folder / dump["file"], *dump["options"], "--engine", engine, "-o", output)
        rows = [] if result.code else map(json.loads, output.read_text().splitlines())
        if (found := {row["case"]: row["events"] for row in rows}) != dump["traces"]:
            wrong[dump["file"]] = found or result.err
    assert not wrong
