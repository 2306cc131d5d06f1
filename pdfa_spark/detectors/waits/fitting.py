"""The parts of a model that come of its timed cases: waits, a sample, the time left and the detector."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from pdfa_spark.censoring.follow_up import FollowUp
from pdfa_spark.detectors.case_pass import CaseFitting, Count, Fitter
from pdfa_spark.detectors.tuning import TUNING as DETECTORS_TUNING
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.detectors.waits.counting import (
    completed,
    count_waits,
    full_weight_length,
    rounded,
)
from pdfa_spark.detectors.waits.detector import WaitDetector
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.detectors.waits.steps import WaitSteps
from pdfa_spark.detectors.waits.time_left_fitting import cases_that_count, cases_too_late, fit_time_left
from pdfa_spark.detectors.waits.validation import calibrated
from pdfa_spark.learning.graph import Counts
from pdfa_spark.model.parts import Part
from pdfa_spark.traces.cases import CaseSample


def wait_fitter(fitting: CaseFitting) -> Fitter | None:
    """Fits the waits and all that rests on them. None if neither the input nor the earlier model has any."""
    is_timed = bool(fitting.data and fitting.data.is_timed)
    if fitting.untimed or not (is_timed or fitting.earlier_part(Waits)):
        return None
    traces = fitting.corpus.sample.copies().batch
    steps = WaitSteps.of_traces(fitting.automaton, traces)
    counter = partial(count_waits, fitting.automaton, steps, full_weight_length(traces))
    if fitting.data and fitting.data.are_trees:
        return Fitter(None, partial(_parts_from_sample, fitting, steps, counter), needs_sample=True)
    return Fitter(counter if is_timed else None, partial(_parts, fitting, steps))


def _parts_from_sample(
    fitting: CaseFitting, steps: WaitSteps, count: Count, no_counts: None, sample: CaseSample | None
) -> list[Part]:
    """The waits between spans only place the edges of an input, so those of the sample are enough."""
    if sample is None or not len(sample.items):
        return _parts(fitting, steps, None, None)
    cells = count(sample.items)
    return _parts(fitting, steps, cells._replace(values=cells.values * sample.stands_for), sample)


def _parts(
    fitting: CaseFitting, steps: WaitSteps, cells: Counts | None, sample: CaseSample | None
) -> list[Part]:
    alphabet, decay = fitting.automaton.alphabet, fitting.decay
    old_waits, old_cases = fitting.earlier_part(Waits), fitting.earlier_part(KeptCases)
    old_waits = old_waits and old_waits.regrouped(alphabet, steps)
    if cells is None or sample is None or fitting.data is None:
        if old_waits is None or old_cases is None:
            return []
        return _with_detector(fitting, old_waits, replace(old_cases, alphabet=alphabet))

    follow_up = fitting.data.follow_up or FollowUp.of(sample.items)
    waits = completed(Waits.of_cells(alphabet, steps, *cells), follow_up, old_waits)
    kept = KeptCases.of(sample, alphabet, follow_up.end)
    too_late = cases_too_late(kept, follow_up)
    if old_waits and old_cases:
        waits = replace(waits, counts=waits.counts + decay * old_waits.counts)
        kept = kept.after(old_cases, decay, fitting.budget)
    return _with_detector(fitting, waits, kept, too_late)


def _with_detector(fitting: CaseFitting, waits: Waits, kept: KeptCases, too_late: float = 0.0) -> list[Part]:
    """The waits and the kept cases, with their detector and the time left if there are enough of them."""
    automaton, cases, waits = fitting.automaton, kept.batch, rounded(waits)
    if cases.spans is not None:  # their own times are judged instead
        return [waits, kept]
    has_enough = len(cases) >= DETECTORS_TUNING.fewest_cases and waits.counts.any()
    detector = WaitDetector(waits, float(cases.lengths.mean())) if has_enough else None
    time_left = None
    if fitting.calibrates:
        with ThreadPoolExecutor(1) as background:
            calibrating = detector and background.submit(calibrated, detector, automaton, cases)
            if len(ended := cases_that_count(kept, too_late)):
                time_left = fit_time_left(automaton, ended)
        detector = calibrating.result() if calibrating else None
    return [part for part in (waits, kept, time_left, detector) if part]
