"""The graph and the counts that a model keeps, so that an update can go on from them."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, split_keys
from pdfa_spark.learning.graph import NO_COUNTS, Counts, Graph, look_up
from pdfa_spark.learning.updates.tuning import TUNING
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.parts import Part, Tables
from pdfa_spark.traces.alphabet import END, Alphabet

_UNDECIDED = -2  # the saved target of an arc that has counts but is not in the settled graph


def settled_part(graph: Graph, evidence: Counts) -> Graph:
    """The arcs that an update keeps: well-travelled ones, and the one that made each state."""
    made_a_state = np.zeros(len(graph.keys), bool)
    made_a_state[_first_arcs_in(graph)] = True
    is_travelled = evidence.at(graph.keys) >= TUNING.settled_traces
    is_end = split_keys(graph.keys)[1] == END
    return graph.only(graph.is_safe(graph.targets) & (made_a_state | is_travelled) | is_end)


def _first_arcs_in(graph: Graph) -> Array:
    """For each target in order, the first arc that leads to it."""
    return np.unique(graph.targets, return_index=True)[1]


@dataclass(frozen=True, eq=False)
class KeptGraph(Part):
    graph: Graph  # its settled part
    numbers: Array  # the model's number for each state of the graph; NOWHERE if it has none yet
    counts: Counts  # of all the traces that the model does not keep

    @staticmethod
    def empty() -> "KeptGraph":
        graph = Graph.initial(Alphabet())
        return KeptGraph(graph, np.full(graph.states, NOWHERE), NO_COUNTS)

    def decayed(self, factor: float) -> "KeptGraph":
        return replace(self, counts=Counts(self.counts.keys, self.counts.values * factor))

    def widened(self, alphabet: Alphabet) -> "KeptGraph":
        """Renumber for a larger `alphabet`, whose new ground states move the promoted states up."""
        old_size = self.graph.alphabet.size
        added = alphabet.size - old_size

        def moved(nodes: Array) -> Array:
            return nodes + added * (nodes >= old_size)

        def moved_arcs(keys: Array) -> Array:
            nodes, symbols = split_keys(keys)
            return arc_keys(moved(nodes), symbols)

        graph = self.graph
        return KeptGraph(
            Graph.of(alphabet, graph.states + added, moved_arcs(graph.keys), moved(graph.targets)),
            np.insert(self.numbers, old_size, np.full(added, NOWHERE)),
            Counts(moved_arcs(self.counts.keys), self.counts.values),
        )

    def renumbered(self, new: Graph) -> tuple[Graph, Array]:
        """Give the states of `new`, a graph that was learned from the start, their old numbers.

        Each old state is found in the new graph by the path that first led to it, and the oldest one to
        arrive at a new state hands over its number. Numbers left over go to extra states without arcs, so
        that no other state ever gets them.
        """
        old, first_promoted = self.graph, new.alphabet.size
        successors = np.where(np.arange(old.states) < first_promoted, np.arange(old.states), NOWHERE)
        for arc in _first_arcs_in(old):
            if old.targets[arc] >= first_promoted:
                source, symbol = split_keys(old.keys[arc : arc + 1])
                key = arc_keys(successors[source], symbol)
                successors[old.targets[arc]] = look_up(new.keys, new.targets, key, NOWHERE)[0]
        reached, oldest = np.unique(successors, return_index=True)
        numbers = np.full(new.states, NOWHERE)
        numbers[reached[reached != NOWHERE]] = self.numbers[oldest[reached != NOWHERE]]
        numbers = np.append(numbers, np.setdiff1d(self.numbers[first_promoted:], numbers))
        return Graph.of(new.alphabet, len(numbers), new.keys, new.targets), numbers

    def to_tables(self) -> Tables:
        keys = np.union1d(self.graph.keys, self.counts.keys)
        nodes, symbols = split_keys(keys)
        targets = look_up(self.graph.keys, self.graph.targets, keys, _UNDECIDED)
        arcs = {"node": nodes, "symbol": symbols, "target": targets, "carried": self.counts.at(keys)}
        return {"update_nodes": pa.table({"state": self.numbers}), "update_arcs": pa.table(arcs)}

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "KeptGraph | None":
        if "update_arcs" not in tables:
            return None
        arcs, numbers = tables["update_arcs"], tables["update_nodes"]["state"].to_numpy()
        keys = arc_keys(arcs["node"].to_numpy(), arcs["symbol"].to_numpy())
        targets, counts = arcs["target"].to_numpy(), arcs["carried"].to_numpy()
        decided = targets != _UNDECIDED
        graph = Graph.of(automaton.alphabet, len(numbers), keys[decided], targets[decided])
        return KeptGraph(graph, numbers, Counts(keys[counts > 0], counts[counts > 0]))
