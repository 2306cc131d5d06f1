"""The graphs that the page draws. A box is one event, and a step leads from a box to the next or to the end.

The graphs differ in which occurrences of an event share a box: all of them (`events`), those that lead to one
state of the model (`process`), or those that follow one prefix of a case (`journeys`). So a box never
mixes events, and whatever is counted at it is a plain count of the log.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, numbered, split_keys
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.walk import walk
from pdfa_spark.report.flow import home_of
from pdfa_spark.traces.alphabet import END

START_BOX = 0
ABSENT = -2  # in place of a box or a step that the graph does not have


class Route(NamedTuple):
    """The boxes and steps that a batch passes. Both arrays have an entry for each step of a `Walk`."""

    boxes: Array  # where the step begins
    steps: Array  # ABSENT also for the end of a case that was not seen to end


class BoxGrouping(NamedTuple):
    """What tells the boxes of one event apart. With neither field set, nothing does."""

    by_state: bool = False  # of the model
    tree: Automaton | None = None  # of prefixes, from `tree_of_beginnings`

    def box_keys(self, traces: Traces) -> Array:
        """For each step, the key of the box where it begins: 0 at the start, and negative in no state."""
        last_symbols = np.insert(traces.steps.symbols, traces.batch.offsets[:-1], END)
        states = np.zeros(len(last_symbols), np.int32)
        if self.by_state:
            states = home_of(traces.automaton, traces.steps.states)
        elif self.tree:
            states = walk(self.tree, traces.batch).states
        return np.where(last_symbols == END, 0, arc_keys(states, last_symbols))


@dataclass(frozen=True, eq=False)
class BoxGraph:
    grouping: BoxGrouping
    box_keys: Array  # each packs a state and a symbol. The start comes first, and then the busiest.
    step_keys: Array  # each packs a source and a target; sorted by source, and then busiest first

    @staticmethod
    def of(grouping: BoxGrouping, traces: Traces, limit: int) -> "BoxGraph":
        """Build the graph of `traces`, with the `limit` busiest boxes beside the start, and as many steps."""
        weights = np.repeat(traces.batch.weights, traces.batch.lengths + 1)
        keys = grouping.box_keys(traces)
        box_keys = np.append(0, _busiest(keys[keys > 0], weights[keys > 0], limit))
        keys = _step_keys(_places(keys, box_keys), traces)
        step_keys = _busiest(keys[keys >= 0], weights[keys >= 0], limit)
        return BoxGraph(grouping, box_keys, step_keys[np.argsort(split_keys(step_keys)[0], kind="stable")])

    @property
    def states(self) -> Array:
        return split_keys(self.box_keys)[0]

    @property
    def symbols(self) -> Array:
        """The event of each box. That of the start is END."""
        return split_keys(self.box_keys)[1]

    @property
    def sources(self) -> Array:
        return split_keys(self.step_keys)[0]

    @property
    def targets(self) -> Array:
        """The box that each step leads to, or NOWHERE if cases end with it."""
        return split_keys(self.step_keys)[1] + NOWHERE

    def route(self, traces: Traces) -> Route:
        boxes = _places(self.grouping.box_keys(traces), self.box_keys)
        return Route(boxes, _places(_step_keys(boxes, traces), self.step_keys))


def _step_keys(boxes: Array, traces: Traces) -> Array:
    """For each step its key, or ABSENT if it lacks a box or is the end of an open case."""
    targets = np.roll(boxes, -1)
    targets[traces.steps.ends] = np.where(traces.running, ABSENT, NOWHERE)
    return np.where((boxes == ABSENT) | (targets == ABSENT), ABSENT, arc_keys(boxes, targets - NOWHERE))


def _busiest(keys: Array, weights: Array, limit: int) -> Array:
    """Give the `limit` distinct keys with the most total weight, heaviest first."""
    distinct, places = numbered(keys)
    return distinct[np.argsort(-np.bincount(places, weights, len(distinct)), kind="stable")[:limit]]


def _places(keys: Array, among: Array) -> Array:
    return np.array(pc.index_in(pa.array(keys), value_set=pa.array(among)).fill_null(ABSENT), np.int32)
