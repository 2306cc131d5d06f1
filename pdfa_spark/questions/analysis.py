"""What a model says about its process: first what its cases did, then what its automaton adds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.results import Result
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.detectors.waits.steps import ALL_WAITS, ANY, WaitSteps
from pdfa_spark.detectors.waits.time_left_fitting import cases_that_count, durations
from pdfa_spark.learning.updates.kept_traces import KeptTraces
from pdfa_spark.model.analysis import AutomatonFacts, analyze_automaton
from pdfa_spark.model.record import Model
from pdfa_spark.questions.milestones import (
    Duration,
    Reached,
    TimeBetween,
    reached_events,
    summed_up,
    time_between,
)
from pdfa_spark.questions.one_trace import one_trace
from pdfa_spark.report.training_log import KeptLog
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.distinct import trace_hashes
from pdfa_spark.traces.wait_bins import MIDDLES
from pdfa_spark.training.earlier_cases import EarlierCases


class Journey(Result):
    events: list[str]
    cases: int
    share: float  # of all cases


class Ending(Result):
    event: str | None  # the last one; None for an empty trace
    share: float  # of all cases


class CostlyStep(Result):
    previous: str
    event: str
    share: float  # of all the time that cases wait
    usual_wait: float  # the median, in seconds
    mean_wait: float
    count: int


class Analysis(AutomatonFacts):
    """What `model.analyze()` gives."""

    cases: int
    began_earlier: int  # how many of them began before their input
    open: int  # about how many others were open at its end
    estimated: bool  # whether the counts come from a sample
    journeys: list[Journey]  # the commonest training traces
    endings: list[Ending]
    reached: list[Reached]  # every event, commonest first
    duration: Duration | None  # from a case's first event to its last; None if the model is untimed
    costliest_steps: list[CostlyStep]
    between: TimeBetween | None  # None without `between=`


def analyze(
    model: Model, *, top: int = 10, states: int | None = None, between: Sequence[str | int] | None = None
) -> Analysis:
    """Describe a model. `Pdfa.analyze` describes the arguments."""
    of_automaton = analyze_automaton(model.automaton, top=top, states=states)
    log = KeptLog.of(model)
    traces, cases = _distinct_traces(log)
    return Analysis(
        cases=round(cases.sum()),
        began_earlier=round(log.cases[log.began_earlier].sum()),
        open=round(log.cases[~log.began_earlier & ~log.batch.has_ended].sum()),
        estimated=_is_sampled(model),
        journeys=_journeys(traces, cases.sum(), top),
        endings=_endings(traces, cases, top),
        reached=reached_events(log),
        duration=_duration(model),
        costliest_steps=_costliest_steps(model, traces, cases, top),
        between=None if between is None else time_between(model, log, *_two_events(between)),
        **of_automaton,
    )


def _two_events(given: Sequence[str | int]) -> list[str]:
    if (events := one_trace(given)) is None or len(events) != 2:
        raise InputError(f"between takes two events, not {given!r}.")
    return events


def _is_sampled(model: Model) -> bool:
    """Whether the traces that the model keeps stand for others too."""
    kept, earlier = model.part(KeptTraces), model.part(EarlierCases)
    return bool((kept and kept.threshold) or (earlier and earlier.stands_for > 1))


def _distinct_traces(log: KeptLog) -> tuple[Batch, Array]:
    """Merge equal traces, whole or cut. Returns them, and how many cases each stands for."""
    traces = replace(log.batch, ended=None)
    _, firsts, places = np.unique(trace_hashes(traces), return_index=True, return_inverse=True)
    weights = np.bincount(places, traces.weights).astype(np.int64)
    return replace(traces.take(firsts), weights=weights), np.bincount(places, log.cases)


def _journeys(traces: Batch, all_cases: float, top: int) -> list[Journey]:
    """List the `top` commonest traces. Among equals the shortest come first."""
    commonest = traces.take(np.lexsort((traces.lengths, -traces.weights))[:top])
    return [
        Journey(events=events, cases=cases, share=float(cases / all_cases))
        for events, cases in zip(commonest.events().to_pylist(), commonest.weights.tolist(), strict=True)
    ]


def _endings(traces: Batch, cases: Array, top: int) -> list[Ending]:
    """List the `top` commonest last events."""
    names = [*traces.names.to_pylist(), None]
    has_events = traces.lengths > 0
    last_codes = np.full(len(traces), len(names) - 1)
    last_codes[has_events] = traces.codes[traces.offsets[1:][has_events] - 1]
    counts = np.bincount(last_codes, cases, len(names))
    commonest = np.argsort(-counts, kind="stable")[: min(top, int(np.count_nonzero(counts)))]
    return [Ending(event=names[code], share=float(counts[code] / cases.sum())) for code in commonest]


def _duration(model: Model) -> Duration | None:
    """Summarise how long cases take. None if the model is untimed."""
    kept = model.part(KeptCases)
    return None if kept is None else summed_up(durations(cases_that_count(kept)))


def _costliest_steps(model: Model, traces: Batch, cases: Array, top: int) -> list[CostlyStep]:
    """List the `top` pairs of events between which cases spend the most time in all."""
    waits = model.part(Waits)
    if waits is None:
        return []
    _, pairs, _ = waits.steps.levels
    seconds, names = waits.histograms @ MIDDLES, model.automaton.alphabet.names
    pairs = pairs[seconds[pairs] > 0]
    counts = _count_pairs(traces, cases, model.automaton.alphabet, waits.steps)
    return [
        CostlyStep(
            previous=names[waits.steps.previous[row]].as_py(),
            event=names[waits.steps.symbols[row]].as_py(),
            share=float(seconds[row] / seconds[ALL_WAITS]),
            usual_wait=float(waits.medians[row]),
            mean_wait=float(seconds[row] / waits.sizes[row]),
            count=round(counts[row]),
        )
        for row in pairs[np.argsort(-seconds[pairs], kind="stable")][:top]
    ]


def _count_pairs(traces: Batch, cases: Array, alphabet: Alphabet, steps: WaitSteps) -> Array:
    """For each row of `steps` that is a pair of events, how often the traces take it."""
    symbols, owners = traces.symbols(alphabet), np.repeat(np.arange(len(traces)), traces.lengths)
    later = 1 + np.flatnonzero(owners[1:] == owners[:-1])
    return np.bincount(steps.find(ANY, symbols[later - 1], symbols[later]), cases[owners[later]], len(steps))
