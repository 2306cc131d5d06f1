"""Files that come to a folder late, that hold no data, or that leave it."""

import os
import time

import pyarrow as pa
import pytest

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.hadoop import jvm
from pdfa_spark.engines.embedded import EmbeddedEngine
from pdfa_spark.incremental.streams.collecting import PATH
from pdfa_spark.incremental.streams.new_events import read_new_events
from pdfa_spark.incremental.streams.sources import open_stream
from pdfa_spark.inputs.options import Options
from tests.streaming.logs import written


def arrive(folder, name, days_old=0):
    """A file with one event, whose case is its name. Returns its URL, as Spark gives it."""
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"case,event,time\n{name},Order placed,2024-01-01 10:00:00\n")
    os.utime(folder / name, (time.time() - days_old * 86_400,) * 2)
    return f"file:{folder / name}"


def events_in(model, urls, **options):
    return read_new_events(
        pa.table({PATH: urls}), EmbeddedEngine(), Options(**options), model.reading, []
    ).log.size


@pytest.mark.parametrize("name", ["a.csv", "day=2024-01-01.csv"])
def test_a_file_that_is_gone_takes_no_other_with_it(model, tmp_path, caplog, name):
    urls = [arrive(tmp_path, each) for each in (name, "b.csv", "day=2024-01-02.csv")]
    (tmp_path / name).unlink()
    for listed in urls, urls[:1]:
        with pytest.raises(InputError, match=f"{name}, which Spark listed and which is now gone"):
            events_in(model, listed)
    assert events_in(model, urls, skip_bad_rows=True) == 2 and f"{name}, which is gone" in caplog.text


def test_a_local_folder_stays_local_under_another_default_file_system(model, tmp_path, monkeypatch):
    monkeypatch.setattr(jvm, "default_is_local", lambda: False)
    monkeypatch.setattr(jvm, "of_driver", lambda: pytest.fail("a local file was looked for in Hadoop"))
    assert events_in(model, [arrive(tmp_path, "a.csv"), arrive(tmp_path, "b [1]#?.csv")]) == 2


def test_notes_and_files_with_no_rows_are_passed_over(model, tmp_path):
    texts = {"README": "Drop files here.", "notes.md": "# Notes", "0.csv": "case,event,time\n"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    urls = [f"file:{tmp_path / name}" for name in texts]
    assert events_in(model, urls[:2]) == events_in(model, urls) == 0
    assert events_in(model, [*urls, arrive(tmp_path, "a.csv")]) == 1


def test_an_old_file_that_is_moved_in_is_read(spark, model, folders, tmp_path):
    arrive(folder := tmp_path / "arrivals", "new.csv")
    (folder / "README.txt").write_text("Drop files here.")
    query = model.score_stream(open_stream(spark, str(folder), None, {}), **folders)
    try:
        query.processAllAvailable()
        arrive(tmp_path, "old.csv", days_old=400)
        (tmp_path / "old.csv").rename(folder / "old.csv")
        query.processAllAvailable()
    finally:
        query.stop()
    assert [[row["case"] for row in rows] for rows in written(folders["output"]).values()] == [
        ["new.csv"],
        ["old.csv"],
    ]
