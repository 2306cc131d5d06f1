"""The one pass over cases with attributes, and the parts of a model that come of it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.core.progress import phase
from pdfa_spark.detectors.attributes.cases import KeptValues
from pdfa_spark.detectors.attributes.counts import AttributeCounts
from pdfa_spark.detectors.attributes.detector import Attributes
from pdfa_spark.detectors.attributes.validation import attributes_detector
from pdfa_spark.detectors.waits.fitting import SAMPLE_SHARE
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part
from pdfa_spark.model.record import Model
from pdfa_spark.traces.cases import Cases, CaseSample, draw_cases


class _Sums(NamedTuple):
    counts: AttributeCounts
    sample: CaseSample

    def merge(self, other: "_Sums") -> "_Sums":
        return _Sums(self.counts.merge(other.counts), _trimmed(self.sample.merge(other.sample)))


def attribute_parts(
    cases: Dataset[Cases], corpus: Corpus, automaton: Automaton, earlier: Model | None, decay: float
) -> list[Part]:
    """The counts of these cases' values, a sample of the cases, and the detector if there are enough.

    `corpus` holds the same cases without their values, and without the runaway ones. An earlier model's
    counts are added for the columns that these cases have.
    """
    budget = corpus.sample.budget // SAMPLE_SHARE
    draw = partial(draw_cases, budget=budget, all_events=corpus.census.events)
    with phase("Counting values"):
        sums = cases.flat_map(partial(_visit, draw, corpus.census.lengths.keys[-1])).fold(_Sums.merge)
    old_counts, old_cases = (
        (earlier.part(AttributeCounts), earlier.part(KeptValues)) if earlier else (None, None)
    )
    if sums is None:  # every case is empty
        return [part for part in (old_counts, old_cases, earlier and earlier.part(Attributes)) if part]
    counts, kept = sums.counts, KeptValues.of(sums.sample)
    if old_counts and old_cases:
        counts = counts.merge(old_counts.decayed(decay))
        if counts.columns.keys() <= old_counts.columns.keys():  # old cases cannot calibrate a new column
            kept = kept.after(old_cases, decay, budget)
    kept = kept.without_pooled(counts)
    detector = attributes_detector(automaton, counts, kept)
    return [counts, kept, *([detector] if detector else [])]


def attribute_facts(model: Model) -> dict[str, Any]:
    """For the summary: each column's kept values, and the share of the events at which it is judged."""
    counts, detector = model.part(AttributeCounts), model.part(Attributes)
    if counts is None:
        return {}
    facts = {
        column: {
            "values": len(own.values.names.drop_null()),
            "pooled_events": int(own.is_pooled.sum()),
            "judged_share": detector.judged_share(column) if detector else 0.0,
        }
        for column, own in counts.columns.items()
    }
    return {"attributes": facts}


def _visit(draw: Callable[..., CaseSample], longest: int, cases: Cases) -> Iterator[_Sums]:
    lengths = cases.batch.lengths
    cases = cases.take(np.flatnonzero((lengths > 0) & (lengths <= longest)))
    if len(cases.batch):
        yield _Sums(AttributeCounts.of(cases.batch), _trimmed(draw(cases)))


def _trimmed(sample: CaseSample) -> CaseSample:
    """Without the values of the cases that it left out, which may be as many as their events."""
    return replace(sample, items=sample.items.trimmed())
