from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import pdfa_spark
from pdfa_spark.learning.segments import Segments
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.parts import Parts
from pdfa_spark.model.record import Model
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.questions.comparing.cohort import Cohort
from pdfa_spark.questions.comparing.compare import Criteria, compare
from pdfa_spark.questions.comparing.g_test import CellCounts
from pdfa_spark.questions.diff.diff import diff
from pdfa_spark.questions.diff.snapshot import Snapshot, pool
from pdfa_spark.traces.alphabet import END
from pdfa_spark.traces.batch import Batch
from tests.analysis.brute_force import move, prefixes
from tests.analysis.sources import SOURCE, doubled, learned, traces


def state_after(source, events):
    state = 0
    for event in events:
        state = move(source, state, event)[1]
    return state


def visitors(n, seed):
    """No PDFA: each visitor has a taste and a patience of their own, so events come in bursts."""
    random = np.random.default_rng(seed)
    tastes, lengths = random.dirichlet(np.full(6, 0.3), n), random.geometric(random.uniform(0.03, 0.9, n))
    return Batch.from_lists(
        [random.choice(list("abcdef"), k, p=p) for k, p in zip(lengths, tastes, strict=True)]
    )


def differ(before, after):
    first, second, pooled = pool(before, after)
    return compare(first, second, Criteria(pooled, 0.05, 1)).p_value <= 0.05


def alarms(pairs):
    def observed(batch):
        names = [(0, name, 1, 0) for name in batch.names.to_pylist()]
        return Snapshot(Automaton.from_arcs(names), Cohort(Segments.whole(batch)), len(batch))

    return sum(differ(*map(observed, pair)) for pair in pairs)


@pytest.fixture(scope="module")
def baseline():
    return learned(SOURCE, 5000, 0)


def test_models_of_one_source_are_unchanged_95_times_in_100():
    sizes = [20, 100, 300, 1000, 3000]
    firsts = [learned(SOURCE, n, seed) for seed, n in enumerate(2 * sizes)]
    seconds = [learned(SOURCE, n, 10 + seed) for seed, n in enumerate(2 * sizes)]
    pairs = [(Snapshot.of_model(a, 0), Snapshot.of_model(b, 1)) for a in firsts for b in seconds]
    assert sum(differ(a, b) for a, b in pairs) <= 5


def test_bursts_are_not_taken_for_change():
    assert alarms((visitors(600, seed), visitors([30, 600][seed % 2], 99 + seed)) for seed in range(20)) <= 1


def test_random_halves_of_a_real_log_are_unchanged(shared):
    lines = (shared / "data/clicks/msnbc_10k.txt").read_text().splitlines()
    log = Batch.from_lists([line.split() for line in lines])
    orders = [np.random.default_rng(seed).permutation(len(log)) for seed in range(5)]
    assert alarms((log.take(order[:5000]), log.take(order[5000:])) for order in orders) == 0


def test_the_design_effect_is_that_of_a_loop_over_the_traces():
    random = np.random.default_rng(0)
    symbols, situations = (
        np.repeat(random.integers(3, size=100), 4),
        np.repeat(random.integers(2, size=80), 5),
    )
    copies = np.eye(2)[:, np.arange(40) // 25] * random.integers(1, 4, 40)
    cells = CellCounts.of(situations, symbols, np.arange(0, 401, 10)).test(copies)
    for cell, (situation, symbol) in enumerate(zip(cells.situations, cells.symbols, strict=True)):
        inside, hit = (situations == situation).reshape(40, 10), (symbols == symbol).reshape(40, 10)
        hits, totals = copies @ (inside & hit).sum(axis=1), copies @ inside.sum(axis=1)
        residuals = inside * (hit - hits.sum() / totals.sum())
        scatter, independent = (
            copies @ residuals.sum(axis=1) ** 2,
            copies @ (residuals**2).sum(axis=1),
        )
        surplus = np.argmax(independent / totals)
        expected = max(scatter.sum() / independent.sum(), scatter[surplus] / independent[surplus])
        assert (*cells.hits[:, cell], *cells.totals[:, cell]) == (*hits, *totals)
        assert cells.design_effects[cell] == approx(expected)


def test_one_doubled_weight_is_found_and_pointed_at():
    source = random_pdfa(20, seed=1)
    arc = np.flatnonzero((source.sources == 13) & (source.symbols != END))[0]
    after = doubled(source, arc)
    result = learned(source, 50_000, 1).diff(learned(after, 50_000, 2))
    first = result["changes"][0]
    assert result["changed"]
    assert (state_after(source, first["prefix"]), first["event"]) == (
        13,
        source.alphabet.names[source.symbols[arc]].as_py(),
    )
    assert (first["before"], first["after"]) == approx((source.probs[arc], after.probs[arc]), abs=0.02)


def test_a_deep_change_is_pointed_at():
    def pipeline(weight):
        arcs = [(q, "next", 0.75, q + 1) for q in range(12)] + [(q, None, 0.25, NOWHERE) for q in range(12)]
        last = [(12, "retry", weight / (9 + weight), 13), (12, "done", 9 / (9 + weight), 13)]
        return Automaton.from_arcs([*arcs, *last, (13, None, 1, NOWHERE)])

    first = learned(pipeline(1), 50_000, 1).diff(learned(pipeline(2), 50_000, 2))["changes"][0]
    assert (first["prefix"], first["event"]) == (["next"] * 12, "retry")


def test_a_new_dependence_is_a_change_though_every_event_and_pair_is_as_common_as_before():
    def log(endings):
        return [[first, "x", last] for first, last in endings] * (2000 // len(endings))

    result = pdfa_spark.learn(log(["ac", "ad", "bc", "bd"])).diff(log(["ac", "bd"]))
    assert result["changed"] and result["distance"] == approx(0.25, abs=0.01)
    assert (result["changed_pairs"], result["changed_events"]) == ([], [])


def test_a_change_within_one_long_trace_is_found():
    source = random_pdfa(8, 5, branching=3, mean_length=1e9, seed=2)
    first, second, third = (
        pdfa_spark.learn(sample_batch(automaton, 1, seed, max_length=60_000))
        for seed, automaton in enumerate([source, source, doubled(source, 2)])
    )
    assert (first.diff(second)["changed"], first.diff(third)["changed"]) == (False, True)


@pytest.mark.parametrize("count, changed", [(1, False), (30, True)])
def test_an_event_that_comes_or_goes_in_numbers_is_a_change(baseline, count, changed):
    log = traces(SOURCE, 5000, 1)
    for at, trace in enumerate(log[:count]):
        trace.insert(at % (1 + len(trace)), "timeout")
    other = pdfa_spark.learn(log)
    forth, back = baseline.diff(other), other.diff(baseline)
    assert (forth["changed"], forth["new_events"], forth["vanished_events"]) == (changed, ["timeout"], [])
    assert (back["changed"], back["new_events"], back["vanished_events"]) == (changed, [], ["timeout"])


def test_logs_beyond_the_budget_are_judged_by_their_samples_and_full_counts():
    first, second = learned(SOURCE, 30_000, 1, budget=5000), learned(SOURCE, 10_000, 2, budget=20_000)
    assert not first.diff(second)["changed"]
    result = first.diff(traces(SOURCE, 30_000, 3) + [[*trace, "oops"] for trace in traces(SOURCE, 300, 4)])
    assert result["changed"] and result["changed_events"][0]["counts"] == [0, 300]


@pytest.mark.parametrize("tail", [[], ["close"], ["c", "d"] * 100])
def test_traces_that_one_budget_cut_short_are_unchanged(tail):
    log = [["a", "b"] * 600 + tail] * 50
    cut, whole = pdfa_spark.learn(log, budget=1000), pdfa_spark.learn(log)
    assert not cut.diff(whole)["changed"] and not whole.diff(cut)["changed"]
    assert cut.diff(pdfa_spark.learn([["a", "a", "b"] * 400 + tail] * 50))["changed"]


def test_a_model_that_keeps_no_traces_is_sampled(baseline):
    assert not diff(Model(SOURCE), baseline)["changed"]
    assert diff(Model(doubled(SOURCE, 2)), replace(baseline, parts=Parts()))["changed"]


def test_the_distance_and_witness_are_those_of_brute_force(baseline):
    other = learned(doubled(SOURCE, 2), 2000, 1)
    found = prefixes([baseline.automaton, other.automaton], (0, 0), 0.01)
    prefix, (masses, _) = max(found.items(), key=lambda item: abs(item[1][0][0] - item[1][0][1]))
    result = baseline.diff(other)
    assert (result["distance"], result["witness"]) == (approx(abs(masses[0] - masses[1])), list(prefix))
    assert result["prefixes"][0] == {
        "prefix": list(prefix),
        "before": approx(masses[0]),
        "after": approx(masses[1]),
    }


def test_a_model_does_not_differ_from_itself(baseline):
    result = baseline.diff(baseline)
    assert (result["distance"], result["witness"], result["changed"], result["p_value"]) == (0, [], False, 1)


def test_data_gives_what_its_model_gives_on_either_engine(engine):
    model, log = learned(SOURCE, 2000, 0, budget=8000), traces(doubled(SOURCE, 2), 2000, 1)
    expected = model.diff(pdfa_spark.learn(log, budget=8000, engine="embedded"))
    assert model.diff(log, engine=engine) == expected and expected["changed"]


def test_the_bias_of_the_paper_method_is_not_taken_for_change():
    assert not learned(SOURCE, 500, 1, method="paper").diff(learned(SOURCE, 2000, 2, method="paper"))[
        "changed"
    ]
