"""How long cases still took from each point on their way, as histograms on the scale of waits."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.waits.steps import ANY, WaitSteps
from pdfa_spark.detectors.waits.tuning import TUNING
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part, Tables
from pdfa_spark.traces.wait_bins import BINS, BINS_PER_DOUBLING, positions_of, quantiles_of, seconds_at
from pdfa_spark.traces.wait_distributions import Distributions

TABLE = "time_left"
SHARES = np.array([0.5, 0.1, 0.9])  # the median, and the ends of an 80% range
BINS_PER_BAND = 2 * BINS_PER_DOUBLING  # each band of time elapsed is four times as long as the last


class Situations(NamedTuple):
    """Where cases stand. Each array has an entry for each case."""

    last_symbols: Array  # END before the first event
    states: Array  # home states, or ANY
    bands: Array  # of the time since the first event, or ANY

    def take(self, rows: Array) -> "Situations":
        return Situations(*(values[rows] for values in self))

    def tree(self, weights: Array) -> WaitSteps:
        """The commonest situations, under their states and last events: three levels, like those of waits."""
        return WaitSteps.commonest(self.bands, self.states, self.last_symbols, weights)

    def rows_in(self, tree: WaitSteps) -> Array:
        """The narrowest row of the tree that holds each situation."""
        return tree.find(self.bands, self.states, self.last_symbols)


def bands_of(elapsed_seconds: Array) -> Array:
    return positions_of(elapsed_seconds).astype(np.int64) // BINS_PER_BAND


def by_silence_bin(silences: Array) -> Iterator[tuple[int, Array]]:
    """Group cases by the edge of a bin that is nearest to their silence."""
    bins = np.round(positions_of(silences)).astype(np.int64)
    for silence_bin in np.unique(bins).tolist():
        yield silence_bin, np.flatnonzero(bins == silence_bin)


class Outlook(NamedTuple):
    """For each case, supposing that it goes on. Times are in seconds."""

    time_left: Array  # a column for each of `SHARES`
    next_wait: Array  # the median


@dataclass(frozen=True, eq=False)
class TimeLeft(Part):
    """A sparse histogram of the next wait and the time left together, in each situation.

    Having both gives the time left after any silence: it is that of the cases that waited at least as long.
    """

    # One entry for each cell.
    situations: Situations
    wait_bins: Array
    left_bins: Array
    weights: Array
    cases: int | None = None  # how many of the kept cases that ended it counts, from the oldest; None for all
    _by_silence: dict[int, Outlook] = field(default_factory=dict, init=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return TimeLeft, (self.situations, self.wait_bins, self.left_bins, self.weights, self.cases)

    def outlook(self, situations: Situations, silences: Array) -> Outlook:
        """Predict the time left and the next wait, counted from the end of `silences` seconds."""
        rows = situations.rows_in(self._tree)
        result = Outlook(np.empty((len(rows), len(SHARES))), np.empty(len(rows)))
        for silence_bin, cases in by_silence_bin(silences):
            for column, by_row in zip(result, self._after_silence(silence_bin), strict=True):
                column[cases] = by_row[rows[cases]]
        return result

    def chance_of_more(self, situations: Situations, silences: Array, seconds: Array) -> Array:
        """The chance that more than `seconds` are left after the `silences`, if a case goes on."""
        rows, chances = situations.rows_in(self._tree), np.ones(len(seconds))
        for silence_bin, cases in by_silence_bin(silences):
            cases = cases[seconds[cases] >= 0]
            silence, more = silences[cases], seconds[cases]
            left = self._shares(self.left_bins, self.weights * (self.wait_bins >= silence_bin))
            survival = left.sum(axis=1)
            given_silence = Distributions(left / np.maximum(survival, 1e-300)[:, None])
            chances[cases] = given_silence.survival(rows[cases], silence + more)
            if len(overdue := cases[survival[rows[cases]] < TUNING.least_survival]):
                chances[overdue] = self._overdue_chances(rows[overdue], silences[overdue], seconds[overdue])
        return chances

    def _overdue_chances(self, rows: Array, silences: Array, seconds: Array) -> Array:
        """As in `_work_out`, a further wait precedes the usual time left. Either may outlast `seconds`."""
        usual = Distributions(self._shares(self.left_bins, self.weights))
        return np.asarray(np.maximum((silences / (silences + seconds)) ** 2, usual.survival(rows, seconds)))

    @cached_property
    def _tree(self) -> WaitSteps:
        return self.situations.tree(self.weights)

    @cached_property
    def _rows(self) -> Array:
        return self.situations.rows_in(self._tree)

    def _after_silence(self, silence_bin: int) -> Outlook:
        """The outlook of each row, after a silence up to the start of this bin."""
        if silence_bin not in self._by_silence:
            self._by_silence[silence_bin] = self._work_out(silence_bin)
        return self._by_silence[silence_bin]

    def _work_out(self, silence_bin: int) -> Outlook:
        silence = float(seconds_at(np.array(silence_bin)))
        weights = self.weights * (self.wait_bins >= silence_bin)
        waits, left = self._shares(self.wait_bins, weights), self._shares(self.left_bins, weights)
        survival = waits.sum(axis=1)
        rows = np.arange(len(waits))
        time_left = quantiles_of(left, rows[:, None], SHARES) - silence
        next_wait = quantiles_of(waits, rows, SHARES[0]) - silence
        if silence_bin > 0:
            # For an overdue case, the chance of a longer wait falls with its square, as in `wait_bins`.
            overdue, further = survival < TUNING.least_survival, silence * ((1 - SHARES) ** -0.5 - 1)
            time_left[overdue] = further + self._after_silence(0).time_left[overdue]
            next_wait[overdue] = further[0]
        return Outlook(time_left, next_wait)

    def _shares(self, bins: Array, weights: Array) -> Array:
        """The share of each row's cases in each bin, smoothed toward the parent row."""
        tree = self._tree
        counts = np.bincount(self._rows * BINS + bins, weights, len(tree) * BINS).reshape(-1, BINS)
        counts = tree.with_descendants(counts)
        sizes = tree.with_descendants(np.bincount(self._rows, self.weights, len(tree)))[:, None]
        shares = counts / sizes
        for level, parent_weight in zip(tree.levels, TUNING.parent_weights, strict=True):
            from_parent = parent_weight * shares[tree.parents[level]]
            shares[level] = (counts[level] + from_parent) / (sizes[level] + parent_weight)
        return np.asarray(shares)

    def to_tables(self) -> Tables:
        keys = dict(zip(_COLUMNS, (*self.situations, self.wait_bins, self.left_bins), strict=True))
        columns = {name: values.astype(np.int32) for name, values in keys.items()}
        cases = pa.repeat(pa.scalar(self.cases, pa.int64()), len(self.weights))
        return {TABLE: pa.table(columns | {"weight": self.weights, "cases": cases})}

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "TimeLeft | None":
        if TABLE not in tables:
            return None
        rows = tables[TABLE]
        *situations, wait_bins, left_bins = (rows[name].to_numpy() for name in _COLUMNS)
        cases = rows["cases"][0].as_py() if "cases" in rows.column_names else None
        return TimeLeft(Situations(*situations), wait_bins, left_bins, rows["weight"].to_numpy(), cases)


_COLUMNS = "last_symbol", "state", "elapsed_band", "wait_bin", "left_bin"


def home_states(automaton: Automaton, states: Array) -> Array:
    """The home of each state, and ANY where a trace is in none."""
    return np.append(automaton.homes, ANY)[states]
