"""Ordinary inputs that are easy to misread, and real logs."""

import csv
from pathlib import Path

import pytest

from tests.inputs.helpers import read, refusal

pytestmark = pytest.mark.slow_on_spark

SAMPLES = Path(__file__).parent / "samples"
ODD = [
    'say "hi"',
    "db:write",
    "</script><b>bold</b>",
    "=1+1",
    "C:\\new\\table",
    "two\nlines, one comma",
    "注文 確定",
]
RIGHT = {
    "unsorted_ties.csv": {"b": ["open", "pack", "ship"], "a": ["open", "pay", "confirm"]},
    "offsets.csv": {"a": ["first", "second", "third"]},
    "ids_like_values.csv": {"NA": ["01", "NaN"], "null": ["1"], "007": ["1.0"], "7": ["true"]},
    "spreadsheet.csv": {"T1": ["Eröffnet", "Geprüft", "Geschlossen"]},
    "odd_names.csv": {"a": ODD},
    "far_future.xes": {"p1": ["admit", "discharge"]},
    "short_hex.txt": {"1": ["5d5de21c"], "2": ["09a53393", "5d5de21c"], "3": ["1e5", "3d91fa85", "09a53393"]},
}


@pytest.mark.parametrize("name", RIGHT)
def test_sample_gives_its_traces_in_order_of_first_appearance(name, engine):
    found = read(SAMPLES / name, engine=engine, format="lines" if name.endswith(".txt") else None)
    assert list(found.items()) == list(RIGHT[name].items())


def test_ambiguous_dates_are_refused(engine):
    assert "--time-format" in refusal(SAMPLES / "ambiguous_dates.csv", engine=engine)


def test_wrong_length_is_refused(engine):
    message = refusal(SAMPLES / "wrong_length.dat", engine=engine, format="abbadingo")
    assert "line 3" in message and "length 4" in message and "2 events" in message


@pytest.mark.parametrize(
    ("names", "sizes"),
    [
        (["sepsis.csv", "SEPSIS.xes.gz"], (1050, 15214, 16)),
        (["receipt.csv", "receipt.parquet", "receipt.xes.gz"], (1434, 8577, 27)),
    ],
)
def test_real_log_is_the_same_in_every_format(names, sizes, shared, engine):
    first, *others = (read(shared / "data/process" / name, engine=engine) for name in names)
    events = [event for trace in first.values() for event in trace]
    assert (len(first), len(events), len(set(events))) == sizes
    assert all(other == first for other in others)


def test_raw_hdfs_messages_give_few_templates(shared):
    traces = read(shared / "data/hdfs/hdfs_events_2percent.parquet")
    events = [event for trace in traces.values() for event in trace]
    assert (len(traces), len(events)) == (11_501, 222_579)
    assert 25 <= len(set(events)) <= 35


def test_process_id_is_the_case_of_a_syslog(shared, engine):
    traces = read(shared / "data/rawlogs/OpenSSH_2k.log", case=r"sshd\[(\d+)\]", engine=engine)
    with open(shared / "data/rawlogs/OpenSSH_2k.log_structured.csv") as file:
        pids = [row["Pid"] for row in csv.DictReader(file)]
    assert {case: len(trace) for case, trace in traces.items()} == {pid: pids.count(pid) for pid in set(pids)}
