import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdfa_spark
from pdfa_spark.detectors.judge import Judge
from pdfa_spark.detectors.surprise import least_likely
from pdfa_spark.model.automaton import NOWHERE, START, Automaton
from pdfa_spark.model.likeliest import likeliest_symbols
from pdfa_spark.model.record import Model
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.model.tuning import TUNING
from pdfa_spark.model.walk import walk
from pdfa_spark.questions.scoring import score
from pdfa_spark.scoring.scores import score_batch
from pdfa_spark.traces.alphabet import FIRST_EVENT, UNKNOWN
from pdfa_spark.traces.batch import Batch
from tests.analysis.brute_force import automata, backed_off_pdfa, move, seeds

EXPLANATION = ["anomaly", "position", "event", "expected", "reason"]


def explanation(model, trace, **options):
    return tuple(model.score([trace], **options).select(EXPLANATION).to_pylist()[0].values())


@given(
    automata,
    st.lists(st.lists(st.sampled_from(["e0", "e1", "e2", "new"]), max_size=6), max_size=5),
    st.booleans(),
)
def test_surprises_match_a_plain_walk(automaton, traces, running):
    steps = walk(automaton, Batch.from_lists(traces))
    found = least_likely(steps, np.full(len(traces), running))
    log_probs = steps.prefix_log_probs if running else steps.trace_log_probs
    for row, trace in enumerate(traces):
        state, probs = START, []
        for event in trace if running else [*trace, None]:
            prob, state = move(automaton, state, event)
            probs.append(prob)
        assert np.exp(log_probs[row]) == pytest.approx(np.prod(probs))
        assert 2 ** -found.bits[row] == pytest.approx(min(probs, default=1))
        assert found.places[row] == (np.argmin(probs) if probs else -1)


@given(seeds)
def test_the_expected_events_are_the_likeliest_of_the_whole_row(seed):
    automaton = backed_off_pdfa(seed, events=[f"e{n}" for n in range(15)], arcs=4)
    for state, listed in enumerate(likeliest_symbols(automaton)):
        probs = automaton.row(state)[0]
        probs[UNKNOWN] = 0
        best = np.argsort(-probs)[: TUNING.expected_events]
        assert list(listed[listed != NOWHERE]) == list(
            best[probs[best] >= TUNING.expected_share * probs.max()]
        )


@pytest.mark.parametrize(
    ("trace", "told"),
    [
        ("open cancel", (False, 2, "cancel", "pay | cancel", None)),
        ("open pay ship", (True, 3, "ship", "pack", "unexpected event")),
        ("open pack ship", (True, 2, "pack", "pay | cancel", "unexpected event")),
        ("open pay pack", (True, 4, "<end>", "ship", "stopped early")),
        ("", (True, 1, "<end>", "open", "stopped early")),
        ("open pay crash pack ship", (True, 3, "crash", "pack", "new event")),
        ("open pay <end>", (True, 3, "<end>", "pack", "new event")),
        ("open cancel pay", (True, 3, "pay", "<end>", "unexpected event")),
    ],
)
def test_each_kind_of_fault_is_explained(orders, trace, told):
    assert explanation(orders, trace.split()) == told


def test_running_traces_are_judged_only_on_what_has_happened(orders):
    assert explanation(orders, ["open", "pay", "pack"], running=True)[0] is False
    assert explanation(orders, ["open", "ship"], running=True)[:3] == (True, 2, "ship")
    assert explanation(orders, [], running=True)[:3] == (False, None, None)


@pytest.mark.parametrize("replaces", [False, True])
def test_one_impossible_event_is_flagged_at_that_event(learned, source, replaces):
    random, faulty, faults = np.random.default_rng(0), [], []
    for trace in filter(None, sample_batch(source, 400, seed=9).events().to_pylist()):
        at, state = random.integers(len(trace)), START
        for event in trace[:at]:
            state = move(source, state, event)[1]
        impossible = np.flatnonzero(source.row(state)[0][FIRST_EVENT:] == 0)
        event = str(random.choice([*np.take(source.alphabet.events, impossible), "never seen"]))
        faulty.append([*trace[:at], event, *trace[at + replaces :]])
        faults.append({"anomaly": True, "position": at + 1, "event": event})
    assert learned.score(faulty).select(["anomaly", "position", "event"]).to_pylist() == faults


def test_after_an_odd_event_the_rest_is_judged_in_context():
    # Only the first event tells how a trace must close, so the automaton alone cannot find its way back.
    model = pdfa_spark.learn([["a", *"xxxxxx", "close a"]] * 9000 + [["b", *"xxxxxx", "close b"]] * 1000)
    for odd in ("x", "a", "close a", "never seen"):
        for first in "ab":
            row = model.score([[first, "x", odd, *"xxxxx", f"close {first}"]]).to_pylist()[0]
            assert row["anomaly"]
            assert row["position"] == (8 if odd == "x" else 3)


def test_an_odd_event_costs_no_more_in_a_long_trace(learned, source):
    traces = [trace for trace in sample_batch(source, 5000, seed=9).events().to_pylist() if len(trace) > 50]
    clean, odd = learned.score(traces), learned.score([[*t[:3], "never seen", *t[3:]] for t in traces])
    lost = (clean["log_prob"].to_numpy() - odd["log_prob"].to_numpy()) / np.log(2)
    assert np.mean(lost - odd["surprise"].to_numpy()) < 15


def test_an_exact_model_blames_the_first_impossible_event():
    model = Model(Automaton.from_arcs([(0, "a", 0.5, 0), (0, "b", 0.5, 1), (1, None, 1.0, NOWHERE)]))
    usual, impossible = score(model, [["a", "a", "b"], ["b", "a", "a"]]).to_pylist()
    assert (usual["anomaly"], usual["p_value"], usual["surprise"]) == (False, 1.0, 1.0)
    assert (impossible["log_prob"], impossible["surprise"]) == (-np.inf, np.inf)
    assert [impossible[name] for name in EXPLANATION] == [True, 2, "a", "<end>", "unexpected event"]


def test_log_prob_is_the_models_own_whatever_the_explanation(learned):
    traces = np.random.default_rng(0).choice(learned.automaton.alphabet.events, (50, 12)).tolist()
    assert learned.score(traces)["log_prob"].to_pylist() == [learned.log_prob(trace) for trace in traces]


def test_an_empty_batch_gives_no_rows(counting):
    assert score_batch(Judge(counting), Batch.from_lists([])).num_rows == 0


@pytest.mark.parametrize(
    ("trace", "repair"),
    [
        ("open pay ship", "skipped pack"),
        ("open pay refund pack ship", "extra refund"),
        ("open pay ship pack", "ship came before pack"),
        ("open cancel", None),
    ],
)
def test_an_anomaly_comes_with_its_repair(orders, trace, repair):
    assert orders.score([trace.split()])["repair"].to_pylist() == [repair]


@given(automata, st.lists(st.sampled_from(["e0", "e1", "e2", "new"]), max_size=6), st.integers(0, 99))
def test_a_walk_can_start_in_any_state(automaton, trace, origin):
    state = origin % automaton.size
    steps = walk(automaton, Batch.from_lists([[], trace]), np.array([START, state]))
    for at, event in enumerate([*trace, None], 1):
        assert steps.states[at] == (NOWHERE if state is None else state)
        prob, state = move(automaton, state, event)
        assert np.exp(steps.log_probs[at]) == pytest.approx(prob)
    assert list(steps.new_events()) == [0, sum(event not in automaton.alphabet.events for event in trace)]
