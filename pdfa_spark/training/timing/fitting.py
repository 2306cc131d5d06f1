"""The one pass over timed cases, and the parts of a model that come of it."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from pdfa_spark.core.progress import phase
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.learning.graph import Counts
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part
from pdfa_spark.model.record import Model
from pdfa_spark.model.wait_steps import WaitSteps
from pdfa_spark.model.waits import Waits
from pdfa_spark.traces.cases import Cases, CaseSample
from pdfa_spark.traces.span import Timeline
from pdfa_spark.training.timing.cases import KeptCases
from pdfa_spark.training.timing.counting import (
    TimedWalk,
    completed,
    count_waits,
    full_weight_length,
    rounded,
    without_strays,
)
from pdfa_spark.training.timing.coverage import CoverageFitter
from pdfa_spark.training.timing.time_left import TimeLeftFitter
from pdfa_spark.training.timing.validation import time_detector

SAMPLE_SHARE = 4  # timed cases get one part in so many of the driver's budget


@dataclass(frozen=True)
class Timing:
    """What the parts that rest on waits are fitted from."""

    automaton: Automaton
    waits: Waits
    kept: KeptCases  # of this input and the earlier ones
    timeline: Timeline | None  # of this input; None if it has no times
    earlier: Model | None  # the model that is being updated
    decay: float
    has_whole_waits: bool = False  # whether its cases were followed beyond the input, to their ends


class TimedFitter(Protocol):
    """Fits further parts of a model, from sums over all timed cases and from the sample of them."""

    def count(self, automaton: Automaton, cases: TimedWalk) -> Any:
        """The sums over one batch, or None if the sample is enough. It runs on the engine."""

    def merge(self, left: Any, right: Any) -> Any:
        """The sums over two batches, exactly the same in any order."""

    def fit(self, timing: Timing, sums: Any) -> Sequence[Part]:
        """The parts. `sums` is None in an update from an input without times."""


FITTERS: tuple[TimedFitter, ...] = (TimeLeftFitter(), CoverageFitter())


class _Sums(NamedTuple):
    cells: Counts
    timeline: Timeline
    sample: CaseSample
    of_fitters: list[Any]

    def merge(self, other: "_Sums") -> "_Sums":
        pairs = zip(FITTERS, self.of_fitters, other.of_fitters, strict=True)
        return _Sums(
            self.cells.merge(other.cells),
            self.timeline.merge(other.timeline),
            self.sample.merge(other.sample),
            [left if left is None else fitter.merge(left, right) for fitter, left, right in pairs],
        )


def timed_parts(
    cases: Dataset[Cases] | None,
    corpus: Corpus,
    automaton: Automaton,
    earlier: Model | None,
    decay: float,
    has_whole_waits: bool = False,
) -> list[Part]:
    """The waits and all that rests on them; nothing if neither the input nor the earlier model has any.

    `corpus` holds the same cases without their times, and without the runaway ones. With
    `has_whole_waits`, the length of the input hid no wait, so nothing is made up for.
    """
    old_waits, old_cases = (earlier.part(Waits), earlier.part(KeptCases)) if earlier else (None, None)
    if cases is None and old_waits is None:
        return []
    alphabet, traces = automaton.alphabet, corpus.sample.copies().batch
    tree, budget = WaitSteps.of_traces(automaton, traces), corpus.sample.budget // SAMPLE_SHARE
    follow = partial(TimedWalk.of, automaton, tree, full_weight_length(traces))
    draw = partial(CaseSample.draw, budget=budget, all_events=corpus.census.events)
    visit = partial(_visit, automaton, follow, draw, corpus.census.lengths.keys[-1])
    with phase("Counting waits"):
        sums = None if cases is None else cases.flat_map(visit).fold(_Sums.merge)
    old_waits = old_waits and old_waits.regrouped(alphabet, tree)
    if sums is None:
        if old_waits is None or old_cases is None:
            return []
        waits, kept = old_waits, replace(old_cases, alphabet=alphabet)
    else:
        seen = Waits.of_cells(alphabet, tree, *sums.cells)
        waits = without_strays(seen) if has_whole_waits else completed(seen, sums.timeline, old_waits)
        kept = KeptCases.of(sums.sample, alphabet).learned_part()
        if old_waits and old_cases:
            waits = replace(waits, counts=waits.counts + decay * old_waits.counts)
            kept = kept.after(old_cases, decay, budget)
    timeline = sums.timeline if sums else None
    timing = Timing(automaton, rounded(waits), kept, timeline, earlier, decay, has_whole_waits)
    counted = sums.of_fitters if sums else [None] * len(FITTERS)
    with ThreadPoolExecutor(1) as background:
        calibrating = background.submit(time_detector, automaton, timing.waits, kept.batch)
        further = [
            part for fitter, each in zip(FITTERS, counted, strict=True) for part in fitter.fit(timing, each)
        ]
    detector = calibrating.result()
    return [timing.waits, kept, *further, *([detector] if detector else [])]


def _visit(
    automaton: Automaton,
    follow: Callable[..., TimedWalk],
    draw: Callable[..., CaseSample],
    longest: int,
    cases: Cases,
) -> Iterator[_Sums]:
    cases = cases._replace(batch=replace(cases.batch, attributes={}))
    lengths = cases.batch.lengths
    cases = cases.take(np.flatnonzero((lengths > 0) & (lengths <= longest)))
    if len(cases.batch):
        walked = follow(cases.batch)
        of_fitters = [fitter.count(automaton, walked) for fitter in FITTERS]
        yield _Sums(count_waits(walked), Timeline.of(cases.batch), draw(cases), of_fitters)
