"""From statistics to one p-value, without labels: by how odd held-out training traces were."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.detector import BaseDetector, Traces
from pdfa_spark.detectors.tuning import TUNING
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part, Tables


def default_rate(held_out: float) -> float:
    """The default false-alarm rate for a model with `held_out` held-out traces."""
    return min(max(TUNING.lowest_default_rate, TUNING.tail_traces / held_out), TUNING.highest_default_rate)


@dataclass(frozen=True, eq=False)
class HeldOut(Part):
    """The statistics of traces that the model being measured had not seen.

    A row stands for `traces` traces, each with `length` events, of which `new_events` were of new kinds.
    """

    table: pa.Table

    @staticmethod
    def measured(detectors: Sequence[BaseDetector], traces: Traces) -> "HeldOut":
        batch = traces.batch
        columns = {"traces": batch.weights, "length": batch.lengths, "new_events": traces.steps.new_events()}
        for detector in detectors:
            for statistic, values in zip(detector.statistics, detector.measure(traces), strict=True):
                columns[statistic] = _rounded(values)
        return HeldOut(pa.table(columns))

    @staticmethod
    def of_statistic(name: str, values: Array) -> "HeldOut":
        """Those of single traces, for a detector that needs no walk through the automaton."""
        return HeldOut(pa.table({"traces": np.ones(len(values), np.int64), name: _rounded(values)}))

    @staticmethod
    def joined(folds: Sequence["HeldOut"]) -> "HeldOut":
        rows = pa.concat_tables(fold.table for fold in folds)
        keys = [name for name in rows.column_names if name != "traces"]
        sums = rows.group_by(keys, use_threads=False).aggregate([("traces", "sum")])
        return HeldOut(
            sums.rename_columns({"traces_sum": "traces"}).sort_by([(key, "ascending") for key in keys])
        )

    def at_least(self, other: "HeldOut") -> "HeldOut":
        """Raise the statistics to those of `other`, the same traces as another model measured them."""
        names = self.table.column_names
        return HeldOut(pa.table({name: np.maximum(self.table[name], other.table[name]) for name in names}))

    def column(self, name: str) -> Array:
        return self.table[name].to_numpy().astype(np.float64)

    @property
    def size(self) -> int:
        return int(self.column("traces").sum())

    def to_tables(self) -> Tables:
        return {"held_out": self.table}

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "HeldOut | None":
        return HeldOut(tables["held_out"]) if "held_out" in tables else None


def _rounded(values: Array) -> Array:
    return np.asarray(np.ceil(values / TUNING.resolution) * TUNING.resolution, np.float32)


class Scale(NamedTuple):
    """Makes statistics comparable. A value's deviation is how many spreads it lies beyond the origin."""

    origin: float  # the 95th percentile of the held-out values
    spread: float  # their mean excess over that

    @staticmethod
    def of(values: Array, weights: Array) -> "Scale":
        """Fit the scale to a statistic's held-out `values`."""
        order = np.argsort(values)
        origin = values[order[np.searchsorted(np.cumsum(weights[order]), (1 - TUNING.tail) * weights.sum())]]
        if origin == -np.inf:  # it has something to say about few traces, or about none
            origin = min(values[values > origin], default=np.finfo(float).max)
        excess = np.sum(np.maximum(values - origin, 0) * weights) / (TUNING.tail * weights.sum())
        return Scale(origin, max(excess, TUNING.least_spread))

    def deviations(self, values: Array) -> Array:
        return (values - self.origin) / self.spread


@dataclass(frozen=True, eq=False)
class Calibration:
    """Gives p-values for a trace's largest deviation, so that all statistics share one false-alarm rate."""

    scales: dict[str, Scale]  # of each statistic
    levels: Array  # the deviations of the held-out traces, ascending, with slack
    reaching: Array  # for each level, and one past the last, how many held-out traces reach it

    @staticmethod
    def of(held_out: HeldOut, statistics: Sequence[str]) -> "Calibration":
        weights, scales = held_out.column("traces"), {}
        deviations = np.full(len(weights), -np.inf)
        for statistic in statistics:
            values = held_out.column(statistic)
            scale = scales[statistic] = Scale.of(values, weights)
            deviations = np.maximum(deviations, scale.deviations(values))
        levels, of_traces = np.unique(deviations, return_inverse=True)
        reaching = np.append(np.cumsum(np.bincount(of_traces, weights)[::-1])[::-1], 0)
        return Calibration(scales, levels + TUNING.slack, reaching)

    @property
    def size(self) -> int:
        """The number of held-out traces."""
        return int(self.reaching[0])

    @property
    def least_p_value(self) -> float:
        return 1 / (1 + self.size)

    def deviations(self, statistics: Sequence[str], rows: Array) -> Array:
        """For each trace, the largest deviation among these statistics, which have a row each."""
        each = (
            self.scales[statistic].deviations(row) for statistic, row in zip(statistics, rows, strict=True)
        )
        return reduce(np.maximum, each)

    def p_values(self, deviations: Array) -> Array:
        """(1 + k) / (1 + n), where k of n held-out traces deviated as much."""
        return np.asarray((1 + self.reaching[np.searchsorted(self.levels, deviations)]) / (1 + self.size))

    def limit(self, rate: float) -> float:
        """The deviation above which the p-value is at most `rate`."""
        too_common = (1 + self.reaching[:-1]) / (1 + self.size) > rate
        return float(self.levels[too_common].max(initial=-np.inf))


def shared_rate(
    asked: float | None,
    events: Calibration,
    others: Sequence[tuple[float, Calibration]],
    deviant_share: float = 0.0,
) -> tuple[float, float, list[float]]:
    """Split the false-alarm rate. Returns the rate in use, the part of `events`, and those of `others`.

    Each of the others comes with its share. No part is less than its held-out traces resolve. For a small log
    the default grows by the others' parts. `learn --clean` left out the `deviant_share` of the cases.
    """
    of_size = default_rate(events.size * (1 - sum(share for share, _ in others)))
    rate = asked or max(of_size, min(TUNING.surviving_share * deviant_share, TUNING.highest_cleaned_rate))
    parts = [max(share * rate, calibration.least_p_value) for share, calibration in others]
    least_for_events = min(events.least_p_value, TUNING.highest_rate - sum(parts))
    if rate - sum(parts) < least_for_events:
        return least_for_events + sum(parts), least_for_events, parts
    return rate, rate - sum(parts), parts
