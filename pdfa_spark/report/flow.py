"""A graph with the traffic on its edges, ready for pruning. From an automaton it takes the home states."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys
from pdfa_spark.model.analysis import visits
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.ways import cheapest_paths
from pdfa_spark.report.tuning import TUNING
from pdfa_spark.traces.alphabet import UNKNOWN
from pdfa_spark.traces.batch import offsets_of


@dataclass(frozen=True, eq=False)
class Flow:
    """The edges that traces took, by source and then busiest first. Traces start in state 0."""

    size: int  # the number of states
    sources: Array
    symbols: Array
    targets: Array  # NOWHERE on END
    counts: Array

    @staticmethod
    def of(automaton: Automaton) -> "Flow":
        counts = automaton.counts
        if not counts.any():
            counts = TUNING.nominal_traces * visits(automaton)[automaton.sources] * automaton.probs
        arcs, counts = _travelled_arcs(automaton, counts)
        sources = automaton.homes[automaton.sources[arcs]]
        order = np.lexsort((-counts, sources))
        targets = home_of(automaton, automaton.targets[arcs[order]])
        return Flow(automaton.size, sources[order], automaton.symbols[arcs[order]], targets, counts[order])

    @cached_property
    def starts(self) -> Array:
        """The edges of state q are those from `starts[q]` up to `starts[q + 1]`."""
        return offsets_of(np.bincount(self.sources, minlength=self.size))

    @cached_property
    def visits(self) -> Array:
        return np.bincount(self.sources, self.counts, self.size)

    @cached_property
    def ends(self) -> Array:
        return np.bincount(self.sources, self.counts * (self.targets == NOWHERE), self.size)

    def onward_edges(self) -> Array:
        """Find the first edge of each state's busiest way to the end, or -1 if there is none."""
        costs = np.maximum(self.counts, 1e-9) ** -2  # so a way's cost is mostly that of its least busy edge
        end = self.size
        return cheapest_paths(self.targets % (end + 1), self.sources, costs, end + 1, end)[1]


def _travelled_arcs(automaton: Automaton, counts: Array) -> tuple[Array, Array]:
    """Pick one arc to stand for each edge between home states. Returns those arcs and their traffic.

    A home's arc counts its contexts' steps too. But on the way back from the ground a context leads to
    another state than its home does, and those steps make an edge of their own.
    """
    sources, homes = automaton.sources, automaton.homes[automaton.sources]
    on_home = (sources == homes) | (automaton.backoffs[sources] == homes)  # deeper contexts count in these
    arcs = np.flatnonzero(on_home & (counts > 0) & (automaton.symbols != UNKNOWN))
    _, steps = np.unique(arc_keys(homes[arcs], automaton.symbols[arcs]), return_inverse=True)
    targets = home_of(automaton, automaton.targets[arcs])
    _, first, edges = np.unique(arc_keys(steps, targets + 1), return_index=True, return_inverse=True)
    own = sources[arcs] == homes[arcs]
    of_contexts = np.bincount(steps, counts[arcs] * ~own)[steps]
    traffic = np.bincount(edges, counts[arcs] - own * of_contexts)
    taken = traffic > 1e-9 * counts[arcs[first]]
    return arcs[first[taken]], traffic[taken]


def home_of(automaton: Automaton, states: Array) -> Array:
    """The home of each state. NOWHERE stays as it is."""
    return np.where(states == NOWHERE, NOWHERE, automaton.homes[states]).astype(np.int32)
