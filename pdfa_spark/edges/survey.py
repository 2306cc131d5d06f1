"""Whether the edges of an input cut its cases, judged on a sample of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.edges.chances import FAULT_SHARE, Chances, Process, seconds_between
from pdfa_spark.edges.edges import Edges
from pdfa_spark.edges.estimated import EstimatedProcess
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases, CaseSample, times_of
from pdfa_spark.traces.span import Span, Timeline

SAMPLE_EVENTS = 200_000
CONVINCING = 7.0  # nats, which takes three cut cases or more
# Where more than this share of the cases start or stop oddly, and no edge explains it, the input is abnormal.
# Those near the edge then get no benefit of the doubt.
MOST_UNEXPLAINED = 0.25
PLAUSIBLE = 0.1  # the chance of a hidden neighbour from which a case that is judged whole deserves a warning
# An input tells how its own cases wait only if it is longer than they are, and if most of them are whole.
LONGEST_MEAN_CASE, MOST_CUT = 0.5, 0.5
# It is too short to show their later steps if more than a few of them fill most of its span.
FEW_CASES, MOST_OF_SPAN = 0.03, 0.75


class Survey(NamedTuple):
    """When the cases of an input take place, and a uniform sample of them."""

    timeline: Timeline
    sample: CaseSample

    @staticmethod
    def of(cases: Cases) -> Iterator["Survey"]:
        """The survey of one batch, unless it has no events."""
        cases = cases.take(np.flatnonzero(cases.batch.lengths))
        if len(cases.batch):
            yield Survey(Timeline.of(cases.batch), CaseSample.draw(cases, SAMPLE_EVENTS))

    def merge(self, other: "Survey") -> "Survey":
        return Survey(self.timeline.merge(other.timeline), self.sample.merge(other.sample))

    def cases(self) -> Batch:
        """The sample, in an order that does not depend on the partitioning."""
        return self.sample.batch.take(np.argsort(self.sample.priorities))


def take_survey(cases: Dataset[Cases]) -> Survey | None:
    """One pass. None if there are no events."""
    return cases.flat_map(Survey.of).fold(Survey.merge)


class Finding(NamedTuple):
    edges: Edges
    is_unsure: bool  # whether some cases look cut, but are too few to show an edge

    @property
    def is_cut(self) -> bool:
        return self.edges.start is not None or self.edges.end is not None


def find_edges(survey: Survey, process: Process | None, now: int | None = None) -> Finding:
    """Each edge is cut only on evidence, though `now` says that the end is, and where it lies.

    With no process from a model, one is estimated from the sample.
    """
    span, sample = survey.timeline.span(), survey.cases()
    span = Span(span.start, span.end if now is None else now)
    firsts, lasts = sample.offsets[:-1], sample.offsets[1:] - 1
    most_cut, is_short = 1.0, False
    if process is None:
        process, times = EstimatedProcess.of(sample, span), times_of(sample)
        seconds = seconds_between(np.maximum(times[firsts], span.start), np.minimum(times[lasts], span.end))
        whole_span = seconds_between(*span)
        most_cut = MOST_CUT if seconds.mean() < LONGEST_MEAN_CASE * whole_span else 0.0
        is_short = bool(np.mean(seconds > MOST_OF_SPAN * whole_span) > FEW_CASES)

    before = chances_before(process, sample, span.start)
    start_is_cut, start_is_unsure = _judge(before, firsts, most_cut)
    edges = Edges(process, span.start if start_is_cut else None, span.end)
    end_is_cut, end_is_unsure = (
        (True, False) if now is not None else _judge(edges.after_each_event(sample), lasts, most_cut)
    )
    edges = Edges(process, edges.start, span.end if end_is_cut else None, is_short=is_short)
    return Finding(edges, start_is_unsure or end_is_unsure)


def chances_before(process: Process, batch: Batch, start: int) -> Chances:
    """The chances of each event's predecessor."""
    return process.before(batch, np.arange(len(batch.codes)), seconds_between(start, times_of(batch)))


def _judge(chances: Chances, outermost: Array, most_cut: float) -> tuple[bool, bool]:
    """Whether an edge is cut, and whether the sample is too small to say. `outermost` has no neighbour."""
    has_neighbour = np.ones(len(chances.none), bool)
    has_neighbour[outermost] = False
    evidence, outer = chances.evidence(has_neighbour), chances.take(outermost)
    is_odd = outer.none < FAULT_SHARE  # as the first or last event of a whole case
    if np.mean(outer.is_unexplained) > MOST_UNEXPLAINED:
        return False, False
    if evidence > CONVINCING:
        is_trusted = bool(np.mean(outer.cut) <= most_cut)
        return is_trusted, not is_trusted
    return False, bool(evidence > 0 and np.any(is_odd & (outer.hidden > PLAUSIBLE)))
