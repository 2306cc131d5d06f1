"""The one pass over the cases, for the detectors that need what merged traces have lost: times or values.

It draws one sample of the cases, and each detector counts what it needs beside that.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.censoring.follow_up import FollowUp
from pdfa_spark.core.progress import phase
from pdfa_spark.detectors.tuning import TUNING
from pdfa_spark.engines.dataset import Dataset, merge_each
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import P, Part
from pdfa_spark.model.record import Model
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases, CaseSample, draw_cases

Count = Callable[[Batch], Any]  # runs on executors; its result has `merge`, or is None for nothing


class CaseData(NamedTuple):
    """The cases of a corpus, one by one, and what they offer."""

    cases: Dataset[Cases]
    is_timed: bool
    has_values: bool
    follow_up: FollowUp | None = None  # where their own times do not tell it
    open_cases_return: bool = False  # whether a state will bring the open ones again once they have ended
    are_trees: bool = False  # of spans
    is_dated: bool = False  # whether their times tell the date
    held: CaseSample | None = None  # in an update with a state, of the open cases that are not learned yet


@dataclass(frozen=True)
class CaseFitting:
    """What a detector of cases is fitted from."""

    data: CaseData | None  # None if the input has neither times nor values
    corpus: Corpus  # the same cases, merged and without the runaway ones
    automaton: Automaton
    earlier: Model | None  # the model that is being updated
    decay: float
    untimed: bool  # whether the model is to hold no times
    calibrates: bool

    @property
    def budget(self) -> int:
        """The most events in the sample of cases."""
        return self.corpus.sample.budget // TUNING.sample_divisor

    def earlier_part(self, kind: type[P]) -> P | None:
        return self.earlier.part(kind) if self.earlier else None


class Fitter(NamedTuple):
    """One detector's share of the pass. If no case was counted, `finish` gets None twice."""

    counter: Count | None
    finish: Callable[[Any, CaseSample | None], list[Part]]  # from the merged counts and the sample
    needs_sample: bool = False  # even with no counter


MakeFitter = Callable[[CaseFitting], Fitter | None]  # None if its detector has nothing to fit


def fit_to_cases(fitting: CaseFitting, fitters: Sequence[Fitter]) -> list[Part]:
    """The parts that these fitters add to a model. It takes one pass, if any of them needs it."""
    counters, totals = [fitter.counter for fitter in fitters], None
    if fitting.data and any(fitter.counter or fitter.needs_sample for fitter in fitters):
        census = fitting.corpus.census
        draw = partial(draw_cases, budget=fitting.budget, all_events=census.events)
        with phase("Counting waits and values"):
            visited = fitting.data.cases.flat_map(partial(_visit, draw, counters, census.lengths.keys[-1]))
            totals = visited.fold(_merge)
    sample, *counts = totals or [None] * (1 + len(fitters))
    return [
        part
        for fitter, own in zip(fitters, counts, strict=True)
        for part in fitter.finish(own, sample if own is not None or fitter.needs_sample else None)
    ]


def _visit(
    draw: Callable[[Cases], CaseSample], counters: list[Count | None], longest: int, cases: Cases
) -> Iterator[list[Any]]:
    lengths = cases.batch.lengths
    cases = cases.take(np.flatnonzero((lengths > 0) & (lengths <= longest)))
    if len(cases.batch):
        yield [_trimmed(draw(cases)), *(count(cases.batch) if count else None for count in counters)]


def _merge(left: list[Any], right: list[Any]) -> list[Any]:
    sample, *counts = merge_each(left, right)
    return [_trimmed(sample), *counts]


def _trimmed(sample: CaseSample) -> CaseSample:
    """Drop the values of the cases that were left out, which may be as many as their events."""
    return replace(sample, items=sample.items.trimmed())
