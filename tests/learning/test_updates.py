"""`learn --from`: adding a day to yesterday's model."""

import json

import numpy as np
import pytest

import pdfa_spark
from pdfa_spark.detectors.counts.detector import CountsDetector
from pdfa_spark.model.automaton import SAFE
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.likelihood import bits_per_event
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.traces.batch import Batch
from tests.learning.helpers import as_lists
from tests.storage.models import assert_same_automaton

SOURCE = random_pdfa(30)


def day_by_day(days, **options):
    model = None
    for day in days:
        model = pdfa_spark.learn(day, from_model=model, **options)
    return model


def safe_arcs(model, least):
    automaton = model.automaton
    homes, busy = automaton.homes, (automaton.kinds[automaton.sources] == SAFE) & (automaton.counts >= least)
    busy &= automaton.symbols > 0
    return set(
        zip(automaton.sources[busy], automaton.symbols[busy], homes[automaton.targets[busy]], strict=True)
    )


@pytest.mark.parametrize(("traces", "budget"), [(1000, None), (10_000, 30_000)])
def test_seven_days_come_within_one_percent_of_one_run(traces, budget):
    days = [sample_batch(SOURCE, traces, seed=day) for day in range(7)]
    daily, at_once = day_by_day(days, budget=budget), pdfa_spark.learn(Batch.concat(days), budget=budget)
    unseen = sample_batch(SOURCE, 10_000, seed=9)
    assert bits_per_event(daily.automaton, unseen) < 1.01 * bits_per_event(at_once.automaton, unseen)
    homes = daily.automaton.homes[daily.automaton.sources] == daily.automaton.sources
    assert daily.automaton.counts[homes].sum() == at_once.info()["events"] + 7 * traces
    assert daily.info()["traces"] == 7 * traces


def test_seven_days_of_a_real_log(shared):
    log = pdfa_spark.read_traces(shared / "data/hdfs/hdfs_train", format="id-lines")["events"].to_pylist()
    seen, unseen = [trace for at, trace in enumerate(log) if at % 5], Batch.from_lists(log[::5])
    daily = day_by_day([seen[day::7] for day in range(7)])
    assert bits_per_event(daily.automaton, unseen) < 1.01 * bits_per_event(
        pdfa_spark.learn(seen).automaton, unseen
    )


@pytest.mark.parametrize("budget", [None, 20_000])
def test_ids_stay_and_behaviour_that_comes_twice_a_day_grows_states(budget):
    first = model = pdfa_spark.learn(sample_batch(SOURCE, 20_000), budget=budget)
    rare = ["audit", "hold", "release"]
    for day in range(1, 4):
        model = pdfa_spark.learn(
            [*as_lists(sample_batch(SOURCE, 20_000, seed=day)), rare, rare], from_model=model
        )
    assert model.automaton.alphabet.events == (*first.automaton.alphabet.events, *rare)
    assert safe_arcs(first, 100) <= safe_arcs(model, 100)
    assert model.info()["states"] == first.info()["states"] + 3
    assert model.log_prob(rare) == pytest.approx(np.log(6 / 80_000), abs=1)


def test_a_young_model_is_learned_again_and_keeps_its_ids():
    first = pdfa_spark.learn(sample_batch(SOURCE, 5000))
    second = pdfa_spark.learn(
        [*as_lists(sample_batch(SOURCE, 5000, seed=1)), *[["new"] * 3] * 9000], from_model=first
    )
    # The new event is seen only at the true start, so traces no longer return to state 0.
    assert {arc for arc in safe_arcs(first, 100) if arc[2] != 0} <= safe_arcs(second, 100)
    assert second.info()["states"] > first.info()["states"]


def test_the_same_day_twice_counts_once(run, tmp_path):
    for day in (1, 2):
        lines = (json.dumps({"events": trace}) for trace in as_lists(sample_batch(SOURCE, 500, seed=day)))
        (tmp_path / f"day{day}.jsonl").write_text("\n".join(lines))
    model = tmp_path / "model"
    assert run("learn", tmp_path / "day1.jsonl", "-o", model, "--counts").code == 0
    assert run("learn", tmp_path / "day*.jsonl", "-o", model, "--from", model).code == 0
    once = pdfa_spark.load(model)
    for again in ("day2.jsonl", "day1.jsonl", "day*.jsonl"):
        assert "already" in run("learn", tmp_path / again, "-o", model, "--from", model).err
    assert pdfa_spark.load(model).info()["traces"] == once.info()["traces"] == 1000
    assert_same_automaton(pdfa_spark.load(model).automaton, once.automaton)
    assert once.part(CountsDetector) is not None


def test_unnamed_data_is_known_by_its_content():
    day = sample_batch(SOURCE, 500)
    assert pdfa_spark.learn(as_lists(day)[::-1], from_model=pdfa_spark.learn(day)).info()["traces"] == 500


def test_decay_fades_the_old_counts():
    model = pdfa_spark.learn([["old"]] * 8000)
    model = pdfa_spark.learn([["new"]] * 2000, from_model=model, decay=0.25)
    assert np.exp(model.log_prob(["new"])) == pytest.approx(0.5, abs=0.01)
    assert model.info()["traces"] == 4000
