"""Learning a graph through a hidden Markov model, for long traces in which no event rules a state out.

Every window of such a trace is a mixture of many states, so the stages find no structure. A model that keeps
a belief over its states does not need to know where it is. Fitted by gradient ascent, it turns deterministic
if the source is, and its likeliest arcs are then the source's. (EM stalls on the first plateau.)
"""

import math

import numpy as np

from pdfa_spark.core.compiled import Array, helper, kernel
from pdfa_spark.core.hashing import arc_keys, split_keys
from pdfa_spark.learning.adact.rewiring import Rewired, shortened
from pdfa_spark.learning.graph import Graph
from pdfa_spark.learning.probabilities.contexts import with_contexts
from pdfa_spark.learning.probabilities.estimation import STATE_LEVEL
from pdfa_spark.learning.probabilities.grounding import grounded
from pdfa_spark.learning.segments import Segments
from pdfa_spark.learning.tuning import HiddenTuning, Tuning
from pdfa_spark.model.automaton import NOWHERE
from pdfa_spark.traces.alphabet import END, UNKNOWN, Alphabet

REAL = np.float32  # twice as many fit into a vector instruction
LEAST_LOGIT = -20.0  # below the largest of its row, so that no arc becomes impossible
MOMENTUM, MEMORY, TINY = 0.9, 0.99, 1e-8  # Adam's β₁, β₂ and ε


def hidden_graph(stages: Rewired, sample: Segments, most_states: float, tuning: Tuning) -> Graph | None:
    """Fit a hidden model to `sample`, and return its likeliest arcs as a rival to the graph of `stages`.

    None if that graph needs no help, the sample is too small, or the model stays far from deterministic.
    """
    batch, alphabet, limits = sample.batch, stages.graph.alphabet, tuning.hidden
    parameters = min(limits.parameters, len(batch.codes) / limits.events_per_parameter)
    states = int(min(limits.most_states, most_states - 1, math.sqrt(parameters / alphabet.size)))
    if states < limits.fewest_states or not _holds_mixtures(stages, sample, tuning):
        return None
    stream = np.insert(batch.symbols(alphabet), batch.offsets[:-1], END)  # an end leads to the start
    flows = _fitted_flows(stream, alphabet.size, states, limits)
    return None if flows is None else _likeliest_arcs(flows, alphabet)


def _holds_mixtures(stages: Rewired, sample: Segments, tuning: Tuning) -> bool:
    """Whether the graph's states emit nearly every event, and ever longer contexts predict clearly better."""
    (graph, counts, _), limits = stages, tuning.hidden
    nodes, symbols = split_keys(counts.keys)
    emitted = np.average(np.bincount(nodes, symbols != END)[nodes], weights=counts.values)
    if emitted < limits.density * len(graph.alphabet.events):
        return False
    sample = shortened(sample, tuning.rewiring.events)
    # Each depth multiplies the arcs by the number of events, and the sample can show only so many.
    room = len(sample.batch.codes) / limits.events_per_parameter / len(counts.keys)
    depth = int(np.clip(math.log(room, 1 + len(graph.alphabet.events)), 1, limits.context_depth))
    contexts = tuning.contexts._replace(max_depth=depth, least_gain_per_event=limits.context_gain)
    _, levels = with_contexts(grounded(graph, counts), sample, tuning._replace(contexts=contexts))
    return bool(levels.max() == STATE_LEVEL + depth)


class _Distributions:
    """Distributions along one axis of an array, as logits that Adam moves."""

    def __init__(self, logits: Array, axis: int, rate: float) -> None:
        self.logits, self.axis, self.rate, self.steps = logits.astype(REAL), axis, rate, 0
        self.mean, self.mean_square = np.zeros_like(self.logits), np.zeros_like(self.logits)
        self.probs = self._softmax()

    def _softmax(self) -> Array:
        weights = np.exp(np.maximum(self.logits - self.logits.max(self.axis, keepdims=True), LEAST_LOGIT))
        return np.asarray(weights / weights.sum(self.axis, keepdims=True))

    def ascend(self, counts: Array) -> None:
        """Take one step that makes these expected counts likelier."""
        gradient = counts - counts.sum(self.axis, keepdims=True) * self.probs
        self.steps += 1
        self.mean += (1 - MOMENTUM) * (gradient - self.mean)
        self.mean_square += (1 - MEMORY) * (gradient * gradient - self.mean_square)
        rate = self.rate * math.sqrt(1 - MEMORY**self.steps) / (1 - MOMENTUM**self.steps)
        self.logits += rate * self.mean / (np.sqrt(self.mean_square) + TINY)
        self.probs = self._softmax()


def _fitted_flows(stream: Array, symbols: int, states: int, tuning: HiddenTuning) -> Array | None:
    """Fit the model until it is nearly deterministic, or else return None.

    Returns the expected uses of each arc, by symbol, state and target.
    """
    noise = np.random.default_rng(0).normal(size=(symbols, states, states))
    targets = _Distributions(noise, 2, tuning.target_rate)
    log_counts = np.log(np.bincount(stream, minlength=symbols) + 0.5)
    emissions = _Distributions(np.tile(log_counts[:, None, None], (1, states, 1)), 0, tuning.emission_rate)
    length = min(tuning.step_events, len(stream) // 2)
    beliefs = np.full((length + 1, states), 1 / states, REAL)
    flows, deterministic_flows = np.zeros_like(targets.probs), None
    for step in range(tuning.steps):
        start = step * length % (len(stream) - length)
        arcs = emissions.probs * targets.probs
        uses = _expected_uses(arcs, stream[start : start + length], beliefs, tuning.least_belief)
        # Keep arcs from settling and states from dying out before the structure has shown.
        visits = uses.sum(axis=(0, 1)) * (states / length)  # 1 for an average state
        targets.logits *= 1 - tuning.decay
        targets.logits -= tuning.revival * np.log(np.clip(2 * visits, 0.01, 1))
        targets.ascend(uses)
        emissions.ascend(uses.sum(axis=2, keepdims=True))

        flows += uses
        if (step + 1) % tuning.steps_per_check == 0:
            is_deterministic = flows.max(axis=2).sum() > tuning.deterministic_share * flows.sum()
            if is_deterministic and deterministic_flows is not None:
                return flows
            if is_deterministic:
                _split_states(targets, emissions, flows, tuning.splits)
            flows, deterministic_flows = np.zeros_like(flows), flows if is_deterministic else None
    return deterministic_flows


def _split_states(targets: _Distributions, emissions: _Distributions, flows: Array, count: int) -> None:
    """Split the `count` least deterministic states, by copying each over one of the least used."""
    strays = (flows.sum(axis=2) - flows.max(axis=2)).sum(axis=0)  # events that took no likeliest arc
    mixed, idle = np.argsort(-strays)[:count], np.argsort(flows.sum(axis=(0, 2)))[:count]
    emissions.logits[:, idle] = emissions.logits[:, mixed]
    targets.logits[:, idle] = targets.logits[:, mixed]
    targets.logits[:, :, idle] = targets.logits[:, :, mixed]


def _expected_uses(arcs: Array, stream: Array, beliefs: Array, least: float) -> Array:
    """Run forward-backward on `stream`, from the last of `beliefs`. Returns each arc's expected uses."""
    beliefs[0] = beliefs[-1]
    _forward(arcs, stream, beliefs, least)
    gradient, scratch = np.zeros_like(arcs), np.empty_like(beliefs[:2])
    _backward(np.ascontiguousarray(arcs.transpose(0, 2, 1)), stream, beliefs, least, scratch, gradient)
    return np.asarray(gradient * arcs)


def _likeliest_arcs(flows: Array, alphabet: Alphabet) -> Graph:
    """Make a graph with a safe state for each hidden one, in which each arc has its likeliest target.

    The start and each ground state stand for the mixture of the states that their symbol enters. Their arcs
    are guesses, but paths from different states soon run together.
    """
    symbols, states = flows.shape[:2]
    arcs = flows / (flows.sum(axis=(0, 2), keepdims=True) + TINY)
    from_ground = np.einsum("sq,aqr->asr", flows.sum(axis=1), arcs)  # node s is the ground state of symbol s
    targets = symbols + np.concatenate([from_ground, flows], axis=1).argmax(axis=2)
    targets[END] = NOWHERE
    on, nodes = np.indices(targets.shape)
    is_known = (on != UNKNOWN) & (nodes != UNKNOWN)
    return Graph.of(alphabet, symbols + states, arc_keys(nodes, on)[is_known], targets[is_known])


@kernel
def _forward(arcs: Array, stream: Array, beliefs: Array, least: float) -> None:
    """Fill in the belief over the states after each symbol, from the first of `beliefs`."""
    for at in range(len(stream)):
        before, after = beliefs[at], beliefs[at + 1]
        after[:] = 0
        for state in range(len(before)):
            if before[state] > least:
                _add_scaled(after, before[state], arcs[stream[at], state])
        total = REAL(0)
        for state in range(len(after)):
            total += after[state]
        for state in range(len(after)):
            after[state] /= total


@kernel
def _backward(
    reversed_arcs: Array, stream: Array, beliefs: Array, least: float, scratch: Array, gradient: Array
) -> None:
    """Add up the gradient of the stream's log-likelihood with respect to each arc's probability."""
    later, earlier = scratch[0], scratch[1]  # the scaled chance of the rest of the stream, from each state
    later[:] = 1
    for at in range(len(stream) - 1, -1, -1):
        before, after = beliefs[at], beliefs[at + 1]
        earlier[:] = 0
        for state in range(len(after)):
            if later[state] * after[state] > least / 10:  # its posterior, which the later symbols sharpen
                _add_scaled(earlier, later[state], reversed_arcs[stream[at], state])
        total = REAL(0)
        for state in range(len(before)):
            total += before[state] * earlier[state]
        for state in range(len(before)):
            if before[state] > least:
                _add_scaled(gradient[stream[at], state], before[state] / total, later)
        for state in range(len(before)):
            later[state] = earlier[state] / total


@helper
def _add_scaled(sums: Array, factor: float, values: Array) -> None:
    for at in range(len(sums)):
        sums[at] += factor * values[at]
