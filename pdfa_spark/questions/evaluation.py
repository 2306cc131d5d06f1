"""How well a model predicts a log."""

from functools import partial
from typing import Any

import numpy as np

from pdfa_spark.censoring.edges import Edges
from pdfa_spark.core.compiled import Array, int64, kernel
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import phase
from pdfa_spark.core.results import Result
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.inputs.keywords import InputOptions, Unpack
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.likeliest import likeliest_symbols
from pdfa_spark.model.record import Model
from pdfa_spark.model.walk import Walk
from pdfa_spark.questions.offered import open_for_rules
from pdfa_spark.rules.corrections import Rules
from pdfa_spark.rules.features import Steps
from pdfa_spark.rules.next_events import next_events
from pdfa_spark.scoring.edges import edges_to_judge
from pdfa_spark.traces.alphabet import END, UNKNOWN
from pdfa_spark.traces.batch import Batch

TRACES, EVENTS, NEW_EVENTS, GUESSES, HITS, NATS, BEGAN_EARLIER, OPEN, HITS_GAINED, NATS_SAVED = range(10)
TOTALS = 10


class Evaluation(Result):
    """What `model.evaluate(data)` gives. The first five count each trace's end as an event."""

    bits_per_event: float  # the cross-entropy
    perplexity: float
    accuracy: float  # the share of events that were the model's first guess
    bits_per_event_with_attributes: float  # with all the model's rules, those on the date too
    accuracy_with_attributes: float
    traces: int
    events: int
    new_events: int  # of kinds that the model never saw
    began_earlier: int  # cases whose start the input cut off
    open: int  # cases whose end it cut off


@kernel
def _add_up(
    steps: Walk, likeliest: Array, weights: Array, began_earlier: Array, is_open: Array, totals: Array
) -> None:
    for trace in range(len(weights)):
        first, end, weight = steps.offsets[trace], steps.offsets[trace + 1] - 1, weights[trace]
        new, guesses, hits, nats = 0, 0, 0, 0.0
        for at in range(first, end + 1 - is_open[trace]):
            symbol = steps.symbols[at - trace] if at < end else int64(END)
            new += symbol == UNKNOWN
            if at > first or not began_earlier[trace]:  # a cut case's first event only finds its state
                guesses += 1
                hits += steps.states[at] != NOWHERE and likeliest[steps.states[at], 0] == symbol
                nats -= steps.log_probs[at]
        totals[TRACES] += weight
        totals[EVENTS] += weight * (end - first)
        totals[NEW_EVENTS] += weight * new
        totals[GUESSES] += weight * guesses
        totals[HITS] += weight * hits
        totals[NATS] += weight * nats
        totals[BEGAN_EARLIER] += weight * began_earlier[trace]
        totals[OPEN] += weight * is_open[trace]


def _add_gains(rules: Rules, traces: Traces, is_dated: bool, totals: Array) -> None:
    """Add what the rules gain on the automaton."""
    automaton, steps, symbols = traces.automaton, Steps(traces.batch, is_dated), traces.steps.step_symbols()
    weights = traces.batch.weights[steps.owners]
    weights[steps.lasts[traces.running]] = weights[steps.firsts[traces.began_earlier]] = 0
    for each in next_events(rules, automaton, steps, traces.steps.states, np.flatnonzero(weights)):
        came, own = symbols[each.rows], weights[each.rows]
        usual = likeliest_symbols(automaton)[each.states, 0]
        totals[HITS_GAINED] += own @ (each.likeliest()[0] == came) - own @ (usual == came)
        totals[NATS_SAVED] += np.sum(own * np.log(each.factors_of(came)))


def _totals(
    automaton: Automaton, rules: Rules | None, is_dated: bool, edges: Edges | None, batch: Batch
) -> Array:
    totals, traces = np.zeros(TOTALS), Traces.of(automaton, batch, edges=edges)
    if rules:
        _add_gains(rules, traces, is_dated, totals)
    _add_up(
        traces.steps,
        likeliest_symbols(automaton),
        batch.weights,
        traces.began_earlier,
        traces.running,
        totals,
    )
    return totals


def evaluate(model: Model, data: Any, **options: Unpack[InputOptions]) -> Evaluation:
    """Measure how well `model` predicts `data`. Starts and ends that the input cut off are not counted."""
    with open_for_rules(model, data, **options) as log, phase("Evaluating"):
        log, edges = edges_to_judge(log, model)
        totals = log.traces.map(
            partial(_totals, model.automaton, model.part(Rules), log.is_dated, edges)
        ).fold(np.add)
    if log.is_empty:
        totals = np.zeros(TOTALS)
        totals[GUESSES] = np.nan  # so that each average is NaN
    if totals is None or not totals[GUESSES]:
        raise InputError(
            "The input holds no steps to evaluate. See what is read with `pdfa-spark traces`, "
            "and give --complete if its cases are whole."
        )
    return Evaluation(
        bits_per_event=float(totals[NATS] / totals[GUESSES] / np.log(2)),
        perplexity=float(np.exp(totals[NATS] / totals[GUESSES])),
        accuracy=float(totals[HITS] / totals[GUESSES]),
        bits_per_event_with_attributes=float(
            (totals[NATS] - totals[NATS_SAVED]) / totals[GUESSES] / np.log(2)
        ),
        accuracy_with_attributes=float((totals[HITS] + totals[HITS_GAINED]) / totals[GUESSES]),
        traces=int(totals[TRACES]),
        events=int(totals[EVENTS]),
        new_events=int(totals[NEW_EVENTS]),
        began_earlier=int(totals[BEGAN_EARLIER]),
        open=int(totals[OPEN]),
    )
