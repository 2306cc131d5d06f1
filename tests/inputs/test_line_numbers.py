"""The line that a result gives for an event is the line on which it stands in its file."""

import gzip
import io
import json
import random
from dataclasses import replace

import pytest

import pdfa_spark
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.formats import parts
from pdfa_spark.inputs.read import open_input, read_log

COUNT = 600


@pytest.fixture(scope="module")
def model():
    return pdfa_spark.learn([["a", "b"]] * 50)


def csv_row(number, chance):
    note = chance.choice(["plain"] * 60 + ['"two\nlines"', '"three\n\nlines"'])
    return chance.choice([""] * 60 + ['broken,"over\ntwo"\n', ",,\n"]) + f"c{number % 7},e{number}.,{note}"


FORMATS = {
    "csv": ("Export of Monday\n\ncase,event,note\n", csv_row, {}),
    "json": ("", lambda number, _: json.dumps({"case": number % 7, "event": f"e{number}."}), {}),
    "log": (
        "",
        lambda n, _: f"2024-03-01 12:00:00 INFO e{n}.\n  at a.b(C)",
        {"event": r"e\d+\.", "window": 9},
    ),
    "lines": ("", lambda number, _: f"e{number}.", {}),
    "id-lines": ("", lambda number, _: f"c{number},e{number}.", {}),
}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("ending, newline", [("txt", "\n"), ("txt", "\r\n"), ("gz", "\n")])
def test_lines_are_true_in_ranges_blocks_and_archives(model, tmp_path, monkeypatch, format, ending, newline):
    monkeypatch.setattr(parts, "PART_BYTES", 2500)
    monkeypatch.setattr(limits, "MAX_CSV_ROW", 700)
    (top, row, options), chance = FORMATS[format], random.Random(0)
    text = top + "".join(row(n, chance) + chance.choice(["\n"] * 40 + ["\n\n"]) for n in range(COUNT))
    path, data = tmp_path / f"input.{ending}", text.replace("\n", newline).encode()
    path.write_bytes(gzip.compress(data) if ending == "gz" else data)

    rows = model.score(path, format=format, rows="events", running=True, skip_bad_rows=True, **options)

    lines = text.split("\n")
    assert len(rows) == COUNT and set(rows["file"].to_pylist()) == {str(path)}
    assert all(row["event"] in lines[row["line"] - 1] for row in rows.to_pylist())


@pytest.mark.parametrize("size", [1, 2, 3, 100])
def test_line_breaks_are_counted_across_reads(size, monkeypatch):
    monkeypatch.setattr(parts, "HEAD_BYTES", size)
    text, breaks = b"a\r\n\r\nb\rc\n\r\r\nd\n", parts.LineBreaks()
    assert b"".join(breaks.passing(io.BytesIO(text))) == text
    assert breaks.count == len(text.splitlines())


def test_lines_count_from_the_top_of_a_file_that_is_read_from_its_middle(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 500)
    text = "case,event\n" + "".join(f"{line},x\n" for line in range(2, 1000))
    (path := tmp_path / "a.csv").write_text(text)
    with open_input(path) as opened:
        source = opened.source.narrowed((), {str(path): text.index("300,")})
        (batch,) = read_log(replace(opened, source=source), carried=[]).traces.gather()
    lines = batch.input_rows.table["line"].take(batch.input_rows.of_events).to_pylist()
    assert lines == list(map(int, batch.cases.to_pylist())) == list(range(300, 1000))


def test_a_broken_row_below_a_cell_of_several_lines_is_named_by_its_line(model, tmp_path):
    (path := tmp_path / "a.csv").write_text('case,event,note\n1,a,"x\ny\nz"\n1,b,\n1,b,,,far\n')
    with pytest.raises(InputError, match="line 6 of"):
        model.score(path)


def test_xes_gives_the_line_of_the_event_element(model, tmp_path):
    events = "".join(f'<event><string key="concept:name" value="{name}"/></event>\n\n' for name in "ab")
    (path := tmp_path / "a.xes").write_text(f"<log>\n<trace>\n{events}</trace></log>")
    assert model.score(path, rows="events")["line"].to_pylist() == [3, 5]
