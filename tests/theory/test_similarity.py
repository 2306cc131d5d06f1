import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdfa_spark.inputs.read import open_log
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.theory import multisets
from pdfa_spark.theory.comparison import compare
from pdfa_spark.theory.multisets import Multisets
from pdfa_spark.theory.similarity import TESTS
from pdfa_spark.theory.suffixes import Multiset, graph_of
from pdfa_spark.theory.table import lemma_20_size
from tests.theory import naive


def coin(heads):
    """Two coins are |heads - heads'| apart in prefix-L∞, for the values used here."""
    return Automaton.from_arcs(
        [(0, "h", heads, 1), (0, "t", 1 - heads, 1), (1, "x", 0.5, 0), (1, None, 0.5, -1)]
    )


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize(
    "heads, size, verdict", [(0.5, 100_000, "equal"), (0.3, 100_000, "distinct"), (0.5, 30, "unknown")]
)
def test_each_test_gives_an_interval_and_a_verdict(test, heads, size, verdict):
    result = compare(sample_batch(coin(0.5), size, 1), sample_batch(coin(heads), size, 2), test=test, mu=0.15)
    assert result["verdict"] == verdict
    assert result["low"] <= 0.5 - heads <= result["high"]


@pytest.mark.parametrize("test", ["paper", "uniform"])
def test_the_distance_and_the_half_width_are_as_printed(test):
    first, second = (sample_batch(coin(h), m, m).events().to_pylist() for h, m in [(0.5, 900), (0.4, 2500)])
    result = compare(first, second, test=test, delta=0.01)
    prefixes, effective = sum(len(x) + 1 for x in first + second), 900 * 2500 / 80**2
    widths = {
        "paper": 2 / 900 * np.log(8 * prefixes / 0.01),
        "uniform": 8 / effective * np.log(16 * 3400 / 0.01),
    }
    assert result["distance"] == pytest.approx(naive.distance(first, second, whole=test == "paper"))
    assert result["high"] == pytest.approx(result["distance"] + widths[test] ** 0.5)


def test_the_bootstrap_keeps_its_error_rate():
    samples = [sample_batch(coin(0.5), size, seed) for seed, size in enumerate([300, 3000] * 60)]
    verdicts = [compare(*samples[at : at + 2], delta=0.1)["verdict"] for at in range(0, 120, 2)]
    assert verdicts.count("distinct") <= 6


def test_the_paper_test_separates_at_the_size_of_lemma_20_and_not_equal_sources():
    size = lemma_20_size(0.2, 3, 0.05)
    for seed in range(10):
        first, same, other = (
            sample_batch(coin(h), size, 3 * seed + at) for at, h in enumerate([0.5, 0.5, 0.3])
        )
        assert compare(first, other, test="paper")["verdict"] == "distinct"
        assert compare(first, same, test="paper")["verdict"] != "distinct"


@given(st.integers(0, 99), st.integers(5, 80))
def test_a_sketch_keeps_to_its_counters_and_its_error(seed, counters):
    batch = sample_batch(random_pdfa(3, 3, mean_length=3, seed=seed), 300, seed)
    with open_log(batch) as log, pytest.MonkeyPatch.context() as patch:
        patch.setattr(multisets, "SKETCH_BUFFER", 100)
        data = Multisets.of(log)
        whole = Multiset(graph_of(data.alphabet, {}))
        sketch, exact = data.sketch(whole, counters), data.sketch(whole, 10**6)
    truth = naive.prefix_counts(batch.events().to_pylist(), whole=False)
    assert sorted(exact.rows["count"]) == sorted(truth.values())
    assert len(sketch.rows) <= counters
    missed = exact.rows["count"] - sketch.counts(exact.rows["key"])
    assert 0 <= missed.min() <= missed.max() <= sketch.slack <= sketch.size / counters


def test_outliers_widen_the_interval():
    clean = [["a"]] * 100_000
    dirty = clean[5_000:] + [["b"]] * 5_000
    assert compare(clean, dirty)["verdict"] == "distinct"
    assert compare(clean, dirty, outliers=0.05)["verdict"] != "distinct"


def test_the_command_names_the_prefix_that_differs(run, tmp_path, engine):
    (tmp_path / "a.txt").write_text("open read close\n" * 700 + "open write close\n" * 300)
    (tmp_path / "b.txt").write_text(
        "open read close\n" * 200 + "open write close\n" * 500 + "open fail\n" * 300
    )
    files = [tmp_path / "a.txt", tmp_path / "b.txt", "--format", "lines"]
    result = json.loads(run("compare", *files, "--engine", engine, "--json").out)
    assert (result["verdict"], result["distance"]) == ("distinct", pytest.approx(0.5))
    assert result["witness"] == {"events": ["open", "read"], "whole": False, "first": 0.7, "second": 0.2}
    assert "open -> read: 70% and 20%" in run("compare", *files).out
    assert run("compare", *files, "--test", "chi").code == 2
