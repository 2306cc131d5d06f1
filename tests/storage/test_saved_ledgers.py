"""Models that earlier releases saved must still count none of their inputs twice.

`python tests/storage/test_saved_ledgers.py FOLDER` saves those of the code on the path. Never change a
release's.
"""

import io
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.csv as pacsv
import pytest

import pdfa_spark

SAVED = Path(__file__).with_name("saved_ledgers")
RELEASES = sorted(path.name for path in SAVED.glob("*"))


def dated(*days, cases=range(20)):
    rows = [
        f"{day}-{case},{event},2024-03-{day:02} 10:{case:02}:0{step}\n"
        for day in days
        for case in cases
        for step, event in enumerate(["open", "pay" if case % (day + 1) else "hold"])
    ]
    return "case,event,time\n" + "".join(rows)


def undated(*days):
    """Each day has the same cases."""
    rows = [f"{case},{event},{day}\n" for day in days for case in range(20) for event in ("open", "pay")]
    return "case,event,day\n" + "".join(rows)


def in_memory(text):
    return pacsv.read_csv(io.BytesIO(text.encode()))


@pytest.fixture(params=RELEASES)
def added(request, tmp_path):
    """How many traces an input adds to a saved model. It must be the same once the model is saved anew."""

    def count(name, data, **options):
        if isinstance(data, str):
            (tmp_path / "log.csv").write_text(data)
            data = tmp_path / "log.csv"
        model = pdfa_spark.load(SAVED / request.param / f"{name}.json")
        if options.pop("updated", False):
            other = dated(9) if name == "dated" else "case,event,day\nz,open,1\n"
            pdfa_spark.learn(in_memory(other), from_model=model, complete=True, output=tmp_path / "model")
            model = pdfa_spark.load(tmp_path / "model")
        after = pdfa_spark.learn(data, from_model=model, complete=True, **options)
        return after.summary["traces"] - model.summary["traces"]

    return count


@pytest.mark.parametrize("updated", [False, True])
def test_a_dated_log(added, updated):
    assert added("dated", dated(1), updated=updated) == 0
    assert added("dated", dated(1).replace(",", ";"), updated=updated) == 0
    assert added("dated", in_memory(dated(2)), updated=updated) == 0
    assert added("dated", dated(1, 3), updated=updated) == 20  # the lines that were appended
    assert added("dated", dated(3), updated=updated) == 20
    for overlap in dated(3, 1), dated(1, cases=range(5, 30)):
        with pytest.raises(pdfa_spark.InputError, match="count twice"):
            added("dated", overlap, updated=updated)


@pytest.mark.parametrize("updated", [False, True])
def test_a_log_with_no_dates_under_a_filter(added, updated):
    assert added("filtered", undated(1, 2), where="day = 1", updated=updated) == 0
    assert added("filtered", undated(1, 2), where="day = 2", updated=updated) == 20
    with pytest.raises(pdfa_spark.InputError, match="count twice"):
        added("filtered", undated(1, 2), where="day >= 1", updated=updated)


def save_current(folder):
    folder.mkdir(parents=True)
    with TemporaryDirectory() as work:
        log = Path(work, "log.csv")
        log.write_text(dated(1))
        first = pdfa_spark.learn(log, complete=True)
        pdfa_spark.learn(in_memory(dated(2)), from_model=first, complete=True).save(folder / "dated.json")
        log.write_text(undated(1, 2))
        pdfa_spark.learn(log, where="day = 1").save(folder / "filtered.json")


if __name__ == "__main__":
    save_current(Path(sys.argv[1]))
