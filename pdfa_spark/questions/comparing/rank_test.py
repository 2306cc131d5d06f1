"""The rank test of whether a step, from one event to the next, takes longer or shorter than before.

Ties and very long waits do ranks no harm. Cases are the independent units, since the waits of one case go
together. Each direction is tested apart.
"""

from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, numbered, split_keys
from pdfa_spark.inputs.grouping.ordering import order_by
from pdfa_spark.questions.comparing.tuning import TUNING
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch, offsets_of
from pdfa_spark.traces.wait_bins import MICROSECONDS, passed_on_days_off, positions_of, waits_of

TICKS = 86_400, 3600, 60, 1, 0.001  # of usual clocks, in seconds
LEVELS_PER_BIN = 256  # waits are ranked on the scale of `wait_bins`, to about 0.1%


class CaseRanks(NamedTuple):
    """One entry for each case at each step that it takes."""

    steps: Array
    cases: Array
    means: Array  # of the ranks of its waits there, from 0 to 1
    counts: Array  # of those waits


class StepWaits(NamedTuple):
    """All the waits of some cases, none of which is empty. A step is a pair of neighbouring events."""

    previous_symbols: Array  # of each step
    symbols: Array
    steps: Array  # of each wait
    cases: Array
    seconds: Array
    events: Array  # the index in the batch's codes of the event that ends it

    @staticmethod
    def of(batch: Batch, alphabet: Alphabet) -> "StepWaits":
        symbols, seconds = batch.symbols(alphabet), waits_of(batch)
        seconds[passed_on_days_off(batch)] = np.nan
        events = np.flatnonzero(~np.isnan(seconds))
        keys, steps = numbered(arc_keys(symbols[events - 1], symbols[events]))
        cases = np.repeat(np.arange(len(batch)), batch.lengths)[events]
        return StepWaits(*split_keys(keys), steps, cases, seconds[events], events)

    def ranks_by_case(self, seconds: Array, peers: Array) -> CaseRanks:
        """Rank `seconds`, one for each wait, among those with the same number in `peers`.

        A rank is the share of the peers that are shorter, plus half of those that are equal.
        """
        _, ties = numbered(arc_keys(peers, (positions_of(seconds) * LEVELS_PER_BIN).astype(np.int64)))
        tie_edges, peer_counts = offsets_of(np.bincount(ties)), np.bincount(peers)
        middles = (tie_edges[ties] + tie_edges[ties + 1]) / 2
        ranks = (middles - offsets_of(peer_counts)[peers]) / peer_counts[peers]

        order, _ = order_by(self.steps, len(self.symbols))  # within a step, the cases stay in order
        keys = arc_keys(self.steps, self.cases).take(order)
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        counts = np.diff(firsts, append=len(keys))
        return CaseRanks(
            *split_keys(keys[firsts]), np.add.reduceat(ranks.take(order), firsts) / counts, counts
        )


class WaitTests(NamedTuple):
    """One test for each step that either sample has."""

    waits: StepWaits  # of both samples
    in_second: Array  # for each wait, whether it is the second sample's
    is_tested: Array
    is_slower: Array  # in the second sample
    evidence: Array  # in nats


def compare_waits(first: Batch, second: Batch, alphabet: Alphabet, instant: float = 0.0) -> WaitTests:
    """Test each step of two samples of timed cases. A difference of `instant` seconds does not count."""
    waits = StepWaits.of(Batch.concat([first, second]), alphabet)
    is_second_case = np.arange(len(first) + len(second)) >= len(first)
    in_second = is_second_case[waits.cases]
    ticks = _tick(waits.seconds[~in_second]), _tick(waits.seconds[in_second])
    rounding = max(instant, max(ticks) if ticks[0] != ticks[1] else 0.0)  # another clock could explain this

    old, new = (
        _Traffic.of(first, alphabet, waits, ~in_second),
        _Traffic.of(second, alphabet, waits, in_second),
    )
    slower, is_tested = _evidence_of_faster(waits, ~is_second_case, old.hidden_beside(new), rounding)
    faster, _ = _evidence_of_faster(waits, is_second_case, new.hidden_beside(old), rounding)
    return WaitTests(waits, in_second, is_tested, slower > faster, np.maximum(slower, faster))


def _tick(seconds: Array) -> float:
    """Guess the resolution of a clock from its waits. It is 0 if no wait is rounded to nothing."""
    if seconds.all():
        return 0.0
    micros = np.round(seconds * MICROSECONDS).astype(np.int64)
    return next((tick for tick in TICKS if not np.any(micros % round(tick * MICROSECONDS))), 0.0)


class _Traffic(NamedTuple):
    """The counts of one sample, for each step."""

    taken: Array
    departures: Array  # how often the step's first event occurs
    ends: Array  # how often that event is the last of a case
    has_open_cases: bool

    @staticmethod
    def of(batch: Batch, alphabet: Alphabet, waits: StepWaits, is_own: Array) -> "_Traffic":
        symbols = batch.symbols(alphabet)
        return _Traffic(
            np.bincount(waits.steps[is_own], minlength=len(waits.symbols)),
            np.bincount(symbols, minlength=alphabet.size)[waits.previous_symbols],
            np.bincount(symbols[batch.offsets[1:] - 1], minlength=alphabet.size)[waits.previous_symbols],
            not batch.has_ended.all(),
        )

    def hidden_beside(self, other: "_Traffic") -> Array:
        """Estimate how many waits of each step this sample hides, because its input ended first.

        A hidden wait leaves a case that ends at the step's first event, and makes the step rarer than in
        `other`. That shortfall is noisy. With open cases its upper bound is taken, and otherwise its lower.
        """
        share = other.taken / other.departures.clip(1)
        shortfall = share * self.departures - self.taken
        variance = share * (1 - share) * self.departures * (1 + self.departures / other.departures.clip(1))
        error = TUNING.hidden_wait_errors * np.sqrt(variance)
        return np.asarray((shortfall + (error if self.has_open_cases else -error)).clip(0, self.ends))


def _evidence_of_faster(
    waits: StepWaits, is_fast_case: Array, hidden: Array, rounding: float
) -> tuple[Array, Array]:
    """Give each step's evidence that it is faster in the marked cases, and whether it has enough cases.

    Every doubt counts against that: their waits are stretched, and their `hidden` ones rank last.
    """
    stretched = waits.seconds * TUNING.least_factor + rounding
    ranks = waits.ranks_by_case(np.where(is_fast_case[waits.cases], stretched, waits.seconds), waits.steps)
    is_fast, weights = is_fast_case[ranks.cases], ranks.counts.clip(max=TUNING.most_waits)

    def total(values: Array) -> Array:
        return np.bincount(ranks.steps, values, len(hidden))

    # Each hidden wait counts as a case of its own, with the highest rank, 1.
    slow_weight, fast_weight = total(weights * ~is_fast).clip(1), (total(weights * is_fast) + hidden).clip(1)
    slow_sum = total(weights * ranks.means * ~is_fast)
    fast_sum = total(weights * ranks.means * is_fast) + hidden
    difference = (slow_sum / slow_weight - fast_sum / fast_weight).clip(0)

    # Bernstein's bound on that difference, which also suits small and skewed samples.
    mean = (slow_sum + fast_sum) / (slow_weight + fast_weight)
    residuals = weights * (ranks.means - mean[ranks.steps])
    variance = (total(residuals**2) + hidden * (1 - mean) ** 2) / (slow_weight * fast_weight)
    largest_residual = np.maximum(mean, 1 - mean)
    np.maximum.at(largest_residual, ranks.steps, np.abs(residuals))
    largest_term = largest_residual / np.minimum(slow_weight, fast_weight)
    evidence = difference**2 / (2 * (variance + largest_term * difference / 3)).clip(1e-300)
    return evidence, np.minimum(total(is_fast), total(~is_fast)) >= TUNING.fewest_timed_cases
