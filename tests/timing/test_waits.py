from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pyarrow as pa
import pytest

import pdfa_spark
from benchmarks.timing import DAY, timed_cases, with_waits
from pdfa_spark.detectors.waits import steps as wait_steps
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.detectors.waits.steps import ANY
from pdfa_spark.engines.choice import open_engine
from pdfa_spark.inputs.log import Log
from pdfa_spark.learning.adact.learner import StagedAdaCT
from pdfa_spark.model.walk import walk
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.wait_bins import waits_of
from pdfa_spark.training.pipeline import Pipeline
from pdfa_spark.training.train import train

CASES = timed_cases(3000, 0.5, 0)


@pytest.fixture(scope="module")
def model():
    return pdfa_spark.learn(CASES)


def row_of(model, event):
    return model.part(Waits).steps.find(ANY, ANY, model.automaton.alphabet.encode([event]))


def total(model):
    return model.part(Waits).counts.sum()


def requests(count, median, days, seed=0):
    """Cases of two events, with a log-normal wait between them."""
    random, batch = np.random.default_rng(seed), Batch.from_lists([["ask", "answer"]] * count)
    return with_waits(batch, random.uniform(0, days * DAY, count), median * random.lognormal(0, 1, 2 * count))


def cut(batch, first_day, last_day):
    """The events within these days."""
    inside = (batch.times >= first_day * DAY * 1e6) & (batch.times < last_day * DAY * 1e6)
    lengths = np.add.reduceat(inside.astype(int), batch.offsets[:-1])
    offsets = np.append(0, np.cumsum(lengths[lengths > 0]))
    ones = np.ones(len(offsets) - 1, np.int64)
    return Batch(batch.names, batch.codes[inside], offsets, ones, times=batch.times[inside])


def test_tails_quantiles_and_means_are_those_of_the_true_distribution(model):
    waits, row = model.part(Waits), row_of(model, model.automaton.alphabet.events[2])
    median = np.nanmedian(waits_of(CASES)[CASES.symbols(model.automaton.alphabet) == 4])
    for share in 0.02, 0.1, 0.5, 0.9, 0.98:
        seconds = np.array([median * np.exp(0.5 * NormalDist().inv_cdf(share))])
        assert waits.quantiles(row, share) == pytest.approx(seconds, rel=0.08)
        assert waits.tails.at_most(row, seconds) == pytest.approx(share, abs=0.02)
        assert waits.tails.at_least(row, seconds) == pytest.approx(1 - share, abs=0.02)
    assert waits.means[row] == pytest.approx(median * np.exp(0.125), rel=0.03)
    far = waits.tails.at_least(row.repeat(3), median * np.array([10, 30, 100]))
    assert 1e-3 > far[0] > far[1] > far[2] > 0


def test_survival_in_states_and_on_arcs_matches_the_waits_seen(model):
    waits, steps, seen = model.part(Waits), walk(model.automaton, CASES), waits_of(CASES)
    states, later = model.automaton.homes[np.delete(steps.states, steps.ends)], ~np.isnan(seen)
    states, symbols, seen = states[later], steps.symbols[later], seen[later]
    for at in range(0, 50, 5):
        in_state = states == states[at]
        on_arc, one = in_state & (symbols == symbols[at]), slice(at, at + 1)
        rows, tails = waits.in_states(states[one])
        found = tails.survival(rows, seen[one])
        assert found == pytest.approx(np.mean(seen[in_state] > seen[at]), abs=0.04)
        found = waits.survival_on_arcs(states[one], symbols[one], seen[one])
        assert found == pytest.approx(np.mean(seen[on_arc] > seen[at]), abs=0.04)


@pytest.mark.parametrize("engine", ["embedded", pytest.param("spark", marks=pytest.mark.spark)])
def test_any_partitioning_gives_the_same_tables(engine, request):
    def tables(engine, batch, events):
        with open_engine(engine, None) as chosen:
            log = Log(chosen, chosen.distribute(list(batch.pieces(events))), len(batch.codes), is_timed=True)
            return train(log, Pipeline(StagedAdaCT(40_000))).parts.tables

    if engine == "spark":
        request.getfixturevalue("spark")
    whole, parts = (
        tables("embedded", CASES, 10**6),
        tables(engine, CASES.take(np.arange(len(CASES))[::-1]), 7000),
    )
    assert 0 < len(whole["timed_cases"]) < len(CASES)
    assert [name for name in whole if not whole[name].equals(parts[name])] == []


@pytest.mark.parametrize("name", ["model", "model.json"])
def test_waits_are_saved_and_tell_no_date(model, tmp_path, name):
    model.save(tmp_path / name)
    loaded = pdfa_spark.load(tmp_path / name)
    assert loaded.parts.tables["waits"].equals(model.parts.tables["waits"])
    assert name != "model" or list(tmp_path.glob("model/*/waits.parquet"))
    kept, by_start = loaded.part(KeptCases).batch, CASES.take(np.argsort(CASES.times[CASES.offsets[:-1]]))
    assert not kept.times[kept.offsets[:-1]].any()
    np.testing.assert_array_equal(waits_of(kept), waits_of(by_start))


def test_updates_add_decay_and_remember(model):
    more = timed_cases(1000, 0.5, 1)
    updated = pdfa_spark.learn(more, from_model=model, decay=0.5)
    assert total(updated) == pytest.approx(total(model) / 2 + len(more.codes) - len(more), rel=0.01)
    assert len(updated.part(KeptCases).batch) == pytest.approx(len(CASES) / 2 + len(more), rel=0.05)
    assert total(pdfa_spark.learn(replace(more, times=None), from_model=model)) == total(model)
    untimed = pdfa_spark.learn(CASES, untimed=True)
    assert pdfa_spark.learn(more, from_model=untimed).part(Waits) is untimed.part(Waits) is None
    assert pdfa_spark.learn(more, from_model=pdfa_spark.learn(replace(CASES, times=None))).part(Waits)


def test_updates_from_single_days_do_not_find_the_process_faster():
    log = requests(40_000, DAY / 2, 60)
    model = pdfa_spark.learn(cut(log, 10, 40))
    for day in range(40, 50):
        model = pdfa_spark.learn(cut(log, day, day + 1), from_model=model, decay=0.5)
    quantiles = model.part(Waits).quantiles(row_of(model, "answer").repeat(2), np.array([0.5, 0.9]))
    assert quantiles == pytest.approx([DAY / 2, DAY / 2 * np.exp(1.2816)], rel=0.15)


@pytest.mark.parametrize("finished", [True, False])
def test_the_waits_of_an_extract_and_of_an_export_are_both_true(finished):
    log = requests(5000, DAY, 10) if finished else cut(requests(30_000, DAY, 60), 40, 55)
    model = pdfa_spark.learn(log)
    assert model.part(Waits).medians[row_of(model, "answer")] == pytest.approx(DAY, rel=0.06)


def test_steps_that_share_a_place_among_the_recent_ones_keep_their_own_rows(model, monkeypatch):
    monkeypatch.setattr(wait_steps, "_RECENT_STEPS", 2)
    automaton, tree = model.automaton, model.part(Waits).steps
    steps, owners = walk(automaton, CASES), np.repeat(np.arange(len(CASES)), CASES.lengths)
    later = 1 + np.flatnonzero(owners[1:] == owners[:-1])
    homes = automaton.homes[steps.states[later + owners[later]]]
    expected = tree.find(homes, steps.symbols[later - 1], steps.symbols[later])
    np.testing.assert_array_equal(tree.along(automaton, steps)[later], expected)


def test_a_wrong_date_is_not_counted_but_a_slow_branch_of_a_burst_is():
    traces = [["ask", "answer"]] * 960 + [["ask", "appeal"]] * 39 + [["ask", "answer"]]
    waits = np.repeat([60] * 960 + [3 * DAY] * 39 + [75 * 365 * DAY], 2)
    model = pdfa_spark.learn(with_waits(Batch.from_lists(traces), np.zeros(1000), waits))
    assert model.part(Waits).means[row_of(model, "answer")] == pytest.approx(60, rel=0.1)
    assert model.part(Waits).means[row_of(model, "appeal")] == pytest.approx(3 * DAY, rel=0.1)


@pytest.mark.parametrize("events", [900, 50_000])
def test_no_one_case_outweighs_the_rest(events):
    bot = with_waits(Batch.from_lists([["ask", *["answer"] * events]]), np.ones(1), np.ones(events + 1))
    model = pdfa_spark.learn(Batch.concat([requests(500, 600, 30), bot]))
    assert model.part(Waits).medians[row_of(model, "answer")] > 400


def test_rows_are_bounded_and_no_wait_is_lost(monkeypatch):
    monkeypatch.setattr(wait_steps, "TUNING", wait_steps.TUNING._replace(most_rows=3))
    model = pdfa_spark.learn(CASES)
    assert len(model.part(Waits).steps) <= 10
    assert total(model) == pytest.approx(len(CASES.codes) - len(CASES), rel=0.01)


def test_step_numbers_are_no_times():
    rows = pa.table({"case": ["x", "x", "y", "y"], "event": list("abab"), "step": [1, 2, 1, 2]})
    assert pdfa_spark.learn(rows, time="step").part(Waits) is None
