"""Where the edges of an input lie, and whether they cut its cases, judged on a sample of them."""

from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from pdfa_spark.censoring.curves import Curves
from pdfa_spark.censoring.edges import Edges, Process, Starts
from pdfa_spark.censoring.estimated import EstimatedProcess
from pdfa_spark.censoring.follow_up import FollowUp
from pdfa_spark.censoring.modelled import ModelledProcess
from pdfa_spark.censoring.tuning import TUNING
from pdfa_spark.core.compiled import Array
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import end_times, start_times, times_of
from pdfa_spark.traces.span import MICROSECONDS, Span, Timeline, seconds_between


class Edge(NamedTuple):
    """A place at which an input may be cut."""

    time: int
    curves: Curves  # that lead toward it
    # For each case, the outermost event and its seconds from the edge.
    kinds: Array
    seconds: Array
    evidence: float  # for a cut, in nats
    is_faulty: bool = False  # whether so many cases are odd anyway that the edge excuses none

    @staticmethod
    def at_start(process: Process, cases: Batch, time: int) -> "Edge":
        outer, inner = start_times(cases) - time, end_times(cases) - time
        return Edge._of(time, process.backward, process.first_kinds(cases), outer, inner)

    @staticmethod
    def at_end(process: Process, cases: Batch, origins: Array, time: int) -> "Edge":
        outer, inner = time - end_times(cases), time - start_times(cases)
        return Edge._of(time, process.forward, process.last_kinds(cases, origins), outer, inner)

    @staticmethod
    def _of(time: int, curves: Curves, kinds: Array, outer: Array, inner: Array) -> "Edge":
        """`outer` and `inner` are how far inside the edge the two ends of each case lie, in microseconds."""
        seconds, is_beyond = np.maximum(outer, 0) / MICROSECONDS, outer < 0
        faulty = curves.fault_share(kinds, seconds)
        if faulty > TUNING.most_faulty:
            return Edge(time, curves, kinds, seconds, -TUNING.convincing, is_faulty=True)
        ratios = curves.log_ratios(kinds, seconds, faulty)
        within, beyond = (float(ratios[:, cases].sum(axis=1).max()) for cases in (~is_beyond, is_beyond))
        # Stray cases may be whole, so they speak only for a cut. Those that cross the edge speak against it.
        crossings = int(np.sum(is_beyond & (inner >= 0)))
        return Edge(time, curves, kinds, seconds, within + max(beyond, 0) - TUNING.crossing_cost * crossings)

    def supported_by(self, *nats: float) -> "Edge":
        """Add further evidence for a cut, in `nats`. It counts only if this edge looks cut itself."""
        support = sum(max(each, 0) for each in nats) if self.evidence > 0 else 0.0
        return self._replace(evidence=self.evidence + support)

    @property
    def cut_share(self) -> float:
        """The share of the cases that it would cut."""
        return float(self.curves.chances(self.kinds, self.seconds).cut.sum() / max(1, len(self.kinds)))

    def has_long_waits(self, span: Span) -> bool:
        """Whether many waits last over half of a span, also at the outermost events that far from it."""
        half = float(seconds_between(*span)) / 2
        of_far_cases = np.bincount(self.kinds[self.seconds >= half])
        shares = (
            self.curves.long_wait_share(weights, half) for weights in (self.curves.counts, of_far_cases)
        )
        return min(shares) > TUNING.most_long_waits


class Survey(NamedTuple):
    edges: Edges
    span: Span  # the time that the input covers, whether its edges cut or not
    start: Edge  # where a cut is likeliest
    end: Edge
    sample: Batch

    @property
    def is_cut(self) -> bool:
        return self.edges.start is not None or self.edges.end is not None

    @property
    def is_end_too_early(self) -> bool:
        """Whether most events come after the end, as they do only with a wrong `--now`."""
        return bool(np.mean(times_of(self.sample) > self.span.end) > 0.5)

    @property
    def follow_up(self) -> FollowUp:
        """How long the cases that began within the input were followed."""
        began_within = np.flatnonzero(~self.edges.starts(self.sample).began_earlier)
        return FollowUp.of(self.sample.take(began_within), self.span)

    @property
    def whole_edges(self) -> list[Edge]:
        """The edges that are not taken to cut cases."""
        return [
            edge
            for edge, time in ((self.start, self.edges.start), (self.end, self.edges.end))
            if time is None
        ]

    @property
    def is_too_short(self) -> bool:
        """Whether the input, with no model to help, is too short to tell which cases began in it."""
        return self._is_estimated and self.start.has_long_waits(self.span)

    @property
    def is_unsure(self) -> bool:
        """Whether, with no model to help, many cases that are taken as whole may be cut."""
        return self._is_estimated and (
            self.end.has_long_waits(self.span) or any(edge.cut_share > 0.5 for edge in self.whole_edges)
        )

    @property
    def _is_estimated(self) -> bool:
        return isinstance(self.edges.process, EstimatedProcess)


def survey(sample: Batch, model: ModelledProcess | None, now: int | None = None) -> Survey:
    """Place each edge where a cut is likeliest, and say whether it is one. `now` is an end that cuts.

    With no model, the process is estimated from the sample.
    """
    spans = Timeline.of(times_of(sample)).spans()
    start, end = _likeliest_edges(sample, model, spans, now)

    # A period that is cut out of a log has two edges, and whole cases take their time.
    seconds = max(float(seconds_between(*spans[0])), 1 / MICROSECONDS)
    usual = model.mean_wait * min(model.mean_length, len(sample.codes)) if model else 0.0
    brevity = min(np.log(max(1.0, usual / seconds)), TUNING.convincing)
    start, end = start.supported_by(end.evidence, brevity), end.supported_by(start.evidence, brevity)
    if model is None and not np.any(start_times(sample) > sum(spans[-1]) / 2):
        # No case begins late, as in a load test. Then nothing shows how cases begin and end far from an edge.
        start, end = start._replace(evidence=0.0), end._replace(evidence=0.0)

    cuts_start = start.evidence > TUNING.convincing
    cuts_end = end.evidence > TUNING.convincing
    if model and seconds < model.mean_wait:  # too short to hold the rest of the cases that one edge cuts
        cuts_start = cuts_end = cuts_start or cuts_end
    cuts_end = cuts_end or now is not None
    span = Span(start.time if cuts_start else spans[0].start, end.time if cuts_end else spans[0].end)
    # Contexts sharpen the chances. They would overfit the evidence, so they come only now.
    process = model or EstimatedProcess.of(sample, span, TUNING.most_contexts * (cuts_start or cuts_end))
    edges = Edges(process, span.start if cuts_start else None, span.end if cuts_end else None)
    return Survey(edges, span, start, end, sample)


def _likeliest_edges(
    sample: Batch, model: Process | None, spans: list[Span], now: int | None
) -> tuple[Edge, Edge]:
    """The start and the end with the most evidence of a cut, among these spans, the widest first."""
    # A stray case beyond one edge says nothing of the other.
    starting = sample.take(np.flatnonzero(start_times(sample) <= spans[-1].end))
    ending = sample.take(np.flatnonzero(end_times(sample) >= spans[-1].start))
    spans = [Span(start, end if now is None else now) for start, end in spans]
    processes = {span: model or EstimatedProcess.of(sample, span) for span in dict.fromkeys(spans)}
    likeliest = partial(max, key=attrgetter("evidence"))

    start = likeliest(Edge.at_start(process, starting, span.start) for span, process in processes.items())
    starts = Starts.whole(len(ending))
    if model and start.evidence > 0:
        starts = Edges(model, start.time, spans[-1].end).starts(ending)
    if start.is_faulty:  # among odd cases, any place where events thin out would look like an edge
        spans = spans[:1]
    ends = {span.end: processes[span] for span in spans}
    return start, likeliest(
        Edge.at_end(process, ending, starts.origins, end) for end, process in ends.items()
    )
