"""The figures of the listed rules. They are counts over the whole log, which merge over its batches."""

from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass, replace
from operator import add
from typing import NamedTuple

import numpy as np

from pdfa_spark.censoring.edges import Edges
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import numbered
from pdfa_spark.engines.dataset import merge_each
from pdfa_spark.learning.graph import NO_COUNTS, Counts
from pdfa_spark.questions.explain.questions import Course, Observed, Question, Waits, first_visits
from pdfa_spark.questions.explain.reading import with_events
from pdfa_spark.questions.explain.site import Finding
from pdfa_spark.questions.explain.targets import Target
from pdfa_spark.questions.explain.tuning import TUNING
from pdfa_spark.rules.conditions import WITH, WITHOUT
from pdfa_spark.rules.features import Steps
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.between import Between
from pdfa_spark.traces.cases import Cases
from pdfa_spark.traces.span import MICROSECONDS
from pdfa_spark.training.data import drawn_ends

_POWERS = 10 ** np.arange(19)


class Histogram(NamedTuple):
    """What came of some steps: no or yes, or a time. The keys of `counts` are in millionths."""

    counts: Counts
    cases: int

    @staticmethod
    def of(steps: Steps, rows: Array, values: Array) -> "Histogram":
        keys = np.rint(values[rows] * float(MICROSECONDS)).astype(np.int64)
        if values.dtype != bool:
            units = _POWERS[(np.searchsorted(_POWERS, keys, "right") - TUNING.digits).clip(0)]
            keys = (keys + units // 2) // units * units
        keys, numbers = numbered(keys)
        return Histogram(Counts(keys, np.bincount(numbers).astype(float)), len(first_visits(steps, rows)))

    def merge(self, other: "Histogram") -> "Histogram":
        if not (self.cases and other.cases):
            return self if self.cases else other
        return Histogram(self.counts.merge(other.counts), self.cases + other.cases)

    @property
    def mean(self) -> float | None:
        keys, counts = self.counts
        return float(np.sum(keys * counts) / counts.sum() / MICROSECONDS) if self.cases else None

    @property
    def median(self) -> float | None:
        keys, counts = self.counts
        middles = [np.searchsorted(counts.cumsum(), counts.sum() / 2, side) for side in ("left", "right")]
        return float(keys[middles].mean() / MICROSECONDS) if self.cases else None


def differ_enough(one: Histogram, other: Histogram) -> bool:
    """Whether the medians or the means of two sets of times are far enough apart to matter."""
    pairs = ((one.median or 0, other.median or 0), (one.mean or 0, other.mean or 0))
    return any(max(pair) > TUNING.least_factor * min(pair) for pair in pairs)


@dataclass(frozen=True)
class Totals:
    cases: int = 0
    began_earlier: int = 0
    open: int = 0
    with_both: int = 0  # the events of `between`, in their order
    reversed: int = 0
    events: frozenset[str] = frozenset()

    def merge(self, other: "Totals") -> "Totals":
        counts = map(add, astuple(self)[:-1], astuple(other)[:-1])
        return replace(Totals(*counts), events=self.events | other.events)


class Tally(NamedTuple):
    totals: Totals
    overall: Histogram | None  # of the target, if there is one
    sides: list[Histogram]  # for each rule: with its condition, and without

    def merge(self, other: "Tally") -> "Tally":
        totals, overall = merge_each(self[:2], other[:2])
        return Tally(totals, overall, merge_each(self.sides, other.sides))

    def of_rule(self, number: int) -> tuple[Histogram, Histogram]:
        return self.sides[2 * number], self.sides[2 * number + 1]


@dataclass(frozen=True)
class Scope:
    """How any batch of one log is turned into steps."""

    alphabet: Alphabet
    edges: Edges | None
    is_dated: bool
    zone: str | None
    case_columns: Collection[str]

    def begun(self, batch: Batch) -> tuple[Batch, Array]:
        """Mark the open cases of a batch that has no empty one. Also tells which began within the input."""
        if self.edges is None or not len(batch):
            return batch, np.ones(len(batch), bool)
        starts = self.edges.starts(batch)
        ended = drawn_ends(Cases.of(batch), self.edges.ends(batch, origins=starts.origins).chances.cut)
        return replace(batch, ended=ended), ~starts.began_earlier

    def course(self, batch: Batch) -> Course:
        return Course.of(Steps(batch, self.is_dated, self.zone, self.case_columns), self.alphabet)

    def only_begun(self, batch: Batch) -> Batch:
        batch, is_begun = self.begun(with_events(batch))
        return batch if is_begun.all() else batch.take(np.flatnonzero(is_begun))


def count(
    scope: Scope, target: Target | None, findings: Sequence[tuple[Question, Finding]], batch: Batch
) -> Tally:
    """Count one batch. Cases that began before the input add only to its totals."""
    begun, is_used = scope.only_begun(batch), np.bincount(batch.codes, minlength=len(batch.names)) > 0
    earlier, still_open = int(np.count_nonzero(batch.lengths)) - len(begun), int(np.sum(~begun.has_ended))
    totals = Totals(
        len(batch), earlier, still_open, events=frozenset(batch.names.filter(is_used).to_pylist())
    )
    if target and target.between:
        between = Between.of(batch, *target.between)
        totals = replace(
            totals, with_both=int(between.has_both.sum()), reversed=int(between.is_reversed.sum())
        )
    if not len(begun):
        return Tally(totals, None, [Histogram(NO_COUNTS, 0)] * 2 * len(findings))
    return count_rules(scope.course(begun), target, findings)._replace(totals=totals)


def count_rules(course: Course, target: Target | None, findings: Sequence[tuple[Question, Finding]]) -> Tally:
    """Count what came of the steps with the condition of each finding, and of those without."""
    steps, overall, sides = course.steps, None, []
    questions = {id(each): each for each in (target, *(question for question, _ in findings)) if each}
    observed = {key: question.observe(course) for key, question in questions.items()}
    if target:
        counts, values, _ = observed[id(target)]
        overall = Histogram.of(steps, first_visits(steps, np.flatnonzero(counts)), values)
    for question, finding in findings:
        rows, values = _rows_and_values(course, question, observed[id(question)], finding)
        own = finding.condition.sides(steps, rows)
        sides += [Histogram.of(steps, rows[own == side], values) for side in (WITH, WITHOUT)]
    return Tally(Totals(), overall, sides)


def _rows_and_values(
    course: Course, question: Question, observed: Observed, finding: Finding
) -> tuple[Array, Array]:
    rows = np.flatnonzero(observed.counts & (course.previous == finding.after))
    if isinstance(question, Target):
        return first_visits(course.steps, rows), observed.values
    if isinstance(question, Waits):
        return rows[course.following[rows] == finding.symbol], observed.values
    return rows, observed.values == finding.symbol
