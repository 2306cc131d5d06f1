"""Lines with no case or several, the order of files and of dates, half lines, and damaged text."""

import random
from pathlib import Path

import numpy as np
import pytest

import pdfa_spark
from pdfa_spark.inputs.formats import parts
from pdfa_spark.inputs.read import open_log
from tests.inputs.helpers import read, read_new, refusal, save, sources_of

JOB = r"job (\d+)"


def stamped(*messages):
    return "".join(f"2024-03-01 09:00:{at % 60:02} INFO {text}\n" for at, text in enumerate(messages))


def test_lines_with_no_case_are_counted_and_damage_is_still_refused(tmp_path, run):
    text = stamped("starting", "job 1 began", "idle")
    result = run("traces", save(tmp_path / "a.log", text), "--case", JOB)
    assert result.code == 0 and "2 lines with no case" in result.err and "bad" not in result.err
    assert "line 4" in refusal(save(tmp_path / "a.log", text + "2024-03-0 job 1 ended\n"), case=JOB)


def test_each_case_of_a_line_leads_back_to_it(tmp_path, engine, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 150)
    lines = ["idle", "job 1 waits for job 2 and job 1", "idle", "job 2 ends", "job 3 \x1e joins job 1"] * 3
    path = save(tmp_path / "a.log", stamped(*lines))
    with open_log(path, case=JOB, engine=engine, carried=()) as log:
        (batch,) = log.traces.gather()
    numbers = batch.input_rows.table["line"].to_numpy()[batch.input_rows.of_events]
    found = dict(zip(batch.cases.to_pylist(), map(list, np.split(numbers, batch.offsets[1:-1])), strict=True))
    assert found == {n: [at + 1 for at, line in enumerate(lines) if f"job {n}" in line] for n in "123"}


@pytest.mark.parametrize(
    ("stamps", "waits"),
    [
        (["Feb 28 23:59:50", "Mar  1 00:00:05"], [15]),
        (["Feb 28 23:59:50", "Feb 29 00:00:05", "Mar  1 00:00:05"], [15, 86400]),
        (["Dec 31 23:59:50", "Jan  1 00:00:05"], [15]),
        (["31.12 23:59:50", "01.01 00:00:05"], [15]),
    ],
)
def test_waits_between_dates_with_no_year(stamps, waits, tmp_path):
    path = save(tmp_path / "a.log", "".join(f"{stamp} host app[1]: tick\n" for stamp in stamps))
    with open_log(path, case="pid") as log:
        assert list(np.diff(log.traces.gather()[0].times) / 1e6) == waits


def test_times_of_day_across_midnight(tmp_path, engine):
    path = save(tmp_path / "a.log", "23:59:50 INFO job 1 began\n00:00:05 INFO job 1 ended\n")
    assert read(path, case=JOB) == {"1": ["job <*> began", "job <*> ended"]}
    rows = {"case": ["a", "a"], "event": ["x", "y"], "time": ["23:59:50", "00:00:05"]}
    assert "midnight" in refusal(rows, engine=engine)
    assert read(rows, time_format="%H:%M:%S") == {"a": ["y", "x"]}
    assert read(rows | {"case": ["a", "b"]}, engine=engine) == {"a": ["x"], "b": ["y"]}


@pytest.mark.parametrize(
    "names", [["a.log.10", "a.log.2", "a.log.1", "a.log"], ["a.log-20240228", "a.log-20240301", "a.log"]]
)
def test_rotated_files_are_read_oldest_first(names, tmp_path):
    words = ["first", "second", "third", "last"][: len(names)]
    paths = [save(tmp_path / name, f"{word}\n") for name, word in zip(names, words, strict=True)]
    assert read(tmp_path, case="none") == read(sorted(paths), case="none") == {"1": words}


def test_a_line_cut_anywhere_is_read_once_and_whole(tmp_path):
    text = stamped("job 1 began", "job 1 was sent on", "job 2 began", "job 2 was sent on")
    path, last_line = tmp_path / "a.log", text.rindex("2024")
    for cut in range(last_line + 1, len(text) - 1, 4):
        assert read(save(path, text[:cut]), case=JOB)["2"] == ["job <*> began"]
        sources = sources_of(path, case=JOB)
        assert read_new(save(path, text), sources, case=JOB) == {"2": ["job <*> was sent on"]}


def test_a_whole_last_line_needs_no_line_break(tmp_path):
    for last in ("job 2 began", "job 2 failed"):
        path = save(tmp_path / "a.log", stamped("job 1 began", "job 1 began again", last).rstrip())
        assert read(path, case=JOB)["2"] == [last.replace("2", "<*>")]
    records = '{"case": 1, "msg": "a"}\n{"case": 1, "msg": "b"}'
    assert read(save(tmp_path / "a.log", records)) == {"1": ["a", "b"]}
    assert read(save(tmp_path / "a.log", records[:-3])) == {"1": ["a"]}


def damaged(data, generator):
    pieces = [b"\n", b"\r", b"\0", b"\xff", b'"', b"\\", b"[", b"{", b"=", b"<*>", b"\x1b[", b" ", b"9" * 30]
    for _ in range(generator.randint(1, 6)):
        at, other = generator.randint(0, len(data)), generator.randint(0, len(data))
        inserted = generator.choice([*pieces, data[other : other + 40]]) * generator.choice([0, 1, 1, 50])
        data = data[:at] + inserted + data[at + generator.choice([0, 1, 10, 200]) :]
    return data


@pytest.mark.parametrize("seed", range(3))
def test_damaged_logs_end_in_traces_or_one_message(seed, tmp_path):
    generator, outcomes = random.Random(seed), set()
    samples = [path.read_bytes() for path in sorted(Path(__file__).with_name("exports").glob("*.log"))]
    choices = [{"case": r"(\d+)"}, {"window": 3, "skip_bad_rows": True}, {"templates": tmp_path / "t.txt"}]
    for _ in range(30):
        (tmp_path / "a.log").write_bytes(damaged(generator.choice(samples), generator))
        (tmp_path / "t.txt").write_bytes(damaged(b"order <*> <...>\n# note\n(a|b]\\ <*>\n", generator))
        try:
            traces = pdfa_spark.read_traces(
                tmp_path / "a.log", **{"case": "none"} | generator.choice(choices)
            )
            outcomes.add("traces" if len(traces) else "nothing")
        except pdfa_spark.InputError as error:
            outcomes.add("message" if "\n" not in str(error) else str(error))
    assert outcomes == {"traces", "message"}


def test_a_line_in_which_the_event_pattern_finds_nothing_is_left_out(tmp_path, run):
    requests = ['"GET /a HTTP/1.1" 200', '"-" 408', r'"\x16\x03\x01" 400', '"GET /b HTTP/1.1" 200']
    lines = (f"10.0.0.1 - - [01/Mar/2024:09:00:0{at} +0000] {text} 7\n" for at, text in enumerate(requests))
    path = save(tmp_path / "access.log", "".join(lines))
    options = {"case": r"^\S+", "event": r'"\w+ (\S+)', "time": r"\[(.*?)\]"}
    assert read(path, **options) == {"10.0.0.1": ["/a", "/b"]}
    assert (
        "Left out 2 lines" in run("traces", path, *(f"--{key}={value}" for key, value in options.items())).err
    )
    assert "--event" in refusal(path, **options | {"event": "PUT (.)"})


def test_a_log_that_was_truncated_under_its_writer_is_read(tmp_path):
    lines = [
        f"2024-03-01 09:00:0{at} INFO job 1 {word}\n" for at, word in enumerate(["began", "ran", "ended"])
    ]
    path = save(tmp_path / "a.log", "\0" * 300_000 + lines[0] + lines[1] + "\0" * 9 + lines[2])
    assert read(path, case=r"job (\d+)") == {"1": ["job <*> began", "job <*> ran", "job <*> ended"]}
