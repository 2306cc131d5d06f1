import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given

import pdfa_spark
from pdfa_spark.model.automaton import NOWHERE, START, Automaton
from pdfa_spark.model.record import Model
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.questions.evaluation import evaluate
from pdfa_spark.questions.one_trace import one_trace
from pdfa_spark.questions.prediction.predicting import predict
from tests.analysis.brute_force import automata, move

RETRIES = Model(
    Automaton.from_arcs(
        [(0, "try", 1.0, 1), (1, "fail", 0.25, 0), (1, "ok", 0.75, 2), (2, None, 1.0, NOWHERE)]
    )
)


def test_a_prefix_gives_the_next_events_the_way_to_the_end_and_what_is_left():
    result = predict(RETRIES, ["try", "fail", "try"])
    assert result["next"] == [{"event": "ok", "probability": 0.75}, {"event": "fail", "probability": 0.25}]
    assert (result["completion"], result["completion_probability"]) == (["ok"], pytest.approx(0.75))
    assert result["events_left"] == pytest.approx(2 / 0.75 - 1)
    assert predict(RETRIES, ["try", "ok"])["next"] == [{"event": "<end>", "probability": 1.0}]
    assert predict(RETRIES)["completion"] == ["try", "ok"]


def test_a_learned_model_predicts_past_an_event_that_it_never_saw(orders):
    result = orders.predict(["open", "crash", "pay"], top=1)
    assert [row["event"] for row in result["next"]] == ["pack"]
    assert (result["completion"], result["new_events"]) == (["pack", "ship"], ["crash"])


def test_an_impossible_prefix_is_refused():
    with pytest.raises(pdfa_spark.InputError, match="no chance"):
        predict(RETRIES, ["ok"])


def test_a_log_gives_a_row_for_each_trace_that_agrees_with_its_prefix(learned, source):
    traces = sample_batch(source, 10, seed=4, max_length=5).events().to_pylist()
    for trace, row in zip(traces, learned.predict(traces).to_pylist(), strict=True):
        alone = learned.predict(trace)
        assert row["next_event"] == alone["next"][0]["event"]
        assert row["probability"] == pytest.approx(alone["next"][0]["probability"])
        assert row["end_probability"] == pytest.approx(alone["end_probability"])
        assert row["events_left"] == alone["events_left"]


@given(automata)
def test_the_chance_of_an_outcome_is_the_sum_over_all_ways_on(automaton):
    events = automaton.alphabet.events
    chances = np.zeros(automaton.size + 1)  # of the event within so many steps; the last is for the end
    probs, targets = map(np.array, zip(*map(automaton.row, range(automaton.size)), strict=True))
    is_outcome = np.arange(automaton.alphabet.size) == automaton.alphabet.encode(events[:1])
    for _ in range(2000):
        chances[:-1] = (probs * np.where(is_outcome, 1, chances[targets])).sum(axis=1)
    traces = sample_batch(automaton, 6, max_length=2).events().to_pylist()
    rows = predict(Model(automaton), traces, reaches=events[0])["reaches"].to_pylist()
    for trace, in_log in zip(traces, rows, strict=True):
        state = START
        for event in trace:
            state = move(automaton, state, event)[1]
        expected = pytest.approx(1 if events[0] in trace else chances[state], abs=1e-9)
        assert (
            in_log == expected and predict(Model(automaton), trace, reaches=events[0])["reaches"] == expected
        )


def test_an_outcome_is_given_for_each_case_on_either_engine(engine):
    log = [["try"], ["try", "fail"], ["try", "ok"], ["ok"]]
    rows = predict(RETRIES, log, reaches="fail", engine=engine)
    assert rows["reaches"].to_pylist() == pytest.approx([0.25, 1, 0, None])


@pytest.mark.parametrize(
    "event, message",
    [("FIAL", 'Did you mean "fail"'), ("zzz", "are: fail, ok, try"), ([["ok"]], "names of events")],
)
def test_an_unknown_outcome_is_refused(event, message):
    with pytest.raises(pdfa_spark.InputError, match=message):
        predict(RETRIES, ["try"], reaches=event)


@given(automata)
def test_evaluate_matches_a_plain_walk(automaton):
    traces, bits, hits = sample_batch(automaton, 8).events().to_pylist(), [], []
    for trace in traces:
        state = START
        for event in [*trace, None]:
            guess = max([None, *automaton.alphabet.events], key=lambda name: move(automaton, state, name)[0])  # noqa: B023
            prob, state = move(automaton, state, event)
            bits.append(-np.log2(prob))
            hits.append(guess == event)
    result = evaluate(Model(automaton), traces)
    assert result["bits_per_event"] == pytest.approx(np.mean(bits))
    assert result["perplexity"] == pytest.approx(2 ** np.mean(bits))
    assert result["accuracy"] == pytest.approx(np.mean(hits))
    assert (result["traces"], result["events"]) == (8, len(bits) - 8)


@pytest.mark.parametrize("prefix", [[1.0], (np.int64(1),), np.array([1]), pa.array(["1"])])
def test_a_prefix_is_spelled_as_the_log_was(prefix):
    model = pdfa_spark.learn([[1.0, 2.5]] * 50)
    assert model.predict(prefix, top=1) == model.predict(["1"], top=1)
    assert model.predict(prefix)["completion"] == ["2.5"]


@pytest.mark.parametrize("other", ["open", iter(["open"]), ["open", None], [np.nan], np.array([["open"]])])
def test_nothing_else_passes_for_one_trace(other):
    assert one_trace(other) is None
