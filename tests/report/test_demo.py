import csv
import shlex

import pytest

from pdfa_spark.example.demo import OUTPUTS
from pdfa_spark.example.shop import FAULTS


def test_the_demo_finds_its_faults_and_its_advice_works(run, tmp_path):
    folder = tmp_path / "my demo"
    done = run("demo", "-o", folder)
    assert done.code == 0
    assert all((folder / name).exists() for name in OUTPUTS)
    for fault in FAULTS:
        assert f"{fault.orders} of {fault.orders} {fault.story}" in done.out
    with open(folder / "scores.csv") as scores:
        flagged = sum(row["anomaly"] == "true" for row in csv.DictReader(scores))
    assert 0 <= flagged - sum(fault.orders for fault in FAULTS) <= 5
    advice = [shlex.split(line)[1:] for line in done.out.splitlines() if line.startswith("  pdfa-spark")]
    assert [run(*arguments).code for arguments in advice[:-1]] == [0, 0]

    (folder / "notes.txt").write_text("mine")
    assert run("demo", "-o", folder).out == done.out
    assert (folder / "notes.txt").read_text() == "mine"

    (folder / "new_orders.csv").write_text("edited")
    assert (run("demo", "-o", folder).code, (folder / "new_orders.csv").read_text()) == (2, "edited")


@pytest.mark.parametrize("name", OUTPUTS)
def test_the_demo_writes_nothing_where_a_name_is_taken(run, tmp_path, name):
    (tmp_path / name).write_text("mine")
    refused = run("demo", "-o", tmp_path)
    assert refused.code == 2
    assert name in refused.err
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {name: "mine"}
