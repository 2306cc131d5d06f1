"""The commands of docs/guide print what it shows, and the reference's Python and SQL run."""

import csv
import doctest
import re
import shlex
from collections import Counter
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import pdfa_spark
from pdfa_spark.example.__main__ import main as write_inputs

DOCS = Path(__file__).parents[2] / "docs"
PROGRESS = re.compile(r"(?m)^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d .*\n")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The pages share a folder, as they do for a reader."""
    folder = tmp_path_factory.mktemp("guide") / "shop-data"
    assert CliRunner().invoke(write_inputs, [str(folder)]).exit_code == 0
    return folder


@pytest.fixture
def follow(inputs, run, monkeypatch):
    """Run a page's commands and compare their output, in which `...` is any text. Gives the exit codes."""
    monkeypatch.chdir(inputs)

    def follow_page(name):
        codes = []
        for (program, *arguments), shown in session(name):
            if program == "head":
                lines = Path(arguments[1]).read_text().splitlines(keepends=True)
                printed = "".join(lines[: -int(arguments[0])])
            elif [program, *arguments] == ["echo", "$?"]:
                printed = f"{codes[-1]}\n"
            else:
                assert program == "pdfa-spark"
                result = run(*arguments)
                codes.append(result.code)
                printed = PROGRESS.sub("", result.err) + result.out
            pattern = re.sub(r"(?m)^\.\.\.\n", "...", shown)
            assert doctest.OutputChecker().check_output(pattern, printed, doctest.ELLIPSIS), (
                f"{shlex.join(arguments)} printed:\n{printed[:3000]}"
            )
        return codes

    return follow_page


def session(name):
    """Each command of a page's console blocks, in words, with the output that is shown for it."""
    blocks = re.findall(r"(?s)```console\n(.*?)```", (DOCS / "guide" / name).read_text())
    steps = re.split(r"(?m)^\$ ", "".join(blocks).replace("\\\n", ""))[1:]
    return [(shlex.split(command), shown) for command, shown in (step.split("\n", 1) for step in steps)]


def read_csv(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def line_of(row):
    return Path(row["file"]).read_text().splitlines()[int(row["line"]) - 1]


def test_a_first_look(follow):
    assert set(follow("first-look.md")) == {0}

    worst = read_csv("audit.csv")[0]
    assert line_of(worst).startswith(f"{worst['case']},{worst['event']},")
    assert "repeated Card charged" in Path("audit.html").read_text()
    twice = ["Order placed", "Card entered", "Card charged", "Card charged", "Packed", "Shipped", "Delivered"]
    assert pdfa_spark.load("shop").score([twice])["anomaly"].to_pylist() == [True]


def test_a_nightly_monitor(follow, run):
    assert follow("nightly.md") == [0, 0, 0, 0, 3]

    rows = pq.read_table("scores/2025-03-02.parquet").to_pylist()
    (accept,) = re.findall(r"`pdfa-spark (accept .*?)`", (DOCS / "guide/nightly.md").read_text())
    assert Counter(row["cause_id"] for row in rows if row["new_alarm"])[accept.split()[-1]] == 23

    learn = shlex.split(
        "learn events/day=2025-03-02 --from model -o model --state state/learn --now 2025-03-03"
    )
    assert run(*learn).code == 0
    model = pdfa_spark.load("model")
    assert run(*learn).code == 0 and pdfa_spark.load("model").summary["traces"] == model.summary["traces"]
    unpaid = [["Order placed", "Card entered", "Packed", "Shipped", "Delivered"]]
    assert model.check(unpaid).anomalies == 1
    assert run(*accept.split()).code == 0 and pdfa_spark.load("model").check(unpaid).anomalies == 0


def test_an_incident(follow):
    assert set(follow("incident.md")) == {0}

    assert [row["event"] for row in read_csv("slow.csv")] == ["stock|Reserve"] * 60
    assert "too slow" in Path("incident.html").read_text()
    blamed = [row for row in read_csv("odd.csv") if row["reason"] == "new event"]
    assert {row["case"] for row in blamed} == {f"req-{number}" for number in range(2240, 2252)}
    assert all(line_of(row).endswith(f"ERROR {row['message']}") for row in blamed)


def test_why_cases_go_wrong(follow):
    assert set(follow("why.md")) == {0}


def test_the_inputs_replace_nothing(inputs):
    result = CliRunner().invoke(write_inputs, [str(inputs)])
    assert result.exit_code == 2 and "Name a new folder" in result.output


def test_the_python_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"(?s)```python\n(.*?)```", (DOCS / "reference/python.md").read_text())[1], names := {})
    verdict = names["model"].score([["open", "ship"]]).to_pylist()[0]
    assert (verdict["anomaly"], verdict["position"]) == (True, 2)


def test_the_sql_on_a_models_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pdfa_spark.learn([["open", "pay"]] * 90 + [["open", "cancel"]] * 10, output="model")
    sql = re.search(r"(?s)```sql\n(.*?)```", (DOCS / "reference/model-format.md").read_text())[1]
    rows = duckdb.connect().execute(sql).fetchall()
    assert [(row[1], row[-1]) for row in rows[:3]] == [("open", 100), ("pay", 90), ("cancel", 10)]
