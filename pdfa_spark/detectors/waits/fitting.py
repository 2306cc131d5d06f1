"""The one pass over timed cases, and the parts of a model that come of it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pdfa_spark.censoring.follow_up import FollowUp
from pdfa_spark.core.progress import phase
from pdfa_spark.detectors.waits.cases import EarlierCases, KeptCases
from pdfa_spark.detectors.waits.counting import (
    TimedWalk,
    completed,
    count_waits,
    full_weight_length,
    rounded,
)
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.detectors.waits.steps import WaitSteps
from pdfa_spark.detectors.waits.time_left_fitting import cases_that_count, cases_too_late, fit_time_left
from pdfa_spark.detectors.waits.validation import time_detector
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.learning.graph import Counts
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part
from pdfa_spark.model.record import Model
from pdfa_spark.traces.cases import Cases, CaseSample, draw_cases

SAMPLE_SHARE = 4  # timed cases get one part in so many of the driver's budget


class _Sums(NamedTuple):
    cells: Counts
    sample: CaseSample

    def merge(self, other: "_Sums") -> "_Sums":
        return _Sums(self.cells.merge(other.cells), self.sample.merge(other.sample))


def timed_parts(
    cases: Dataset[Cases] | None,
    corpus: Corpus,
    automaton: Automaton,
    earlier: Model | None,
    decay: float,
    follow_up: FollowUp | None = None,
) -> list[Part]:
    """The waits and all that rests on them; nothing if neither the input nor the earlier model has any.

    `corpus` holds the same cases without their times, and without the runaway ones.
    """
    old_waits, old_cases = (earlier.part(Waits), earlier.part(KeptCases)) if earlier else (None, None)
    if cases is None and old_waits is None:
        return []
    alphabet, traces = automaton.alphabet, corpus.sample.copies().batch
    tree, budget = WaitSteps.of_traces(automaton, traces), corpus.sample.budget // SAMPLE_SHARE
    follow = partial(TimedWalk.of, automaton, tree, full_weight_length(traces))
    draw = partial(draw_cases, budget=budget, all_events=corpus.census.events)
    visit = partial(_visit, follow, draw, corpus.census.lengths.keys[-1])
    with phase("Counting waits"):
        sums = None if cases is None else cases.flat_map(visit).fold(_Sums.merge)
    old_waits = old_waits and old_waits.regrouped(alphabet, tree)
    if sums is None:
        if old_waits is None or old_cases is None:
            return []
        waits, kept = old_waits, replace(old_cases, alphabet=alphabet)
    else:
        follow_up = follow_up or FollowUp.of(sums.sample.items)
        waits = completed(Waits.of_cells(alphabet, tree, *sums.cells), follow_up, old_waits)
        kept = KeptCases.of(sums.sample, alphabet)
        too_late = cases_too_late(kept, follow_up)
        if old_waits and old_cases:
            waits = replace(waits, counts=waits.counts + decay * old_waits.counts)
            kept = kept.after(old_cases, decay, budget)
    waits, ended = rounded(waits), cases_that_count(kept, too_late if sums else 0)
    with ThreadPoolExecutor(1) as background:
        calibrating = background.submit(time_detector, automaton, waits, kept.batch)
        time_left = fit_time_left(automaton, ended) if len(ended) else None
    return [part for part in (waits, kept, time_left, calibrating.result()) if part]


def earlier_cases(
    sample: CaseSample | None,
    corpus: Corpus,
    automaton: Automaton,
    earlier: Model | None,
    decay: float,
    untimed: bool,
) -> list[Part]:
    """The cases that began before this input or the earlier ones, if there are any."""
    kept = earlier.part(EarlierCases) if earlier else None
    if sample is not None and len(sample.items):
        new = EarlierCases.of(sample, automaton.alphabet)
        kept = new.after(kept, decay, corpus.sample.budget) if kept else new
    if kept is None:
        return []
    batch = replace(kept.batch, times=np.zeros(len(kept.batch.codes), np.int64)) if untimed else kept.batch
    return [replace(kept, alphabet=automaton.alphabet, batch=batch)]


def _visit(
    follow: Callable[..., TimedWalk], draw: Callable[..., CaseSample], longest: int, cases: Cases
) -> Iterator[_Sums]:
    cases = cases._replace(batch=replace(cases.batch, attributes={}))
    lengths = cases.batch.lengths
    cases = cases.take(np.flatnonzero((lengths > 0) & (lengths <= longest)))
    if len(cases.batch):
        yield _Sums(count_waits(follow(cases.batch)), draw(cases))
