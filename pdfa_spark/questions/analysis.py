"""What a model says about its process: first what its cases did, then what its automaton adds."""

from dataclasses import replace
from typing import Any

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.results import Result
from pdfa_spark.detectors.waits.cases import EarlierCases, KeptCases
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.detectors.waits.steps import ALL_WAITS, ANY, WaitSteps
from pdfa_spark.detectors.waits.time_left import SHARES
from pdfa_spark.detectors.waits.time_left_fitting import cases_that_count, durations
from pdfa_spark.learning.updates.kept_traces import KeptTraces
from pdfa_spark.model.analysis import analyze_automaton
from pdfa_spark.model.record import Model
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.distinct import trace_hashes
from pdfa_spark.traces.wait_bins import MIDDLES

Row = dict[str, Any]


def analyze(model: Model, *, top: int = 10, states: int | None = None) -> Result:
    """The `top` rows of each list, and the most visited `states`. `docs/analysis.md` lists the keys."""
    of_automaton = analyze_automaton(model.automaton, top=top, states=states)
    traces, cases = _kept_traces(model)
    return Result(
        cases=round(cases.sum()),
        **_cut_cases(model),
        journeys=_journeys(traces, cases.sum(), top),
        endings=_endings(traces, cases, top),
        duration=_duration(model),
        costliest_steps=_costliest_steps(model, traces, cases, top),
        **of_automaton,
    )


def _cases_of(kept: KeptTraces) -> Array:
    """How many cases each trace stands for. In a sample, a rare one also stands for those left out."""
    return np.maximum(kept.sampled.batch.weights, kept.threshold)


def _kept_traces(model: Model) -> tuple[Batch, Array]:
    """The distinct traces of the log, whole or cut, and how many of its cases each stands for."""
    kept, earlier = model.part(KeptTraces), model.part(EarlierCases)
    if kept is None:
        return Batch.from_lists([]), np.zeros(0)
    batches, cases = [kept.sampled.batch], [_cases_of(kept)]
    if earlier:
        batches.append(earlier.batch)
        cases.append(np.full(len(earlier.batch), earlier.stands_for))
    traces = replace(Batch.concat(batches), ended=None)
    _, firsts, places = np.unique(trace_hashes(traces), return_index=True, return_inverse=True)
    weights = np.bincount(places, traces.weights).astype(np.int64)
    return replace(traces.take(firsts), weights=weights), np.bincount(places, np.concatenate(cases))


def _cut_cases(model: Model) -> dict[str, int]:
    """How many of the counted cases began before their input, and how many others were open at its end."""
    kept, earlier = model.part(KeptTraces), model.part(EarlierCases)
    open_cases = _cases_of(kept)[~kept.sampled.batch.has_ended].sum() if kept else 0
    return {
        "began_earlier": round(len(earlier.batch) * earlier.stands_for) if earlier else 0,
        "open": round(open_cases),
    }


def _journeys(traces: Batch, all_cases: float, top: int) -> list[Row]:
    """The commonest traces; of equally common ones the shortest."""
    commonest = traces.take(np.lexsort((traces.lengths, -traces.weights))[:top])
    return [
        {"events": events, "cases": cases, "share": float(cases / all_cases)}
        for events, cases in zip(commonest.events().to_pylist(), commonest.weights.tolist(), strict=True)
    ]


def _endings(traces: Batch, cases: Array, top: int) -> list[Row]:
    """The commonest last events. That of an empty trace is None."""
    names = [*traces.names.to_pylist(), None]
    has_events = traces.lengths > 0
    last_codes = np.full(len(traces), len(names) - 1)
    last_codes[has_events] = traces.codes[traces.offsets[1:][has_events] - 1]
    counts = np.bincount(last_codes, cases, len(names))
    commonest = np.argsort(-counts, kind="stable")[: min(top, int(np.count_nonzero(counts)))]
    return [{"event": names[code], "share": float(counts[code] / cases.sum())} for code in commonest]


def _duration(model: Model) -> Row | None:
    """The seconds from a case's first event to its last. None if the model is untimed."""
    kept = model.part(KeptCases)
    if kept is None or not len(seconds := durations(cases_that_count(kept))):
        return None
    median, low, high = np.quantile(seconds, SHARES).tolist()
    return {"median": median, "low": low, "high": high, "mean": float(seconds.mean())}


def _costliest_steps(model: Model, traces: Batch, cases: Array, top: int) -> list[Row]:
    """The pairs of events between which cases spend the most time in all."""
    waits = model.part(Waits)
    if waits is None:
        return []
    _, pairs, _ = waits.steps.levels
    seconds, names = waits.histograms @ MIDDLES, model.automaton.alphabet.names
    pairs = pairs[seconds[pairs] > 0]
    counts = _count_pairs(traces, cases, model.automaton.alphabet, waits.steps)
    return [
        {
            "previous": names[waits.steps.previous[row]].as_py(),
            "event": names[waits.steps.symbols[row]].as_py(),
            "share": float(seconds[row] / seconds[ALL_WAITS]),
            "usual_wait": float(waits.medians[row]),
            "mean_wait": float(seconds[row] / waits.sizes[row]),
            "count": round(counts[row]),
        }
        for row in pairs[np.argsort(-seconds[pairs], kind="stable")][:top]
    ]


def _count_pairs(traces: Batch, cases: Array, alphabet: Alphabet, steps: WaitSteps) -> Array:
    """For each row of `steps` that is a pair of events, how often the traces take it."""
    symbols, owners = traces.symbols(alphabet), np.repeat(np.arange(len(traces)), traces.lengths)
    later = 1 + np.flatnonzero(owners[1:] == owners[:-1])
    return np.bincount(steps.find(ANY, symbols[later - 1], symbols[later]), cases[owners[later]], len(steps))
