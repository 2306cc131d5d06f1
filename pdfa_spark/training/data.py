"""What there is to learn in a log: the cases that began within it, each with its end if that was seen."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from functools import partial
from operator import add, attrgetter
from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.censoring.edges import Edges
from pdfa_spark.censoring.finding import LONGER_TIME, survey_log, warn_if_little_used
from pdfa_spark.censoring.profile import read_profiled, without_ids
from pdfa_spark.censoring.survey import Survey
from pdfa_spark.censoring.tuning import TUNING
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.progress import phase, warn
from pdfa_spark.detectors.case_pass import CaseData
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.engines.dataset import Dataset, merge_each
from pdfa_spark.inputs.log import Log
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.model.record import Model
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases, CaseSample, draw_cases, timed_hashes
from pdfa_spark.traces.sampling import chances_of


@dataclass(frozen=True)
class Intake:
    """Counts of an input's cases: those that began within it, their events, and the cut ones."""

    traces: int = 0
    events: int = 0
    began_earlier: int = 0
    open: int = 0

    @staticmethod
    def of(batch: Batch, began_earlier: int = 0) -> "Intake":
        weights = batch.weights
        return Intake(
            int(weights.sum()), int(weights @ batch.lengths), began_earlier, int(weights @ ~batch.has_ended)
        )

    @property
    def cases(self) -> int:
        """All cases, those that began earlier included."""
        return self.traces + self.began_earlier

    def __add__(self, other: "Intake") -> "Intake":
        return Intake(*map(add, astuple(self), astuple(other)))


class TrainingData(NamedTuple):
    corpus: Corpus | None  # None if every case began before the input
    intake: Intake
    cases: CaseData | None = None  # the same cases one by one, if they have times or values
    earlier_cases: CaseSample | None = None  # those that began before the input, which are not learned
    survey: Survey | None = None  # of the edges, unless the cases are known to be whole

    @property
    def edges(self) -> Edges | None:
        """The edges of the input, if either of them cuts cases."""
        return self.survey.edges if self.survey and self.survey.is_cut else None

    def why_too_short(self) -> str | None:
        """The reason why no first model can rest on this input, if there is one."""
        used, read = self.intake.traces, self.intake.cases
        if self.survey and self.survey.is_too_short:
            return (
                "The input is too short to tell which cases began within it: many waits between events last "
                "for over half of it."
            )
        if used < TUNING.least_used * read:
            return (
                f"The input is too short to tell how cases go: only {used:,} of its {read:,} began within it."
            )
        return None

    def warn_if_little_is_learned(self, advice: str = LONGER_TIME) -> None:
        reason = "the input is short beside its cases, so the others began before it"
        warn_if_little_used(self.intake.traces, self.intake.cases, reason, advice)
        if self.survey and self.survey.is_unsure:
            warn(
                "Many cases may be cut by the edges of the input, but it is too short to tell, so they are "
                f"taken as whole. {advice}"
            )

    def only(self, is_wanted: Callable[[Batch], Array]) -> "TrainingData":
        """Keep the cases for which `is_wanted` is true. If there are none, the corpus is None."""
        assert self.corpus is not None, "there are no cases to choose from"
        cases = self.cases.cases if self.cases else self.corpus.batches.map(Cases.of)
        wanted = cases.map(lambda each: each.take(np.flatnonzero(is_wanted(each.batch))))
        wanted, intake = wanted.keep_and_fold(lambda each: Intake.of(each.batch), add)
        intake = replace(intake or Intake(), began_earlier=self.intake.began_earlier)
        if not intake.traces:
            return TrainingData(None, intake)
        corpus = Corpus.read(wanted.map(attrgetter("batch")), intake.events, self.corpus.sample.budget)
        return self._replace(corpus=corpus, intake=intake).with_cases(cases=wanted)

    def with_cases(self, **changes: Any) -> "TrainingData":
        """The data with other values in some fields of its `cases`, if it has those."""
        return self._replace(cases=self.cases and self.cases._replace(**changes))


def read_corpus(log: Log, budget: int) -> Corpus:
    with phase("Reading"):
        return Corpus.read(log.traces, log.size, budget)


def read_training_data(log: Log, budget: int, earlier: Model | None, untimed: bool = False) -> TrainingData:
    """Read a log for learning. The `earlier` model's waits help to tell which of its cases are cut."""
    is_timed, has_values = log.is_timed and not untimed, bool(log.reading.attributes)
    cases, found = None, None
    if is_timed or has_values:
        if log.kept_cases is None:  # so that waits and values take no second reading
            log, _ = read_profiled(log, without_ids, samples=is_timed)
        assert log.kept_cases is not None
        cases = CaseData(
            log.kept_cases, is_timed, has_values, are_trees=bool(log.reading.spans), is_dated=log.is_dated
        )
        found = survey_log(log, earlier, earlier.part(Waits) if earlier else None) if is_timed else None
    if cases is None or found is None or not found.is_cut:
        corpus = read_corpus(log, budget)
        return TrainingData(corpus, Intake(corpus.traces, corpus.census.events), cases, survey=found)

    with phase("Setting cut cases apart"):
        sorting = cases.cases.map(partial(_sort_out, found.edges, budget))
        sorted_out, sums = sorting.keep_and_fold(attrgetter("sums"), add)
    data = (sums or SortedSums()).training_data(log, sorted_out.map(attrgetter("cases")), budget)
    return data._replace(survey=found).with_cases(follow_up=found.follow_up)


@dataclass(frozen=True)
class SortedSums:
    """Sums over the batches of `SortedOut`, for the driver."""

    intake: Intake = Intake()
    earlier_cases: CaseSample | None = None
    held: CaseSample | None = None  # as in `CaseData`

    def __add__(self, other: "SortedSums") -> "SortedSums":
        samples = merge_each([self.earlier_cases, self.held], [other.earlier_cases, other.held])
        return SortedSums(self.intake + other.intake, *samples)

    def training_data(self, log: Log, cases: Dataset[Cases], budget: int) -> TrainingData:
        """Build the training data from `cases`, the ones that were chosen to be learned."""
        traces = replace(log, traces=cases.map(attrgetter("batch")), size=self.intake.events)
        corpus = read_corpus(traces, budget) if self.intake.traces else None
        case_data = CaseData(
            cases,
            True,
            bool(log.reading.attributes),
            are_trees=bool(log.reading.spans),
            is_dated=log.is_dated,
            held=self.held,
        )
        return TrainingData(corpus, self.intake, case_data, self.earlier_cases)


class SortedOut(NamedTuple):
    cases: Cases  # those to be learned
    sums: SortedSums

    @staticmethod
    def of(cases: Cases, began_earlier: Array, budget: int) -> "SortedOut":
        """Set the cases that began earlier apart. They are not learned, since their state is unknown."""
        learned, others = (cases.take(np.flatnonzero(rows)) for rows in (~began_earlier, began_earlier))
        others = others._replace(batch=replace(others.batch, attributes={}))
        intake = Intake.of(learned.batch, began_earlier=len(others.batch))
        return SortedOut(
            learned, SortedSums(intake, draw_cases(others, budget) if len(others.batch) else None)
        )

    @property
    def nbytes(self) -> int:
        samples = self.sums.earlier_cases, self.sums.held
        return self.cases.nbytes + sum(sample.items.nbytes for sample in samples if sample)


def _sort_out(edges: Edges, budget: int, cases: Cases) -> SortedOut:
    starts = edges.starts(cases.batch)
    ends = edges.ends(cases.batch, origins=starts.origins)
    batch = replace(cases.batch, ended=drawn_ends(cases, ends.chances.cut))
    return SortedOut.of(cases._replace(batch=batch), starts.began_earlier, budget)


def drawn_ends(cases: Cases, chances_open: Array) -> Array:
    """Draw whether each case is learned with its end, by `chances_open` and a hash of the case.

    So the open cases are as many as the edge hides steps, even where each one has more likely ended.
    """
    rows, ended = np.flatnonzero(chances_open), np.ones(len(chances_open), bool)
    doubtful = cases.take(rows)
    ended[rows] = chances_of(timed_hashes(doubtful.batch) + doubtful.id_hashes, salt=3) > chances_open[rows]
    return ended
