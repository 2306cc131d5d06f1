"""The parts of a model that come of its cases' attributes: counts, a sample and the detector."""

from functools import partial

import numpy as np

from pdfa_spark.detectors.attributes.cases import KeptValues
from pdfa_spark.detectors.attributes.counts import AttributeCounts
from pdfa_spark.detectors.attributes.detector import AttributeDetector
from pdfa_spark.detectors.attributes.validation import calibrated, with_turnover
from pdfa_spark.detectors.case_pass import CaseFitting, Fitter
from pdfa_spark.detectors.tuning import TUNING as DETECTORS_TUNING
from pdfa_spark.model.parts import Part
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import CaseSample


def value_fitter(fitting: CaseFitting) -> Fitter | None:
    """Fits the counts of values, a sample and the detector. None if the input has no attributes."""
    if not (fitting.data and fitting.data.has_values):
        return None
    only_ended = fitting.data.open_cases_return  # their values would otherwise count twice
    return Fitter(partial(_count, only_ended), partial(_parts, fitting, only_ended))


def _count(only_ended: bool, cases: Batch) -> AttributeCounts | None:
    cases = cases.take(np.flatnonzero(cases.has_ended)) if only_ended else cases
    return AttributeCounts.of(cases) if len(cases) else None


def _parts(
    fitting: CaseFitting, only_ended: bool, counts: AttributeCounts | None, sample: CaseSample | None
) -> list[Part]:
    """An earlier model's counts are added for the columns that the new cases have."""
    old_counts, old_cases = fitting.earlier_part(AttributeCounts), fitting.earlier_part(KeptValues)
    if counts is None or sample is None:
        return [part for part in (old_counts, old_cases, fitting.earlier_part(AttributeDetector)) if part]
    if only_ended:
        sample = sample.only(np.flatnonzero(sample.items.has_ended), sample.threshold)
    kept = KeptValues.of(sample)
    if old_counts and old_cases:
        counts = counts.merge(old_counts.decayed(fitting.decay))
        if counts.columns.keys() <= old_counts.columns.keys():  # old cases cannot calibrate a new column
            kept = kept.after(old_cases, fitting.decay, fitting.budget)
    kept = kept.without_pooled(counts)
    if len(kept.batch) < DETECTORS_TUNING.fewest_cases:
        return [counts, kept]
    detector = with_turnover(counts, kept.batch)
    return [counts, kept, calibrated(detector, fitting.automaton, kept) if fitting.calibrates else detector]
