"""Conditions on one feature, and the list of all those that are tried at one place."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.rules.features import DATES, HOUR, Feature, Steps
from pdfa_spark.rules.tuning import TUNING
from pdfa_spark.traces.codes import renumbered

WITHOUT, WITH, NOT_KNOWN = range(3)  # the side of a condition that a step is on


class Condition(NamedTuple):
    """`feature` = `value` or, if that is None, `low` < `feature` ≤ `high`.

    With `given`, it divides only the steps before which that other condition holds.
    """

    feature: str
    value: str | None = None
    low: float = -math.inf
    high: float = math.inf
    given: "Condition | None" = None

    @property
    def has_one_threshold(self) -> bool:
        return math.isfinite(self.low) != math.isfinite(self.high)

    def other_side(self) -> "Condition":
        """The opposite of a condition that has one threshold."""
        if math.isfinite(self.low):
            return self._replace(low=-math.inf, high=self.low)
        return self._replace(low=self.high, high=math.inf)

    def sides(self, steps: Steps, rows: Array) -> Array:
        """Tell whether it holds before each of the steps in `rows`: WITH, WITHOUT or NOT_KNOWN."""
        sides = self._own_sides(steps, rows)
        if self.given:
            sides[self.given.sides(steps, rows) != WITH] = NOT_KNOWN
        return sides

    def _own_sides(self, steps: Steps, rows: Array) -> Array:
        if self.value is not None:
            names, codes = steps.values(self.feature)
            holds = pc.equal(names, self.value).cast(pa.int8()).fill_null(NOT_KNOWN)
            return np.asarray(np.asarray(holds)[codes[rows]])
        numbers = steps.numbers(self.feature)[rows]
        holds = ((self.low < numbers) & (numbers <= self.high)).astype(np.int8)
        holds[np.isnan(numbers)] = NOT_KNOWN
        return np.asarray(holds)


@kernel
def _count(bins: Array, classes: Array, expected: Array, observed_sums: Array, expected_sums: Array) -> None:
    for row in range(len(bins)):
        observed_sums[bins[row], classes[row]] += 1
        for each in range(expected.shape[1]):
            expected_sums[bins[row], each] += expected[row, each]


def sums_by_bin(bins: Array, size: int, classes: Array, expected: Array) -> Array:
    """Sum what was observed and what was expected. The result's axes are those two, the bin and the class."""
    sums = np.zeros((2, size, expected.shape[1]))
    _count(bins.astype(np.int32, copy=False), classes, expected, sums[0], sums[1])
    return sums


class Family(NamedTuple):
    """The conditions of one form on one feature. Each holds in a run of bins, from a start up to a stop."""

    feature: str
    bins: Array  # of each step; the last one is for the steps at which the feature is not known
    labels: list[str] | Array  # the value of each bin, or the thresholds around the bins
    starts: Array
    stops: Array
    costs: Array  # in nats: the logarithm of how many conditions like it are tried
    given: Condition | None = None

    @property
    def size(self) -> int:
        """The number of bins, without the last. Values have one for all that are too rare."""
        return len(self.labels) + (1 if isinstance(self.labels, list) else -1)

    def condition(self, number: int) -> Condition:
        start, stop = self.starts[number], self.stops[number]
        if isinstance(self.labels, list):
            return Condition(self.feature, self.labels[start], given=self.given)
        return Condition(self.feature, None, float(self.labels[start]), float(self.labels[stop]), self.given)

    def within(self, given: Condition, holds: Array) -> "Family":
        """The same conditions, for only the steps at which the condition `given` `holds`."""
        bins = np.where(holds, self.bins, np.int32(self.size))
        return self._replace(bins=bins, costs=self.costs + TUNING.pair_cost, given=given)

    def sums(self, classes: Array, expected: Array) -> tuple[Array, Array]:
        """The `sums_by_bin` of the steps with each condition, and of those without it."""
        sums = sums_by_bin(self.bins, self.size + 1, classes, expected)
        before = np.cumsum(sums, axis=1) - sums
        inside = (before[:, self.stops] - before[:, self.starts]).clip(0)
        return inside, (before[:, -1:] - inside).clip(0)


def families_of(features: Mapping[str, Feature], rows: Array) -> list[Family]:
    """List the conditions that divide the steps in `rows`."""
    families = []
    for name, (values, numbers) in features.items():
        if numbers is not None:
            families.append(_thresholds(name, numbers[rows]))
        if values is not None:
            families.append(_values(name, values.names, values.codes[rows]))
    return [family for family in families if len(family.starts)]


def _thresholds(name: str, numbers: Array) -> Family:
    is_known = ~np.isnan(numbers)
    known = numbers[is_known]
    known = np.sort(known[:: 1 + len(known) // TUNING.quantile_steps])
    tails = np.array(TUNING.tail_shares)
    shares = np.concatenate([np.arange(1, TUNING.quantiles) / TUNING.quantiles, tails, 1 - tails])
    cuts = np.unique(known[(shares * len(known)).astype(int)]) if len(known) else known
    if len(cuts) and cuts[-1] == known[-1]:  # the largest number divides nothing, but the one below it does
        cuts = np.union1d(cuts[:-1], known[known < known[-1]][-1:])
    bins = np.where(is_known, np.searchsorted(cuts, numbers), len(cuts) + 1).astype(np.int32)
    starts, stops = 1 + np.arange(len(cuts)), np.full(len(cuts), len(cuts) + 1)
    costs = np.full(len(cuts), np.log(max(1, len(cuts))))
    if name in (*DATES, HOUR) and len(cuts) > 1:  # a period may end, and a part of the day does
        lows, highs = np.triu_indices(len(cuts), 1)
        starts, stops = np.append(starts, lows + 1), np.append(stops, highs + 1)
        costs = np.append(costs, np.full(len(lows), np.log(len(lows)) + TUNING.stretch_cost))
    return Family(name, bins, np.concatenate([[-np.inf], cuts, [np.inf]]), starts, stops, costs)


def _values(name: str, names: pa.Array, codes: Array) -> Family:
    used, codes = renumbered(codes, len(names))  # by first appearance, which no partitioning changes
    names, counts = names.take(used), np.bincount(codes)
    is_known = np.asarray(names.is_valid())
    is_tried = is_known & (counts >= TUNING.fewest_steps) & (counts < counts[is_known].sum())
    tried = np.flatnonzero(is_tried)
    tried = tried[np.argsort(-counts[tried], kind="stable")][: TUNING.most_values]
    bins = np.where(is_known, len(tried), len(tried) + 1).astype(np.int32)
    bins[tried] = starts = np.arange(len(tried))
    costs = np.full(len(tried), np.log(max(1, len(tried))))
    return Family(name, bins[codes], names.take(tried).to_pylist(), starts, starts + 1, costs)
