import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdfa_spark
from benchmarks import verdicts
from pdfa_spark.detectors.calibration import Calibration, HeldOut
from pdfa_spark.detectors.evidence import Baseline, add_up
from pdfa_spark.detectors.judge import Judge
from pdfa_spark.detectors.tuning import TUNING as DETECTORS_TUNING
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.record import Model
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.model.walk import walk
from pdfa_spark.traces.batch import Batch
from pdfa_spark.training.calibrating import judge_for

SOURCE = random_pdfa(40, 12, branching=8, seed=5)


def assert_rate_is_spent(model, rate):
    """Between half of the rate and the rate, within the noise of the held-out traces."""
    fresh, judge = sample_batch(SOURCE, 100_000, seed=2), judge_for(model, rate)
    flags, noise = judge.verdicts(fresh).anomalies, 3 * np.sqrt(rate / judge.calibration.size)
    assert rate / 2 - noise / 2 <= flags.mean() <= rate + noise
    assert flags[fresh.lengths >= np.quantile(fresh.lengths, 0.99)].mean() <= 3 * (rate + noise)


@pytest.mark.parametrize("options", [{}, {"counts": True}], ids=str)
def test_the_false_alarm_rate_is_spent_and_long_traces_get_no_more_than_thrice_their_share(options):
    model = pdfa_spark.learn(sample_batch(SOURCE, 20_000, seed=1), **options)
    for rate in (0.002, 0.01, 0.05):
        assert_rate_is_spent(model, rate)


@pytest.mark.parametrize(("traces", "budget"), [(100_000, 300_000), (20_000, 100_000)])
def test_the_rate_holds_where_only_a_sample_of_the_log_was_held_out(traces, budget):
    model = pdfa_spark.learn(sample_batch(SOURCE, traces, seed=1), budget=budget)
    p_values = model.score(sample_batch(SOURCE, 100_000, seed=2))["p_value"].to_numpy()
    for rate in (0.002, 0.01):
        assert np.mean(p_values <= rate) <= rate + 3 * np.sqrt(rate / len(p_values))


@pytest.mark.parametrize("rate", [0.002, 0.05])
def test_an_automaton_that_was_never_learned_keeps_the_rate(rate):
    assert_rate_is_spent(Model(SOURCE), rate)


@pytest.mark.parametrize(("traces", "rate"), [(60, 0.05), (1000, 0.005), (20_000, 0.001)])
def test_the_default_rate_follows_the_size_of_the_log(traces, rate):
    assert Judge(pdfa_spark.learn([["a", "b"], ["b"]] * (traces // 2))).rate == pytest.approx(rate)


@pytest.mark.parametrize("counts", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_a_source_of_five_variants_raises_no_false_alarm(seed, counts):
    random = np.random.default_rng(seed)
    variants = [random.choice(list("abcdef"), random.integers(1, 15)).tolist() for _ in range(5)]
    drawn = random.choice(5, 2000, p=[0.6, 0.25, 0.1, 0.035, 0.015])
    model = pdfa_spark.learn([variants[at] for at in drawn], counts=counts)
    for rate in (None, 0.002, 0.008):
        assert not any(model.score(variants, false_alarm_rate=rate)["anomaly"].to_pylist())


@pytest.mark.parametrize("log", ["Sepsis", "Receipt"])
def test_scrambled_real_traces_are_flagged(shared, log):
    traces = verdicts.read(shared / "data/process" / verdicts.LOGS[log])
    backwards, shuffled, false_alarms, rate = np.transpose(
        [verdicts.scrambled_split(traces, n) for n in range(10)]
    )
    assert backwards.min() >= 0.95
    assert shuffled.mean() >= 0.9
    assert false_alarms.mean() <= 2 * rate.mean()


def test_a_loan_that_is_activated_straight_after_its_submission_is_flagged(shared):
    model = pdfa_spark.learn(shared / "data/process/bpic2012.xes.gz")
    assert model.score([["A_SUBMITTED", "A_PARTLYSUBMITTED", "A_ACTIVATED"]])["anomaly"].to_pylist() == [True]


def test_a_trace_a_thousand_times_the_usual_length_is_normal_until_it_goes_wrong(learned, source):
    arcs = zip(source.sources, source.symbols, source.probs, source.targets, strict=True)
    goes_on = 1 - source.probs[source.symbols == 0]
    endless = Automaton.from_arcs(
        (q, source.alphabet.names[a].as_py(), p / goes_on[q], r) for q, a, p, r in arcs if r != NOWHERE
    )
    traces = sample_batch(endless, 20, max_length=10_000).events().to_pylist()
    assert not any(learned.score(traces)["anomaly"].to_pylist())
    rows = learned.score([[*trace[:9000], "crash", *trace[9000:]] for trace in traces])
    assert rows.select(["anomaly", "position"]).to_pylist() == [{"anomaly": True, "position": 9001}] * 20


@given(st.lists(st.sampled_from(SOURCE.alphabet.events), max_size=40))
def test_the_evidence_against_a_running_trace_never_falls(trace):
    prefixes = Batch.from_lists([trace[:length] for length in range(len(trace) + 1)] + [trace])
    running = np.arange(len(prefixes)) <= len(trace)
    found = add_up(walk(SOURCE, prefixes), running, Baseline(2.0, 8.0))
    assert (found[:, 1:] >= found[:, :-1]).all()


@given(st.lists(st.tuples(*[st.integers(0, 30)] * 2, st.integers(1, 9)), min_size=1), st.floats(0.01, 0.9))
def test_p_values_count_the_held_out_traces_that_deviate_as_much(rows, rate):
    held_out = HeldOut(pa.table(list(zip(*rows, strict=True)), ["x", "y", "traces"]))
    calibration, columns = Calibration.of(held_out, ["x", "y"]), np.array(rows, float).T
    own = np.repeat(calibration.deviations(["x", "y"], columns[:2]), columns[2].astype(int))
    probes = np.linspace(-30, 30, 77)
    expected = [(1 + np.sum(own + DETECTORS_TUNING.slack >= probe)) / (1 + len(own)) for probe in probes]
    assert calibration.p_values(probes) == pytest.approx(expected)
    if rate >= 1 / (1 + len(own)):
        assert list(probes > calibration.limit(rate)) == [p <= rate for p in expected]


def test_a_small_log_flags_what_beats_all_of_it_and_tells_the_true_rate():
    model = pdfa_spark.learn([["a", "b", "c"]] * 30 + [["a", "c"]] * 19)
    rows = model.score([["a", "c"], ["c", "b", "a"]], false_alarm_rate=0.001)
    assert rows["anomaly"].to_pylist() == [False, True]
    assert rows["p_value"][1].as_py() == Judge(model, 0.001).rate == pytest.approx(1 / 50)


@pytest.mark.parametrize("copies", [1, 2, 3])
@pytest.mark.parametrize("counts", [False, True])
def test_a_model_of_a_few_traces_does_not_flag_them(copies, counts):
    model = pdfa_spark.learn([["a", "b"]] * copies, counts=counts)
    assert model.score([["a", "b"]])["anomaly"].to_pylist() == [False]


@pytest.mark.parametrize("rate", [0, 1, -0.1, 5, float("nan")])
def test_a_rate_that_is_no_share_is_refused(orders, rate):
    with pytest.raises(pdfa_spark.InputError, match="between 0 and 1"):
        orders.score([["open"]], false_alarm_rate=rate)
