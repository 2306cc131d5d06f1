"""Causes in a model with counts, on HDFS blocks and on jobs whose events come in any order."""

import numpy as np
import pytest

import pdfa_spark
from benchmarks import hdfs
from pdfa_spark.detectors.causes import cause_id


@pytest.fixture(scope="module")
def blocks(shared):
    """The model of the normal blocks, and some abnormal ones."""
    folder = shared / "data/hdfs"
    return pdfa_spark.learn(hdfs.read(folder / "hdfs_train")), hdfs.read(folder / "hdfs_test_abnormal")[::20]


def without_one(event, traces):
    return [trace[: trace.index(event)] + trace[trace.index(event) + 1 :] for trace in traces]


def test_blocks_that_stop_after_two_events_in_either_order_are_one_cause(blocks):
    model, stopped = blocks[0], [["5", "22"], ["22", "5"]]
    assert [(cause.text, cause.cases) for cause in model.check(stopped).causes] == [
        ("stopped early before 5", 2)
    ]
    assert model.accept(cause_id("stopped early before 5")).check(stopped).anomalies == 0


@pytest.mark.parametrize("text", ["extra 20", "new event 28", "new event 13"])
def test_an_accepted_cause_of_blocks_stops_counting_but_a_second_fault_does_not(blocks, text):
    model, abnormal = blocks
    ids = model.score(abnormal)["cause_id"].to_pylist()
    own = [trace for trace, found in zip(abnormal, ids, strict=True) if found == cause_id(text)]
    accepted = model.accept(cause_id(text))
    assert len(own) >= 20
    assert accepted.check(own).anomalies <= len(own) / 10  # some real blocks have further faults
    assert accepted.check(without_one("9", own)).anomalies == len(own)


def jobs(count, seed):
    """Between its start and its end, a job reads, writes and polls four times each."""
    random = np.random.default_rng(seed)
    return [
        ["start", *random.permutation(["read", "write", "poll"] * 4).tolist(), "done"] for _ in range(count)
    ]


FAULTS = {
    "extra poll": lambda traces: [[*trace[:3], "poll", *trace[3:]] for trace in traces],
    "skipped write": lambda traces: without_one("write", traces),
    "extra start": lambda traces: [[*trace[:6], "start", *trace[6:]] for trace in traces],
}


@pytest.fixture(scope="module")
def of_jobs():
    return pdfa_spark.learn(jobs(2000, 0))


@pytest.mark.parametrize(
    ("first", "second"),
    [("extra poll", "skipped write"), ("skipped write", "extra poll"), ("extra start", "extra poll")],
)
def test_a_wrong_count_beside_an_accepted_cause_counts(of_jobs, first, second):
    with_one = FAULTS[first](jobs(50, 1))
    causes = [cause.id for cause in of_jobs.check(with_one).causes]
    # The order is loose, so its repairs name a few of the cases otherwise.
    assert causes[0] == cause_id(first)
    assert of_jobs.accept(*causes).check(with_one).anomalies == 0
    assert of_jobs.accept(cause_id(first)).check(FAULTS[second](with_one)).anomalies == 50
