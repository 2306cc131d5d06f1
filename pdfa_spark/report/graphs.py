"""The graphs that the page draws. A box is one event, and a step leads from a box to the next or to the end.

The graphs differ in which occurrences of an event share a box: all of them (`events`), those that lead to one
state of the model (`process`), or those that follow one prefix of a case (`journeys`). So a box never
mixes events, and whatever is counted at it is a plain count of the log. A box of `stages` is a milestone, and
only the milestones of a log are counted there.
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
from pdfa_spark.report.stages import Milestones
from pdfa_spark.traces.alphabet import END

START_BOX = 0
ABSENT = -2  # in place of a box or a step that the graph does not have


class Route(NamedTuple):
    """The boxes and steps that a batch passes. Both arrays have an entry for each step of a `Walk`."""

    boxes: Array  # where the step begins
    steps: Array  # ABSENT also for a start or an end that was not seen


class BoxGrouping(NamedTuple):
    """What tells the boxes of one event apart. With no field set, nothing does."""

    by_state: bool = False  # of the model
    tree: Automaton | None = None  # of prefixes, from `tree_of_beginnings`
    milestones: Milestones | None = None

    def box_keys(self, traces: Traces) -> Array:
        """For each step, the key of the box where it begins: 0 at the start, and negative in no state."""
        symbols = self.milestones.reached(traces) if self.milestones else traces.steps.symbols
        last_symbols = np.insert(symbols, traces.batch.offsets[:-1], END)
        states = np.zeros(len(last_symbols), np.int32)
        if self.by_state:
            states = home_of(traces.automaton, traces.steps.states)
        elif self.tree:
            states = walk(self.tree, traces.batch).states
        return np.where(last_symbols == END, 0, arc_keys(states, last_symbols))

    def counted(self, traces: Traces) -> Traces:
        """Give the traces with those of their events that such a graph counts."""
        return self.milestones.only_in(traces) if self.milestones else traces

    def step_keys(self, boxes: Array, traces: Traces) -> Array:
        """For each step its key, or ABSENT if it lacks a box or was not seen.

        Not seen are the end of an open case, and the start of one that began earlier. Journeys keep that
        start, since they list cases as the log shows them.
        """
        targets = np.roll(boxes, -1)
        targets[traces.steps.ends] = np.where(traces.running, ABSENT, NOWHERE)
        if not self.tree:
            targets[traces.steps.offsets[:-1][traces.began_earlier]] = ABSENT
        return np.where((boxes == ABSENT) | (targets == ABSENT), ABSENT, arc_keys(boxes, targets - NOWHERE))


@dataclass(frozen=True, eq=False)
class BoxGraph:
    grouping: BoxGrouping
    box_keys: Array  # each packs a state and a symbol. The start comes first, and then the busiest.
    step_keys: Array  # each packs a source and a target; sorted by source, and then busiest first

    @staticmethod
    def of(grouping: BoxGrouping, logs: list[Traces], limit: int, neighbours: int = 0) -> "BoxGraph":
        """Build the graph of some logs, with the `limit` busiest boxes beside the start, and as many steps.

        As many again may be kept so that each box has its `neighbours` busiest steps in and out.
        """
        logs = [grouping.counted(traces) for traces in logs]
        weights = np.concatenate([np.repeat(each.batch.weights, each.batch.lengths + 1) for each in logs])
        by_log = [grouping.box_keys(traces) for traces in logs]
        keys = np.concatenate(by_log)
        box_keys = np.append(0, _by_weight(keys[keys > 0], weights[keys > 0])[:limit])
        keys = np.concatenate(
            [grouping.step_keys(_places(own, box_keys), each) for own, each in zip(by_log, logs, strict=True)]
        )
        step_keys = _by_weight(keys[keys >= 0], weights[keys >= 0])
        is_near = np.minimum(*map(_ranks_among_equals, split_keys(step_keys))) < neighbours
        step_keys = np.append(step_keys[:limit], step_keys[limit:][is_near[limit:]][:limit])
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
        return Route(boxes, _places(self.grouping.step_keys(boxes, traces), self.step_keys))


def _by_weight(keys: Array, weights: Array) -> Array:
    """Give the distinct keys, those with the most total weight first."""
    distinct, places = numbered(keys)
    return distinct[np.argsort(-np.bincount(places, weights, len(distinct)), kind="stable")]


def _ranks_among_equals(values: Array) -> Array:
    """For each value, count the equal ones before it."""
    order, ranks = np.argsort(values, kind="stable"), np.empty(len(values), np.int64)
    ranks[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return ranks


def _places(keys: Array, among: Array) -> Array:
    return np.array(pc.index_in(pa.array(keys), value_set=pa.array(among)).fill_null(ABSENT), np.int32)
