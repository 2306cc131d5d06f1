import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import pdfa_spark
from benchmarks.hdfs import measure
from pdfa_spark.detectors.counts.detector import CountsDetector
from pdfa_spark.detectors.counts.sorted_events import event_order, sort_events
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.engines.embedded import EmbeddedEngine
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.traces.batch import Batch

logs = st.lists(st.lists(st.sampled_from("abcdef"), max_size=8), max_size=8)


@given(logs, logs, logs)
def test_events_are_sorted_by_mean_first_position_with_new_ones_last(first, second, others):
    order = event_order(
        Corpus.read(
            EmbeddedEngine().distribute([Batch.from_lists(first), Batch.from_lists([[], *second])]), 0
        )
    )

    def rank(event):
        firsts = [trace.index(event) + 1 for trace in first + second if event in trace]
        return np.mean(firsts) if firsts else np.inf, event

    assert sort_events(Batch.from_lists(others), order).events().to_pylist() == [
        sorted(trace, key=rank) for trace in others
    ]


def test_an_event_too_many_is_found_where_it_was_logged(counting, shuffled_jobs):
    jobs = [[*job[:5], "poll", *job[5:]] for job in shuffled_jobs(50, 1)]
    rows = counting.score(jobs).to_pylist()
    assert all(row["anomaly"] for row in rows)
    by_counts = [(job, row) for job, row in zip(jobs, rows, strict=True) if row["flagged_by"] == "counts"]
    assert len(by_counts) > 25
    for job, row in by_counts:
        assert (row["reason"], row["event"], row["expected"]) == ("too many", "poll", "fewer poll")
        assert row["position"] == len(job) - job[::-1].index("poll")


def test_an_event_too_few_is_named_at_the_end(counting, shuffled_jobs):
    jobs = shuffled_jobs(50, 1)
    for job in jobs:
        job.remove("poll")
    rows = counting.score(jobs).to_pylist()
    assert all(row["anomaly"] for row in rows)
    told = {
        (row["reason"], row["event"], row["expected"], row["position"] - row["length"])
        for row in rows
        if row["flagged_by"] == "counts"
    }
    assert told == {("too few", "<end>", "more poll", 1)}


def test_counts_that_must_agree_are_learned(counting, shuffled_jobs):
    jobs = shuffled_jobs(50, 1)
    for job in jobs:
        job.remove("ack")
    assert all(counting.score(jobs)["anomaly"].to_pylist())


def test_order_still_objects_and_both_are_named(counting, shuffled_jobs):
    job = shuffled_jobs(1, 1)[0]
    rows = counting.score([job, job[::-1], [*job[:4], "crash", *job[4:]]])
    assert rows["flagged_by"].to_pylist() == [None, "order", "both"]
    assert rows.select(["position", "reason"]).to_pylist()[2] == {"position": 5, "reason": "new event"}


def test_running_traces_are_not_flagged_for_events_still_to_come(counting, shuffled_jobs):
    cut = [job[:9] for job in shuffled_jobs(200, 1)]
    assert all(counting.score(cut)["anomaly"].to_pylist())
    assert np.mean(counting.score(cut, running=True)["anomaly"].to_pylist()) <= 0.01


def test_hdfs_reaches_its_targets_on_the_published_split_and_on_most_others(shared):
    published, *others = (measure(shared / "data/hdfs", seed) for seed in range(6))
    assert published.best_f1 >= 0.98
    assert published.default_f1 >= 0.975
    assert np.median([outcome.best_f1 for outcome in others]) >= 0.98
    assert np.median([outcome.default_f1 for outcome in others]) >= 0.96


def test_a_surplus_is_not_told_as_a_lack_of_the_same_event():
    # Three copies are usual and seven are not rare, so after a fourth the automaton expects a fifth.
    model = pdfa_spark.learn([[*"o", *"x" * 3, "c"]] * 3000 + [[*"o", *"x" * 7, "c"]] * 300, counts=True)
    detector, traces = model.part(CountsDetector), Batch.from_lists([[*"oxxxxc"], [*"oxc"]])
    blame = detector.blame(Traces.of(model.automaton, traces))
    assert blame.reasons.to_pylist() == ["too many", "too few"]
    assert blame.repairs.to_pylist() == ["extra x", "skipped x (2 times)"]
