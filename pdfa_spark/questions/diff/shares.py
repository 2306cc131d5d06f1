"""Whether the next event has other chances than before, by more than sampling noise, and where."""

from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.model.automaton import NOWHERE, START, Automaton
from pdfa_spark.model.walk import walk
from pdfa_spark.questions.comparing.g_test import (
    ShareTests,
    allowing_for_cuts,
    compare_shares,
    log_likelihood_ratio,
)
from pdfa_spark.questions.comparing.pooled import SHORTEST_CLUSTER, PooledGraph, PooledSteps, cut_alike
from pdfa_spark.questions.diff.fragments import compare_fragments
from pdfa_spark.questions.diff.snapshot import Snapshot
from pdfa_spark.traces.alphabet import END, Alphabet
from pdfa_spark.traces.batch import Batch

FEWEST_HITS = 3  # a cell with fewer is not tested, and so does not raise the bar for the others
LIKE_OPEN_SHARES = 0.01  # two samples are cut alike if their shares of open cases differ by no more
SHARE_VIEWS = 3  # in each state, after each event, and overall


class Finding(NamedTuple):
    situation: int
    symbol: int
    row: dict[str, Any]  # as the result of `diff` lists it


def changed_shares(
    before: Snapshot, after: Snapshot, alphabet: Alphabet, views: int, false_alarm_rate: float, top: int
) -> tuple[float, dict[str, Any]]:
    """Test each next symbol in three views. Returns the least p-value, and the `top` changes of each view.

    `views` is how many share the false-alarm rate: these three and any others.
    """
    sets = cut_alike(before.traces, after.traces)
    pooled = PooledGraph.learn(list(sets), alphabet)
    steps = PooledSteps(*sets, pooled)
    in_states, after_events, overall = compare_views(steps)
    hidden = np.array([pooled.open_in_states(each) for each in sets])
    doubtful = np.zeros_like(hidden)
    doubtful[:, START] = before.doubtful_starts, after.doubtful_starts
    in_states = allowing_for_cuts(in_states, hidden, doubtful)
    if not (before.complete and after.complete):
        overall = _with_full_counts(overall, before, after, alphabet)
    if after.fragments is not None:
        after_events, overall = compare_fragments(before.traces, after.fragments, alphabet)
    elif np.ptp(steps.open_shares) > LIKE_OPEN_SHARES:
        fuller = int(steps.open_shares.argmin())
        after_events, overall = _only_unseen_by(after_events, fuller), _only_unseen_by(overall, fuller)
    variance_factor = max(before.variance_factor, after.variance_factor)
    all_tests = [in_states, after_events, overall]
    p_value, found = list_changes(steps, all_tests, views, false_alarm_rate, top, variance_factor)
    found["changes"] = [
        {"prefix": row["prefix"], "state": _state_after(before.automaton, row["prefix"])} | row
        for row in found["changes"]
    ]
    return p_value, found


def compare_views(steps: PooledSteps) -> list[ShareTests]:
    """The tests in each state, after each event, and overall."""
    return [compare_shares(situations, steps.symbols, steps.clusters) for situations in steps.situations()]


def list_changes(
    steps: PooledSteps,
    all_tests: list[ShareTests],
    views: int,
    false_alarm_rate: float,
    top: int,
    variance_factor: float = 1.0,
) -> tuple[float, dict[str, Any]]:
    """The least p-value of the tests in the three views, and the `top` changes of each as rows."""
    names = steps.alphabet.names
    p_values = [_p_values(tests, views, variance_factor) for tests in all_tests]
    in_states, after_events, overall = (
        _findings(tests, own, false_alarm_rate, top, steps.alphabet)
        for tests, own in zip(all_tests, p_values, strict=True)
    )
    return float(min(own.min(initial=1.0) for own in p_values)), {
        "changes": [
            {"prefix": names.take(steps.commonest_prefix(state, symbol)).to_pylist()} | row
            for state, symbol, row in in_states
        ],
        "changed_pairs": [{"previous": names[found.situation].as_py()} | found.row for found in after_events],
        "changed_events": [found.row for found in overall],
    }


def _with_full_counts(
    sampled: ShareTests, before: Snapshot, after: Snapshot, alphabet: Alphabet
) -> ShareTests:
    """The overall tests, where an event that one side never had is also judged by the full counts.

    A sample may miss such an event. Then how it clusters is unknown, so each trace with it is taken to be
    full of it.
    """
    hits = np.array([before.symbol_counts(alphabet), after.symbol_counts(alphabet)])
    totals = np.broadcast_to(hits.sum(axis=1, keepdims=True), hits.shape)
    steps_per_trace = hits.sum() / hits[:, END].sum()
    effects = np.full(alphabet.size, min(SHORTEST_CLUSTER, steps_per_trace))
    effects[sampled.symbols] = np.maximum(effects[sampled.symbols], sampled.design_effects)

    on_one_side = np.count_nonzero(hits, axis=0) == 1
    evidence = np.where(on_one_side, log_likelihood_ratio(hits, totals) / effects, 0)
    evidence[sampled.symbols] = np.maximum(evidence[sampled.symbols], sampled.evidence)
    symbols = np.arange(alphabet.size)
    return ShareTests(np.zeros_like(symbols), symbols, hits, totals, effects, evidence)


def _only_unseen_by(tests: ShareTests, sample: int) -> ShareTests:
    """The tests, with evidence only for what one sample never has. The other has more open cases.

    Open cases lack their late steps. That shifts the shares of events and of pairs, but adds no new one.
    """
    return tests._replace(evidence=np.where(tests.hits[sample] == 0, tests.evidence, 0))


def _p_values(tests: ShareTests, views: int, variance_factor: float) -> Array:
    """Chernoff's bound, two-sided, times the number of tests (Bonferroni)."""
    is_tested = tests.hits.sum(axis=0) >= FEWEST_HITS
    bounds = 2 * views * is_tested.sum() * np.exp(-tests.evidence / variance_factor)
    return np.where(is_tested, bounds, 1).clip(max=1)


def _findings(tests: ShareTests, p_values: Array, rate: float, top: int, alphabet: Alphabet) -> list[Finding]:
    """The strongest differences beyond noise. A gain comes before the loss that mirrors it."""
    cells = np.flatnonzero(p_values <= rate)
    before, after = tests.shares
    losses, evidence = before[cells] - after[cells], tests.evidence[cells].round(5)
    findings = []
    for cell in cells[np.lexsort((losses, -evidence))][:top].tolist():
        row = {
            "event": alphabet.names[tests.symbols[cell]].as_py(),
            "before": float(before[cell]),
            "after": float(after[cell]),
            "counts": tests.hits[:, cell].round().astype(int).tolist(),
            "totals": tests.totals[:, cell].round().astype(int).tolist(),
            "p_value": float(p_values[cell]),
        }
        findings.append(Finding(int(tests.situations[cell]), int(tests.symbols[cell]), row))
    return findings


def _state_after(automaton: Automaton, prefix: list[str]) -> int | None:
    state = walk(automaton, Batch.from_lists([prefix])).last_states[0]
    return None if state == NOWHERE else int(automaton.homes[state])
