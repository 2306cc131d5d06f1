"""Whole runs on a state, killed at every file operation and then run again."""

import shutil
from itertools import product

import pytest

import pdfa_spark
from benchmarks.cut_cases import days
from benchmarks.state import moment
from tests.storage.stores import Store
from tests.storage.test_saved_states import EVENTS, SAVED
from tests.streaming.logs import written
from tests.streaming.test_micro_batches import Topic

MODEL = SAVED / "0.2.0/model.json"


def score(store, first, stop, **options):
    rows = days(EVENTS, first, stop)
    return (
        pdfa_spark.load(MODEL).score(rows, state=store.url("score"), now=moment(stop), **options).to_pylist()
    )


def learn(store, first, stop, **options):
    paths = {
        "from_model": store.url("model.json"),
        "output": store.url("model.json"),
        "state": store.url("learn"),
    }
    model = pdfa_spark.learn(days(EVENTS, first, stop), now=moment(stop), **paths, **options)
    return model.summary["traces"], model.summary["events"], model.summary["state"]


def stream(store, first, stop):
    output = store.root.with_name("output")
    shutil.rmtree(output, ignore_errors=True)
    topic = Topic(pdfa_spark.load(MODEL), {"state": store.url("score"), "checkpoint": "", "output": output})
    topic.number = first - 12
    topic.send(days(EVENTS, first, stop).to_pylist())
    return written(output)


def _kinds(store):
    return sorted(path.name[:6] for path in store.root.glob("*/_*"))


def check_kills(store, run, next_run):
    """After any kill, the retry and the next night give what they give with no kill."""
    expected = []
    remains = store.remains_of(lambda: expected.append(run()))
    expected.append(next_run())
    kinds = _kinds(store)
    assert len(remains) > 8 and all(expected)
    for left in remains:
        store.restore(left)
        assert [run(), next_run()] == expected
        assert _kinds(store) == kinds  # what the killed run wrote is gone


@pytest.fixture
def store(request, tmp_path, monkeypatch):
    """It holds the states of format 1, after day 12."""
    return Store(shutil.copytree(SAVED / "0.2.0", tmp_path / "store"), request.param == "atomic", monkeypatch)


def on_each_store(*runs, learn_on=None):
    """`learn` takes ten times as long as the others, so each test has it on one kind of store."""
    pairs = [*product(["atomic", "copying"], runs), *([(learn_on, learn)] if learn_on else [])]
    quick = "copying", score
    cases = [pytest.param(*pair, marks=() if pair == quick else pytest.mark.slow) for pair in pairs]
    return pytest.mark.parametrize(("store", "run"), cases, indirect=["store"])


@on_each_store(score, stream, learn_on="atomic")
def test_the_run_that_migrates_a_state(store, run):
    check_kills(store, lambda: run(store, 12, 13), lambda: run(store, 13, 14))


@pytest.mark.slow
@on_each_store(score, stream, learn_on="copying")
def test_a_later_run(store, run):
    run(store, 12, 13)
    check_kills(store, lambda: run(store, 13, 14), lambda: run(store, 14, 15))


@pytest.mark.slow
@on_each_store(score, stream)
def test_a_first_run(store, run):
    store.restore({})
    check_kills(store, lambda: run(store, 12, 13), lambda: run(store, 13, 14))


@pytest.mark.slow
@on_each_store(score, learn_on="atomic")
def test_a_run_that_redoes_the_last(store, run):
    run(store, 12, 12.5)
    check_kills(store, lambda: run(store, 12, 13, redo=True), lambda: run(store, 13, 14))
