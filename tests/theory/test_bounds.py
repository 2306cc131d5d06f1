import json

import pytest

from pdfa_spark.model.record import Model
from pdfa_spark.storage.store import save_model
from pdfa_spark.theory.families import parity
from pdfa_spark.theory.table import Table

GIVEN = ["--max-states", 6, "--symbols", 5, "--length", 8, "--mu", 0.2]


def parameters(result):
    found = json.loads(result.out)
    return [found[name] for name in ("states", "symbols", "length", "mu")]


def test_given_parameters_give_table_1(run):
    result = json.loads(run("bounds", *GIVEN, "--epsilon", 0.5, "--delta", 0.01, "--json").out)
    assert result["sample_size"] == Table(6, 5, 8, 0.2, 0.5, 0.01).sample_size
    assert result["delta_0"] == pytest.approx(0.01 / 216)


def test_parameters_come_from_options_then_the_sample_then_the_model(run, tmp_path):
    model, log = tmp_path / "model", tmp_path / "log.txt"
    save_model(Model(parity([1, 1, 1])), model)
    log.write_text("a b\na b\na b c d e\n")
    assert parameters(run("bounds", model, "--json")) == pytest.approx([8, 2, 4, 0.25])
    both = run("bounds", log, "--format", "lines", "--model", model, "--mu", 0.1, "--json")
    assert parameters(both) == pytest.approx([8, 5, 3, 0.1])


def test_with_no_parameters_it_shows_an_example(run):
    assert "Reber" in run("bounds").out


@pytest.mark.parametrize(
    "arguments, named",
    [(GIVEN[:4], "--length, --mu"), ([*GIVEN, "--mu", 2], "--mu"), ([*GIVEN, "--mu", 1e-200], "too large")],
)
def test_missing_or_wrong_parameters_are_named(run, arguments, named):
    result = run("bounds", *arguments)
    assert (result.code, result.out) == (2, "")
    assert named in result.err
