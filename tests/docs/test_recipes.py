"""The very commands of the guide, and the example of docs/reference/python.md."""

import csv
import re
import shlex
from datetime import timedelta
from pathlib import Path
from random import Random

import pyarrow.parquet as pq
import pytest

import pdfa_spark
from tests.docs.logs import NEW_YEAR, orders, write_csv, write_raw_log, write_spans

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shell(run):
    def run_line(line):
        program, *arguments = shlex.split(line)
        assert program == "pdfa-spark"
        return run(*arguments)

    return run_line


def commands(page, heading):
    """The lines of the code blocks between a heading and the next."""
    section = (DOCS / page).read_text().split(f"# {heading}\n")[1].split("\n## ")[0]
    return "".join(re.findall(r"(?s)```\n(.*?)```", section)).replace("\\\n", "").splitlines()


def read_csv(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def test_one_dirty_log(shell):
    random = Random(1)
    rows = [row for day in range(10) for row in orders(random, day, unpaid=day % 2)]
    next(row for row in rows if row["case"] == "4/50")["user"] = "depot"
    write_csv(Path("orders.csv"), rows)
    write_csv(Path("new-orders.csv"), orders(random, 20, unpaid=2))

    audit, changes, learn, score = map(shell, commands("guide/recipes.md", "One dirty log"))

    assert [step.code for step in (audit, changes, learn, score)] == [0] * 4
    assert "skipped pay" in audit.err and "unusual user at open" in audit.err
    deviant = {row["case"] for row in read_csv("audit.csv") if row["anomaly"] == "true"}
    assert deviant == {"1/0", "3/0", "5/0", "7/0", "9/0", "4/50"}
    assert "skipped pay" in Path("audit.html").read_text()
    assert changes.out.startswith("No change")
    repairs = {row["case"]: row["repair"] for row in read_csv("odd.csv")}
    assert repairs == {"20/0": "skipped pay", "20/1": "skipped pay"}


def test_spans(shell):
    random = Random(2)
    write_spans(Path("normal.json"), random, 300)
    write_spans(Path("incident.json"), random, 100, slow=30)

    learn, score, report = map(shell, commands("guide/recipes.md", "Spans"))

    assert [step.code for step in (learn, score, report)] == [0, 3, 0]
    assert re.search(r"by service:\n.* in 30 waits: stock\n", score.err)
    slow = {row["case"] for row in read_csv("slow.csv") if row["event"] == "stock|reserve"}
    assert slow >= {f"{number + 1:032x}" for number in range(30)}
    assert "too slow" in Path("incident.html").read_text()


def test_a_raw_log(shell):
    random = Random(3)
    write_raw_log(Path("app.log.1"), random, range(1000))
    write_raw_log(Path("app.log"), random, range(1000, 1100), failing=[1042])

    templates, learn, score = map(shell, commands("guide/recipes.md", "A raw log"))

    assert [step.code for step in (templates, learn, score)] == [0] * 3
    assert templates.out.count("# 1,000 lines") == 3
    rows = read_csv("odd.csv")
    assert [row["case"] for row in rows] == ["req-1042"] * 3
    blamed = next(row for row in rows if row["reason"])
    assert (blamed["reason"], blamed["message"]) == ("new event", "Lost the database during req-1042")
    assert Path(blamed["file"]).read_text().splitlines()[int(blamed["line"]) - 1].endswith(blamed["message"])


@pytest.mark.parametrize("is_clean", [False, True])
def test_a_nightly_job(shell, is_clean):
    first_learn, first_score, *nightly = commands("guide/nightly.md", "A nightly job")
    if is_clean:
        (first_learn,) = commands("guide/nightly.md", "Without learning incidents")
    random = Random(4)
    rows = [row for day in range(-15, 2) for row in orders(random, day, unpaid=30 * (day == 1))]
    write_csv(Path("history/events.csv"), [row for row in rows if row["time"] < NEW_YEAR])
    for day in range(3):
        date = (NEW_YEAR + timedelta(day)).date()
        write_csv(Path(f"events/day={date}/events.csv"), [row for row in rows if row["time"].date() == date])

    def night(day):
        """The exit codes of a night, with the page's dates moved on, and the cases with a new alarm."""
        dates = {f"2026-01-0{number}": f"2026-01-0{number + day}" for number in (1, 2)}
        lines = [re.sub(r"2026-01-0\d", lambda date: dates[date[0]], line) for line in nightly]
        codes = [shell(line).code for line in lines]
        scores = pq.read_table(f"scores/{dates['2026-01-01']}.parquet").to_pylist()
        return codes, {row["case"] for row in scores if row["new_alarm"]}

    assert [shell(first_learn).code, shell(first_score).code] == [0, 0]
    codes, alarms = night(0)
    assert codes == [0, 0] and len(alarms) <= 2

    codes, alarms = night(1)
    assert codes == [3, 0] and alarms >= {f"1/{number}" for number in range(30)}
    learned = pdfa_spark.load("model").summary["traces"]
    assert night(1)[0][1] == 0 and pdfa_spark.load("model").summary["traces"] == learned
    is_still_flagged = pdfa_spark.load("model").score([["open", "pack", "ship"]])["anomaly"][0].as_py()
    assert is_still_flagged == is_clean


def test_the_python_example():
    names = {}
    exec(re.search(r"(?s)```python\n(.*?)```", (DOCS / "reference/python.md").read_text())[1], names)
    verdict = names["model"].score([["open", "ship"]]).to_pylist()[0]
    assert (verdict["anomaly"], verdict["position"]) == (True, 2)
