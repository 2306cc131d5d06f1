"""The parts of a model that come of its trees of spans. All are fitted from the sample of cases."""

from dataclasses import replace
from functools import partial, reduce
from operator import add

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.calibration import HeldOut
from pdfa_spark.detectors.case_pass import CaseFitting, Fitter
from pdfa_spark.detectors.self_calibrated import largest_bits
from pdfa_spark.detectors.spans.calls import CallsDetector, wrong_spans
from pdfa_spark.detectors.spans.judged import Judged
from pdfa_spark.detectors.spans.own_times import OwnTimeDetector, slow_spans
from pdfa_spark.detectors.spans.sites import NONE, Sites, spans_of
from pdfa_spark.detectors.spans.slow_spans import past_limits
from pdfa_spark.detectors.spans.sums import Origins, SpanSums
from pdfa_spark.detectors.spans.tuning import TUNING
from pdfa_spark.detectors.spans.usual import SpanCounts, UsualSpans, fit_usual
from pdfa_spark.detectors.tuning import TUNING as DETECTORS_TUNING
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.model.parts import Part
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import CaseSample


def span_fitter(fitting: CaseFitting) -> Fitter | None:
    """Fits the detectors of spans. It counts nothing itself, and joins its sample with the earlier one."""
    if fitting.untimed or not (fitting.data and fitting.data.are_trees):
        return None
    return Fitter(None, partial(_parts, fitting), needs_sample=True)


def _parts(fitting: CaseFitting, counts: None, sample: CaseSample | None) -> list[Part]:
    kept = fitting.earlier_part(KeptCases)
    if sample is not None:
        new = KeptCases.of(sample, fitting.automaton.alphabet)
        kept = new.after(kept, fitting.decay, fitting.budget) if kept else new
    if kept is None or kept.batch.spans is None or len(kept.batch) < DETECTORS_TUNING.fewest_cases:
        return []
    return fit_spans(kept.batch, fitting.calibrates)


def fit_spans(traces: Batch, calibrates: bool) -> list[Part]:
    """Fit what is usual to `traces`, and measure each fifth of them by the counts of the others."""
    sites, folds = Sites.of(traces), DETECTORS_TUNING.folds
    whole_sample = Judged.of(sites, traces, ~traces.has_ended)
    usual = fit_usual(sites, whole_sample.trees, _is_counted(whole_sample), spans_of(traces).durations)
    batches = [traces.take(np.arange(fold, len(traces), folds)) for fold in range(folds)]
    judged = [Judged.of(sites, batch, ~batch.has_ended) for batch in batches]
    counts = [usual.count(each.trees, _is_counted(each)) for each in judged]
    usual = replace(usual, counts=SpanCounts(*(reduce(add, each) for each in zip(*counts, strict=True))))

    if not calibrates:
        return [usual, _sums_of_ordinary(usual, traces, whole_sample)]

    sums: list[SpanSums] = []
    of_times: list[HeldOut] = []
    of_calls: list[HeldOut] = []
    for batch, fold, own in zip(batches, judged, counts, strict=True):
        others = replace(usual, counts=SpanCounts(*map(np.subtract, usual.counts, own)))
        slow, wrong = slow_spans(others, fold), wrong_spans(others, fold)
        origins = Origins.of(others, batch, fold)
        sums.append(SpanSums.of(others, batch, fold, fold.is_sure, (slow.events, slow.bits), origins))
        for held_out, kind, odd in (of_times, OwnTimeDetector, slow), (of_calls, CallsDetector, wrong):
            bits = largest_bits(odd, len(batch), TUNING.ordinary_bits)
            held_out.append(HeldOut.of_statistic(kind.statistics[0], bits))
    total = reduce(add, sums)
    by_time = OwnTimeDetector(usual, total, HeldOut.joined(of_times))
    return [usual, total, by_time, CallsDetector(usual, HeldOut.joined(of_calls))]


def _sums_of_ordinary(usual: UsualSpans, traces: Batch, judged: Judged) -> SpanSums:
    """For an audit, what is usual is the log itself without its slow spans."""
    is_ordinary, none = judged.is_sure.copy(), np.zeros(0, np.int64)
    is_ordinary[past_limits(usual, traces, judged).events] = False
    return SpanSums.of(usual, traces, judged, is_ordinary, (none, none), Origins.of(usual, traces, judged))


def _is_counted(judged: Judged) -> Array:
    return np.asarray(judged.is_sure & (judged.trees.sites != NONE))
