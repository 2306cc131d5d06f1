"""`learn` decides whether counts pay."""

import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdfa_spark
from benchmarks import hdfs, verdicts
from pdfa_spark.detectors.counts.detector import CountsDetector
from pdfa_spark.detectors.counts.familiar import FamiliarCounts
from pdfa_spark.traces.batch import Batch

logs = st.lists(st.lists(st.sampled_from("abc"), max_size=4), min_size=1, max_size=12)


def has_counts(model):
    assert model.settings["counts"] == (model.part(CountsDetector) is not None)
    return model.settings["counts"]


def test_counts_are_learned_where_the_order_misses_their_rules(shuffled_jobs, run, tmp_path):
    lines = (json.dumps({"events": job}) for job in shuffled_jobs(500, 0))
    (log := tmp_path / "jobs.jsonl").write_text("\n".join(lines))
    lacking = [
        [event for at, event in enumerate(job) if at != job.index("ack")] for job in shuffled_jobs(50, 1)
    ]
    for options, pays in ((), True), (("--no-counts",), False):
        done = run("learn", log, "-o", tmp_path / "model", *options)
        model = pdfa_spark.load(tmp_path / "model")
        assert has_counts(model) == ("how often each event comes" in done.out + done.err) == pays
        assert (verdicts.flagged(model, lacking).mean() > 0.9) == pays


def test_they_are_not_learned_where_an_automaton_tells_all(learned, orders):
    assert not has_counts(learned) and not has_counts(orders)
    for copies in 1, 2, 5:
        assert not has_counts(pdfa_spark.learn([list("abcdefghij")] * copies))


@pytest.mark.parametrize("name", ["sepsis.csv", "receipt.parquet"])
def test_nor_on_real_processes(shared, name):
    assert not has_counts(pdfa_spark.learn(shared / "data/process" / name, untimed=True))


def test_an_update_keeps_the_choice_and_can_only_turn_counts_off(shuffled_jobs):
    jobs, plain = shuffled_jobs(300, 0), [["start", "done"]] * 300
    on, off = pdfa_spark.learn(jobs), pdfa_spark.learn(plain)
    updated = pdfa_spark.learn(plain, from_model=on)
    assert has_counts(updated) and updated.summary["counts_choice"] == on.summary["counts_choice"]
    assert not has_counts(pdfa_spark.learn(jobs, from_model=off))
    dropped = pdfa_spark.learn(plain, from_model=on, counts=False)
    assert not has_counts(dropped) and not has_counts(pdfa_spark.learn(jobs[:200], from_model=dropped))
    with pytest.raises(pdfa_spark.InputError, match="cannot be added in an update"):
        pdfa_spark.learn(jobs, from_model=off, counts=True)


@pytest.mark.spark
@pytest.mark.slow
def test_spark_ml_makes_the_same_choice(shuffled_jobs, spark):
    from pdfa_spark.ml import PdfaEstimator

    jobs = shuffled_jobs(300, 0)
    frame = spark.createDataFrame([(job,) for job in jobs], "events array<string>").repartition(3)
    chosen = PdfaEstimator().fit(frame).pdfa
    assert has_counts(chosen)
    assert chosen.summary["counts_choice"] == pdfa_spark.learn(jobs).summary["counts_choice"]
    assert not has_counts(PdfaEstimator(counts=False).fit(frame).pdfa)


@given(logs, logs)
def test_counts_have_the_bits_of_all_that_are_as_rare(seen, asked):
    copies = Counter(tuple(sorted(trace)) for trace in seen)
    distinct = Batch.from_lists(map(list, copies))
    distinct.weights[:] = list(copies.values())

    def bits(trace):
        own = max(1, copies[tuple(sorted(trace))])
        return np.log2((1 + len(seen)) / (1 + sum(n for n in copies.values() if n <= own)))

    found, is_new = FamiliarCounts.of(distinct, 0).look_up(Batch.from_lists(asked))
    assert found == pytest.approx([bits(trace) for trace in asked])
    assert list(is_new) == [tuple(sorted(trace)) not in copies for trace in asked]


@pytest.mark.parametrize("seed", [25, 32])
def test_rare_but_familiar_counts_do_not_set_the_threshold_on_hdfs(shared, seed):
    assert hdfs.measure(shared / "data/hdfs", seed).default_f1 >= 0.95
