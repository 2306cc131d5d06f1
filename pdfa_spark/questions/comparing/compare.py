"""The comparison of two samples of cases: all the tests together, within one false-alarm rate."""

from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.questions.comparing.cohort import Cohort
from pdfa_spark.questions.comparing.g_test import ShareTests
from pdfa_spark.questions.comparing.pooled import PooledGraph
from pdfa_spark.questions.comparing.rank_test import WaitTests, compare_waits
from pdfa_spark.questions.comparing.results import (
    ChangedPair,
    ChangedShare,
    ChangedStep,
    ChangedWait,
    Differences,
)
from pdfa_spark.questions.comparing.shares import compare_shares

FALSE_ALARM_RATE = 0.05


class Criteria(NamedTuple):
    """What counts as a difference, and how many are listed."""

    pooled: PooledGraph  # its alphabet has the events of both cohorts
    false_alarm_rate: float
    top: int  # rows in each list
    instant: float = 0.0  # a difference of so many seconds in a wait does not count


def check_listing(top: int, false_alarm_rate: float) -> None:
    """Refuse options that would list no difference, or every one."""
    if top < 1:
        raise InputError(f"Cannot list the top {top} differences. Ask for 1 or more.")
    if not 0 < false_alarm_rate < 1:
        raise InputError(f"--false-alarm-rate must be above 0 and below 1, not {false_alarm_rate}.")


def compare(first: Cohort, second: Cohort, criteria: Criteria, comparisons: int = 1) -> Differences:
    """Find the steps whose chance or wait differs. `comparisons` is how many share the false-alarm rate."""
    pooled = criteria.pooled
    steps, views = compare_shares(first, second, pooled)
    waits = None
    if first.timed and second.timed:
        waits = compare_waits(first.timed, second.timed, pooled.alphabet, criteria.instant)

    families = comparisons * (len(views) + (waits is not None))
    variance_factor = max(first.variance_factor, second.variance_factor)
    of_shares = [p_values(tests.evidence / variance_factor, tests.is_tested, families) for tests in views]
    of_waits = np.ones(0) if waits is None else p_values(waits.evidence, waits.is_tested, families)

    names = pooled.alphabet.names
    in_states, after_events, overall = (
        _changed_shares(tests, own, criteria) for tests, own in zip(views, of_shares, strict=True)
    )
    return Differences(
        p_value=float(np.concatenate([*of_shares, of_waits]).min(initial=1.0)),
        changes=[
            ChangedStep(prefix=names.take(steps.commonest_prefix(state, symbol)).to_pylist(), **row)
            for (state, symbol), row in in_states.items()
        ],
        changed_pairs=[
            ChangedPair(previous=names[previous].as_py(), **row)
            for (previous, _), row in after_events.items()
        ],
        changed_events=[ChangedShare(row) for row in overall.values()],
        changed_waits=None if waits is None else _changed_waits(waits, of_waits, criteria),
    )


def p_values(evidence: Array, is_tested: Array, families: int = 1) -> Array:
    """Turn evidence in nats into two-sided p-values, times the number of tests and of their `families`."""
    return np.where(is_tested, 2 * families * is_tested.sum() * np.exp(-evidence), 1).clip(max=1)


def _changed_shares(
    tests: ShareTests, p_values: Array, criteria: Criteria
) -> dict[tuple[int, int], dict[str, Any]]:
    """Describe the surest cells, by situation and symbol. A gain comes before the loss that it mirrors."""
    cells = np.flatnonzero(p_values <= criteria.false_alarm_rate)
    before, after = tests.shares
    order = np.lexsort((before[cells] - after[cells], -tests.evidence[cells].round(5)))
    return {
        (int(tests.situations[cell]), int(tests.symbols[cell])): {
            "event": criteria.pooled.alphabet.names[tests.symbols[cell]].as_py(),
            "before": float(before[cell]),
            "after": float(after[cell]),
            "counts": tests.hits[:, cell].round().astype(int).tolist(),
            "totals": tests.totals[:, cell].round().astype(int).tolist(),
            "p_value": float(p_values[cell]),
        }
        for cell in cells[order][: criteria.top]
    }


def _changed_waits(tests: WaitTests, p_values: Array, criteria: Criteria) -> list[ChangedWait]:
    """Describe the surest steps whose waits differ."""
    waits, names = tests.waits, criteria.pooled.alphabet.names

    def describe(step: int) -> ChangedWait:
        is_step = waits.steps == step
        before, after = waits.seconds[is_step & ~tests.in_second], waits.seconds[is_step & tests.in_second]
        return ChangedWait(
            previous=names[waits.previous_symbols[step]].as_py(),
            event=names[waits.symbols[step]].as_py(),
            change="slower" if tests.is_slower[step] else "faster",
            before=float(np.median(before)),
            after=float(np.median(after)),
            means=[float(before.mean()), float(after.mean())],
            counts=[len(before), len(after)],
            p_value=float(p_values[step]),
        )

    steps = np.flatnonzero(p_values <= criteria.false_alarm_rate)
    return [
        describe(step) for step in steps[np.argsort(-tests.evidence[steps], kind="stable")][: criteria.top]
    ]
