"""How long each step takes: histograms of the waits between events, in seconds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, numbered
from pdfa_spark.detectors.waits.steps import ALL_WAITS, ANY, WaitSteps
from pdfa_spark.detectors.waits.tuning import TUNING
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part, Tables
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.wait_bins import BINS, EDGES, MIDDLES, positions_of, quantiles_of, smoothed
from pdfa_spark.traces.wait_distributions import Distributions

TABLE = "waits"
SCHEMA = pa.schema(
    {
        "state": pa.int32(),
        "previous_event": pa.string(),
        "event": pa.string(),
        "from_seconds": pa.float64(),
        "to_seconds": pa.float64(),
        "count": pa.float64(),
    }
)


@dataclass(frozen=True, eq=False)
class Waits(Part):
    """The waits of a model. Get the rows of steps from `steps.along` or `steps.find`, then ask about those.

    Tails are smooth, and back off to the parent row, so that no wait is impossible. Quantiles and means are
    those of the counts themselves, which a parent's much longer waits must not blur.
    """

    alphabet: Alphabet
    steps: WaitSteps
    counts: Array  # for each row and bin. A wait is counted once, in the narrowest row that holds its step.

    def __reduce__(self) -> tuple[Any, ...]:
        cells = np.flatnonzero(self.counts)  # most are empty, and what is derived from them is large
        return Waits.of_cells, (self.alphabet, self.steps, cells, self.counts.flat[cells])

    @staticmethod
    def of_cells(alphabet: Alphabet, steps: WaitSteps, cells: Array, counts: Array) -> "Waits":
        """Build the waits from `counts` at `cells`, which are `row * BINS + bin` and may repeat."""
        dense = np.bincount(cells, counts, len(steps) * BINS).astype(np.float64, copy=False)
        return Waits(alphabet, steps, dense.reshape(-1, BINS))

    def regrouped(self, alphabet: Alphabet, steps: WaitSteps) -> "Waits":
        """These counts in another tree, over an alphabet that extends this one."""
        rows, bins = np.nonzero(self.counts)
        new_rows = steps.find(self.steps.states, self.steps.previous, self.steps.symbols)
        return Waits.of_cells(alphabet, steps, new_rows[rows] * BINS + bins, self.counts[rows, bins])

    @cached_property
    def histograms(self) -> Array:
        """For each row and bin, the count of all its waits: those of the rows under it too."""
        return self.steps.with_descendants(self.counts)

    @cached_property
    def sizes(self) -> Array:
        """The number of waits in each row's histogram."""
        return np.asarray(self.histograms.sum(axis=1))

    @cached_property
    def tails(self) -> Distributions:
        """The smoothed distribution of each row."""
        probabilities = smoothed(self.histograms)
        probabilities[ALL_WAITS] += (1 - probabilities[ALL_WAITS].sum()) / BINS  # if nothing was counted
        for level in self.steps.levels:
            own = (self.sizes[level] / (self.sizes[level] + TUNING.parent_weight))[:, None]
            parents = probabilities[self.steps.parents[level]]
            probabilities[level] = own * probabilities[level] + (1 - own) * parents
        return Distributions(probabilities)

    @cached_property
    def typical(self) -> Array:
        """For each row and bin, the share of waits: the row's own, or its parent's if it has too few."""
        sources = np.arange(len(self.steps))
        for level in self.steps.levels:
            scarce = level[self.sizes[level] < TUNING.enough_waits]
            sources[scarce] = sources[self.steps.parents[scarce]]
        return np.asarray(self.histograms[sources] / np.maximum(self.sizes[sources], 1e-300)[:, None])

    @cached_property
    def medians(self) -> Array:
        """The usual wait of each row, to the three digits that its histogram may justify."""
        medians = self.quantiles(np.arange(len(self.steps)), 0.5)
        return np.array([float(f"{median:.3g}") for median in medians])

    @cached_property
    def means(self) -> Array:
        """The mean wait of each row."""
        return np.asarray((self.typical * MIDDLES).sum(axis=1))

    def quantiles(self, rows: Array, shares: Array | float) -> Array:
        """The `shares` quantiles of the waits in `rows`. Uniform random shares give random waits."""
        return quantiles_of(self.typical, rows, np.clip(shares, 1e-9, 1 - 1e-9))

    @property
    def mean(self) -> float:
        """The mean of all waits."""
        return float(self.means[ALL_WAITS])

    def before_events(self, symbols: Array) -> tuple[Array, Distributions]:
        """The wait before each of these events, wherever it comes: its row in some distributions."""
        return self.steps.find(ANY, ANY, symbols), self.tails

    def in_states(self, states: Array) -> tuple[Array, Distributions]:
        """The wait for the next event in each home state, if one comes: its row in some distributions."""
        keys, mixtures = self._mixed_by(self.steps.states)
        return _places(keys, states, len(keys)), mixtures

    def survival_on_arcs(self, states: Array, symbols: Array, seconds: Array) -> Array:
        """The chance that the wait on each arc, from a home state on a symbol, exceeds `seconds`."""
        keys, mixtures = self._by_arc
        rows = _places(keys, arc_keys(states, symbols), len(keys))
        of_event = self.tails.survival(self.steps.find(ANY, ANY, symbols), seconds)
        return np.where(rows < len(keys), mixtures.survival(rows, seconds), of_event)

    @cached_property
    def _by_arc(self) -> tuple[Array, Distributions]:
        return self._mixed_by(arc_keys(self.steps.states, self.steps.symbols))

    def _mixed_by(self, row_keys: Array) -> tuple[Array, Distributions]:
        """The distinct keys of the rows of arcs, and the mixture of each one's rows. All waits come last."""
        arcs = self.steps.levels[-1]
        arcs = arcs[self.sizes[arcs] > 0]
        keys, places = numbered(row_keys[arcs])
        sums = np.zeros((len(keys) + 1, BINS))
        np.add.at(sums, places, self.tails.probabilities[arcs] * self.sizes[arcs, None])
        sums[-1] = self.tails.probabilities[ALL_WAITS]
        return keys, Distributions(sums / sums.sum(axis=1, keepdims=True))

    def to_tables(self) -> Tables:
        rows, bins = np.nonzero(self.counts)

        def given(values: Array) -> pa.Array:
            return pa.array(values[rows], mask=values[rows] == ANY)

        names, steps = self.alphabet.names, self.steps
        columns = [given(steps.states), names.take(given(steps.previous)), names.take(given(steps.symbols))]
        return {
            TABLE: pa.table([*columns, EDGES[bins], EDGES[bins + 1], self.counts[rows, bins]], schema=SCHEMA)
        }

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "Waits | None":
        if TABLE not in tables:
            return None
        table, alphabet = tables[TABLE], automaton.alphabet
        previous, symbols = (
            np.where(table[name].is_null(), ANY, alphabet.encode(table[name].combine_chunks()))
            for name in ("previous_event", "event")
        )
        states, counts = table["state"].fill_null(ANY).to_numpy(), table["count"].to_numpy()
        if not np.all(counts >= 0) or states.min(initial=ANY) < ANY:
            raise ValueError("a state or a count of its waits is out of range")
        middles = np.sqrt(table["from_seconds"].to_numpy() * table["to_seconds"].to_numpy())
        steps = WaitSteps.commonest(states, previous, symbols, counts)
        rows = steps.find(states, previous, symbols)
        return Waits.of_cells(alphabet, steps, rows * BINS + positions_of(middles).astype(np.int64), counts)


def _places(sorted_keys: Array, keys: Array, missing: int) -> Array:
    places = np.searchsorted(sorted_keys, keys)
    return np.where(np.append(sorted_keys, ANY)[places] == keys, places, missing)
