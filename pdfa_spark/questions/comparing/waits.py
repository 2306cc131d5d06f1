"""Whether a step, from one event to the next, takes longer or shorter than before.

It is a rank test, so ties and very long waits do no harm. Cases are the independent units, since the waits
of one case go together. Each way round is tested apart: is the step slower in this sample than in that one?
"""

from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, numbered, split_keys
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch, offsets_of
from pdfa_spark.traces.wait_bins import MICROSECONDS, positions_of, waits_of

FEWEST_CASES = 5  # a step that either sample has in fewer is not tested, and does not raise the bar
LEAST_FACTOR = 1.05  # a step is slower only by more than this, so summer time cannot make it so
TICKS = 86_400, 3600, 60, 1, 0.001  # of usual clocks, in seconds
MOST_WAITS = 10  # a case with more waits at one step weighs only as much as so many
STANDARD_ERRORS = 2.0  # allowed either way in the estimate of how many waits an input hides
LEVELS_PER_BIN = 256  # waits are ranked on the scale of `wait_bins`, to about 0.1%


class TimedCases(NamedTuple):
    """A uniform sample of cases with their times. None of them is empty."""

    batch: Batch
    instant: float = 0.0  # a difference of so many seconds does not matter


class StepWaits(NamedTuple):
    """The waits of one sample of cases."""

    steps: Array  # for each wait, the number of its step
    seconds: Array
    cases: Array
    departures: Array  # for each step, how often the sample has its first event
    ends: Array  # and how often that is the last of a case
    is_cut: bool  # whether some of its cases are open

    def tick(self) -> float:
        """The resolution of the clock, in seconds, if it is coarse enough to cause ties; otherwise 0."""
        if self.seconds.all():
            return 0.0
        micros = np.round(self.seconds * MICROSECONDS).astype(np.int64)
        return next((tick for tick in TICKS if not np.any(micros % round(tick * MICROSECONDS))), 0.0)

    def counts(self) -> Array:
        """How often each step is taken."""
        return np.bincount(self.steps, minlength=len(self.ends))


class WaitTests(NamedTuple):
    """One test for each step that either sample has."""

    previous_symbols: Array
    symbols: Array
    is_slower: Array
    evidence: Array  # in nats
    p_values: Array  # allowing for the number of tests
    before: StepWaits
    after: StepWaits


def changed_waits(
    before: TimedCases, after: TimedCases, alphabet: Alphabet, views: int, false_alarm_rate: float, top: int
) -> tuple[float, list[dict[str, Any]]]:
    """The least p-value, and the `top` steps whose waits changed, strongest evidence first.

    `views` is how many share the false-alarm rate: this one and any others.
    """
    tests = compare_waits(before, after, alphabet)
    p_values = np.minimum(1, views * tests.p_values)
    found = np.flatnonzero(p_values <= false_alarm_rate)
    found = found[np.argsort(-tests.evidence[found], kind="stable")][:top]
    rows = [_described(tests, step, alphabet) | {"p_value": float(p_values[step])} for step in found.tolist()]
    return float(p_values.min(initial=1.0)), rows


def compare_waits(before: TimedCases, after: TimedCases, alphabet: Alphabet) -> WaitTests:
    """Test each step of two samples."""
    keys, (old, new) = _by_step(before, after, alphabet)
    ticks = old.tick(), new.tick()
    rounding = max(ticks) if ticks[0] != ticks[1] else 0.0  # what a change of clock could explain
    rounding = max(rounding, before.instant, after.instant)
    slower, is_tested = _evidence_of_slower(new, old, rounding)
    faster, _ = _evidence_of_slower(old, new, rounding)
    evidence = np.maximum(slower, faster)
    p_values = np.where(is_tested, 2 * is_tested.sum() * np.exp(-evidence), 1).clip(max=1)
    return WaitTests(*split_keys(keys), slower > faster, evidence, p_values, old, new)


def _described(tests: WaitTests, step: int, alphabet: Alphabet) -> dict[str, Any]:
    """A step as the result of `diff` lists it."""
    before, after = (sample.seconds[sample.steps == step] for sample in (tests.before, tests.after))
    return {
        "previous": alphabet.names[tests.previous_symbols[step]].as_py(),
        "event": alphabet.names[tests.symbols[step]].as_py(),
        "change": "slower" if tests.is_slower[step] else "faster",
        "before": float(np.median(before)),
        "after": float(np.median(after)),
        "means": [float(before.mean()), float(after.mean())],
        "counts": [len(before), len(after)],
    }


def _by_step(before: TimedCases, after: TimedCases, alphabet: Alphabet) -> tuple[Array, list[StepWaits]]:
    """The distinct steps, as keys of two symbols, and the waits of each sample."""
    both = Batch.concat([before.batch, after.batch])
    symbols, seconds = both.symbols(alphabet), waits_of(both)
    owners = np.repeat(np.arange(len(both)), both.lengths)
    has_wait = ~np.isnan(seconds)
    keys, steps = numbered(arc_keys(np.roll(symbols, 1)[has_wait], symbols[has_wait]))
    first_symbols, is_last = split_keys(keys)[0], ~np.roll(has_wait, -1)
    samples = []
    is_before = owners < len(before.batch)
    for sample, is_own in (before, is_before), (after, ~is_before):
        departures = np.bincount(symbols[is_own], minlength=alphabet.size)[first_symbols]
        ends = np.bincount(symbols[is_own & is_last], minlength=alphabet.size)[first_symbols]
        own = is_own & has_wait
        samples.append(
            StepWaits(
                steps[is_own[has_wait]],
                seconds[own],
                owners[own],
                departures,
                ends,
                not sample.batch.has_ended.all(),
            )
        )
    return keys, samples


def _hidden_waits(slow: StepWaits, fast: StepWaits) -> Array:
    """For each step, how many waits the fast sample may hide because its input ended first.

    A hidden wait leaves a case that ends at the step's first event, and makes the step rarer than in the slow
    sample. That shortfall is noisy, so within its error it is as many as can be if any case is open.
    """
    slow_counts, fast_counts = slow.counts(), fast.counts()
    share = slow_counts / slow.departures.clip(1)
    shortfall = share * fast.departures - fast_counts
    variance = share * (1 - share) * fast.departures * (1 + fast.departures / slow.departures.clip(1))
    error = STANDARD_ERRORS * np.sqrt(variance)
    return np.asarray((shortfall + (error if fast.is_cut else -error)).clip(0, fast.ends))


def _evidence_of_slower(slow: StepWaits, fast: StepWaits, rounding: float) -> tuple[Array, Array]:
    """For each step, the evidence in nats that it takes longer in `slow`, and whether it has enough cases.

    Every doubt counts against that: the waits of `fast` are stretched, and its hidden ones rank last.
    """
    size = len(slow.ends)
    seconds = np.append(slow.seconds, fast.seconds * LEAST_FACTOR + rounding)
    steps, cases = np.append(slow.steps, fast.steps), np.append(slow.cases, fast.cases)
    ranks = ranks_within_steps(steps, seconds, size)

    # A cluster is the waits of one case at one step.
    cluster_keys, clusters = numbered(arc_keys(steps, cases))
    cluster_steps, cluster_sizes = split_keys(cluster_keys)[0], np.bincount(clusters)
    mean_ranks, weights = np.bincount(clusters, ranks) / cluster_sizes, cluster_sizes.clip(max=MOST_WAITS)
    is_fast = np.bincount(clusters[len(slow.steps) :], minlength=len(weights)) > 0

    def total(values: Array) -> Array:
        return np.bincount(cluster_steps, values, size)

    is_tested = np.minimum(total(is_fast), total(~is_fast)) >= FEWEST_CASES
    hidden = _hidden_waits(slow, fast)  # each is a cluster of its own, with the highest rank, 1
    slow_weight, fast_weight = total(weights * ~is_fast).clip(1), (total(weights * is_fast) + hidden).clip(1)
    slow_sum, fast_sum = (
        total(weights * mean_ranks * ~is_fast),
        total(weights * mean_ranks * is_fast) + hidden,
    )
    difference = (slow_sum / slow_weight - fast_sum / fast_weight).clip(0)

    # Bernstein's bound on that difference, which also suits small and skewed samples.
    mean = (slow_sum + fast_sum) / (slow_weight + fast_weight)
    residuals = weights * (mean_ranks - mean[cluster_steps])
    variance = (total(residuals**2) + hidden * (1 - mean) ** 2) / (slow_weight * fast_weight)
    largest_residual = np.maximum(mean, 1 - mean)
    np.maximum.at(largest_residual, cluster_steps, np.abs(residuals))
    largest_term = largest_residual / np.minimum(slow_weight, fast_weight)
    return difference**2 / (2 * (variance + largest_term * difference / 3)).clip(1e-300), is_tested


def ranks_within_steps(steps: Array, seconds: Array, size: int) -> Array:
    """For each wait, the share of its step's waits that are shorter, plus half of those that are equal."""
    levels = (positions_of(seconds) * LEVELS_PER_BIN).astype(np.int64)
    _, groups = numbered(arc_keys(steps, levels))  # in order of step, then of wait
    group_edges, step_counts = offsets_of(np.bincount(groups)), np.bincount(steps, minlength=size)
    middles = (group_edges[groups] + group_edges[groups + 1]) / 2
    return np.asarray((middles - offsets_of(step_counts)[steps]) / step_counts[steps])
