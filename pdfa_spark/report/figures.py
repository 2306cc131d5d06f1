"""What a log did at each box and step of a graph: how often, in how many cases, and in what time.

Figures add up over batches, in any order, and their size depends on the graph alone.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.report.durations import Binned, Durations
from pdfa_spark.report.graphs import ABSENT, BoxGraph, Route
from pdfa_spark.report.packing import Packed, packed
from pdfa_spark.report.tuning import TUNING
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import in_real_time, times_of
from pdfa_spark.traces.wait_bins import MICROSECONDS, waits_of

NO_EXAMPLE = np.iinfo(np.int64).max


@kernel
def _count(
    places: Array, lengths: Array, weights: Array, keys: Array, seen_in: Array, sums: Array, examples: Array
) -> None:
    """Add up the visits and the cases at each place, and pick its example cases.

    Cases fall into classes by their key, one for each column of `examples`. The least key of a class is kept.
    """
    first = 0
    for trace in range(len(lengths)):
        stop, kind = first + lengths[trace] + 1, keys[trace] % examples.shape[1]
        for at in range(first, stop):
            place = places[at]
            if place >= 0:
                sums[0, place] += weights[trace]
                if seen_in[place] != trace:
                    seen_in[place] = trace
                    sums[1, place] += weights[trace]
                    examples[place, kind] = min(examples[place, kind], keys[trace])
        first = stop


@dataclass(frozen=True, eq=False)
class Figures:
    """Counts, examples and durations for each place, which is a box of a graph or a step."""

    counts: Array
    cases: Array
    examples: Array  # a row of keys of cases, or NO_EXAMPLE
    # With times: the `wait` before the event, and at a box the time `left` for cases that go on.
    durations: dict[str, Durations]

    @staticmethod
    def of(places: Array, size: int, batch: Batch, case_keys: Array, times: dict[str, Binned]) -> "Figures":
        """Count `batch`, given the place and the times of each of its steps. Negative places are skipped."""
        sums, examples = np.zeros((2, size), np.int64), np.full((size, TUNING.examples), NO_EXAMPLE)
        _count(places, batch.lengths, batch.weights, case_keys, np.full(size, -1), sums, examples)
        durations = {name: Durations.of(places, each) for name, each in times.items()}
        return Figures(sums[0], sums[1], examples, durations)

    def __add__(self, other: "Figures") -> "Figures":
        return Figures(
            self.counts + other.counts,
            self.cases + other.cases,
            np.minimum(self.examples, other.examples),
            {name: each.plus(other.durations[name]) for name, each in self.durations.items()},
        )

    def pack(self, **more: Array) -> Packed:
        for kind, durations in self.durations.items():
            more |= {kind + name.title(): each for name, each in durations.by_place(len(self.counts)).items()}
        return packed(count=self.counts, cases=self.cases, **more)


class StepTimes(NamedTuple):
    """The durations that boxes and steps count, by name. All graphs share them. Untimed cases have none."""

    of_boxes: dict[str, Binned]
    of_steps: dict[str, Binned]

    @staticmethod
    def of(traces: Traces) -> "StepTimes":
        batch = traces.batch
        if batch.times is None:
            return StepTimes({}, {})
        waits = Binned.of(np.insert(waits_of(batch), batch.offsets[1:], np.nan))
        waits_before = Binned(*(np.roll(column, 1) for column in waits))
        return StepTimes({"wait": waits_before, "left": Binned.of(_seconds_left(traces))}, {"wait": waits})


class Passage(NamedTuple):
    """The way of a batch through one graph, with all that is counted on it."""

    traces: Traces  # with the events that the graph counts
    route: Route
    times: StepTimes


def passages_of(graphs: dict[str, BoxGraph], traces: Traces, routes: dict[str, Route]) -> dict[str, Passage]:
    """Given the `routes` of all the events, which serve every graph that counts them all."""
    times = StepTimes.of(traces)

    def passage(graph: BoxGraph, route: Route) -> Passage:
        counted = graph.grouping.counted(traces)
        if counted is traces:
            return Passage(traces, route, times)
        own_times = StepTimes.of(counted)
        own_times.of_boxes.pop("left", None)  # it would run only to the last event that is counted
        return Passage(counted, graph.route(counted), own_times)

    return {name: passage(graph, routes[name]) for name, graph in graphs.items()}


class GraphFigures(NamedTuple):
    boxes: Figures
    steps: Figures
    open: Figures  # for each box, the cases whose last event is there, and that were not seen to end
    earlier: Figures  # likewise the first event of those that began earlier. The start counts them all.

    @staticmethod
    def of(graph: BoxGraph, passage: Passage, case_keys: Array | None = None) -> "GraphFigures":
        traces, route, times = passage
        batch, boxes = traces.batch, len(graph.box_keys)
        keys = np.full(len(batch), NO_EXAMPLE) if case_keys is None else case_keys

        def at(steps: Array) -> Figures:
            places = np.full_like(route.boxes, ABSENT)
            places[steps] = route.boxes[steps]
            return Figures.of(places, boxes, batch, keys, {})

        starts = traces.steps.offsets[:-1]
        is_unseen = traces.began_earlier & (route.steps[starts] == ABSENT)
        return GraphFigures(
            Figures.of(route.boxes, boxes, batch, keys, times.of_boxes),
            Figures.of(route.steps, len(graph.step_keys), batch, keys, times.of_steps),
            at(traces.steps.ends[traces.running]),
            at(np.append(starts[is_unseen], starts[is_unseen & (batch.lengths > 0)] + 1)),
        )

    def plus(self, other: "GraphFigures") -> "GraphFigures":
        return GraphFigures(*(own + others for own, others in zip(self, other, strict=True)))


def _seconds_left(traces: Traces) -> Array:
    """Give the time left in the case before each step: from the latest event, or at the start the first.

    It is NaN at the end, in an open case, and at the start of a case that began earlier.
    """
    batch, times = traces.batch, times_of(in_real_time(traces.batch))
    owners = np.repeat(np.arange(len(batch)), batch.lengths)
    left = (times[batch.offsets[owners + 1] - 1] - times) / MICROSECONDS
    left[traces.running[owners]] = np.nan
    at_start = np.where(traces.began_earlier, np.nan, np.append(left, np.nan)[batch.offsets[:-1]])
    left = np.insert(left, batch.offsets[:-1], at_start)
    left[traces.steps.ends] = np.nan
    return left
