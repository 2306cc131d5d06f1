"""ORC and Avro files, written by their own libraries."""

import sys
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import fastavro
import pyarrow as pa
import pytest
from pyarrow import orc

import pdfa_spark
from tests.inputs.helpers import read, refusal

START = datetime(2025, 5, 13, tzinfo=timezone.utc)
STEPS = ["open", "pay", "ship"]
USER = {"type": "record", "name": "User", "fields": [{"name": "id", "type": "long"}]}
USER["fields"].append({"name": "boss", "type": ["null", "User"]})
FIELDS = {
    "case": {"type": "string", "logicalType": "uuid"},
    "event": {"type": "enum", "name": "Step", "symbols": STEPS},
    "time": ["null", {"type": "long", "logicalType": "timestamp-millis"}],
    "user": ["null", USER],
    "amount": {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
    "either": ["null", "long", "string"],
    "tags": {"type": "array", "items": "string"},
    "more": {"type": "map", "values": "long"},
}


def write_avro(path, cases, codec="null"):
    records = [
        {
            "case": UUID(int=case),
            "event": step,
            "time": START + timedelta(seconds=at),
            "user": {"id": case, "boss": {"id": 0, "boss": None}} if case else None,
            "amount": Decimal("12.50"),
            "either": at or "first",
            "tags": STEPS[: at + 1],
            "more": {"at": at},
        }
        for case in range(cases)
        for at, step in reversed(list(enumerate(STEPS)))
    ]
    schema = {"type": "record", "name": "Row", "fields": [{"name": k, "type": v} for k, v in FIELDS.items()]}
    with open(path, "wb") as stream:
        fastavro.writer(stream, schema, records, codec)
    return path


@pytest.fixture
def stripes(tmp_path, monkeypatch):
    """An ORC file of many stripes and parts, whose row 5,000 has no event."""
    monkeypatch.setattr("pdfa_spark.inputs.formats.orc.CHUNK_ROWS", 2000)
    events = [None if row == 4999 else STEPS[row % 3] for row in range(6000)]
    table = pa.table({"user": [{"id": row // 3} for row in range(6000)], "event": events})
    orc.write_table(table, tmp_path / "log.orc", stripe_size=1, batch_size=500)
    assert orc.ORCFile(tmp_path / "log.orc").nstripes == 12
    return tmp_path / "log.orc"


def test_both_formats_on_both_engines(stripes, tmp_path, engine):
    expected = {str(case): STEPS for case in range(2000)} | {"1666": ["open", "ship"]}
    assert read(stripes, skip_bad_rows=True, engine=engine) == expected
    path = write_avro(tmp_path / "log.avro", 2, "snappy")
    assert read(path, engine=engine) == {str(UUID(int=case)): STEPS for case in range(2)}


def test_a_bad_row_of_orc_is_numbered_within_its_file(stripes):
    assert f"row 5000 of {stripes}" in refusal(stripes)


@pytest.mark.parametrize("codec", ["deflate", "zstandard", "bzip2"])
def test_every_type_of_avro_is_a_column(tmp_path, codec, monkeypatch):
    monkeypatch.setattr("pdfa_spark.inputs.formats.avro._BLOCK_RECORDS", 3)  # the first block has no user
    path = write_avro(tmp_path / "log.avro", 2, codec)
    assert read(path, case="user.id", event="either,amount,more", skip_bad_rows=True) == {
        "1": [f'{either}|12.50|{{"at": {at}}}' for at, either in enumerate(["first", 1, 2])]
    }
    assert pdfa_spark.read_traces(path, trace="tags")["events"].to_pylist()[:2] == [STEPS, STEPS[:2]]


def test_a_file_that_was_cut_short_is_refused(stripes, tmp_path):
    for path in (stripes, write_avro(tmp_path / "log.avro", 500)):
        path.write_bytes(path.read_bytes()[:-40])
        assert refusal(path, skip_bad_rows=True).startswith("Cannot read")


def test_a_file_with_no_records_is_empty(tmp_path):
    orc.write_table(pa.schema({"case": pa.string(), "event": pa.string()}).empty_table(), tmp_path / "a.orc")
    for path in (tmp_path / "a.orc", write_avro(tmp_path / "a.avro", 0)):
        assert "is empty" in refusal(path)


def test_avro_names_its_extra(tmp_path, monkeypatch):
    path = write_avro(tmp_path / "log.avro", 1)
    monkeypatch.setitem(sys.modules, "fastavro", None)
    assert "pdfa-spark[avro]" in refusal(path)
