"""Slips in the order of events: a rare step that a small edit, or noise, explains better than the model.

The model has learned the slips too, but as the rare steps that they are. So a trace x is weighed by the odds
P(y) K(x | y) / P(x) that it is a slip of a commoner trace y, where K is the chance of that slip.
"""

import math
from dataclasses import dataclass

import numpy as np

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.detectors.checks import NO_EVIDENCE, Dirt, rare_below
from pdfa_spark.detectors.detector import Blame, Evidence, Traces
from pdfa_spark.detectors.order.detector import blame_with_repairs, unexcused_steps
from pdfa_spark.detectors.order.repair.edits import NONE
from pdfa_spark.detectors.order.repair.search import best_edits
from pdfa_spark.detectors.order.tuning import TUNING
from pdfa_spark.detectors.surprise import least_likely
from pdfa_spark.learning.sample import Sample
from pdfa_spark.model.automaton import Automaton, once_per_automaton
from pdfa_spark.model.record import Model
from pdfa_spark.model.walk import Walk


def measure_dirt(automaton: Automaton, sample: Sample, max_events: int) -> Dirt:
    """Estimate the share of cases and of steps with an evident slip, from about `max_events` of a sample."""
    drawn = Sample.draw(sample.segments, max_events, 0, sample.threshold).copies()
    batch = drawn.batch
    slips = batch.weights @ (Slips(Dirt()).examine(Traces.of(automaton, batch, ~drawn.ended)).bits > 0)
    return Dirt(slips / max(1, batch.weights.sum()), slips / max(1, batch.weights @ (batch.lengths + 1)))


@dataclass(frozen=True)
class Slips:
    name = "order"
    needs_history = True

    dirt: Dirt

    @classmethod
    def of(cls, model: Model, dirt: Dirt, longest: float) -> "Slips":
        return cls(dirt)

    def examine(self, traces: Traces) -> Evidence:
        """For each trace, the bits by which it has both a rare step and the odds of a slip."""
        automaton = traces.automaton
        rarity, noise = np.empty((2, len(traces.batch)))
        rare_log_probs = np.log(rare_below(_visits(automaton), self.dirt))
        steps = unexcused_steps(traces)
        _weigh(steps, traces.running, rare_log_probs, math.log(automaton.alphabet.size), rarity, noise)
        rarity /= math.log(2)

        log_odds = noise + math.log(TUNING.noise_odds)
        if len(rows := np.flatnonzero(rarity > -TUNING.searched_bits)):
            log_odds[rows] = np.maximum(log_odds[rows], self._edit_log_odds(traces.take(rows)))
        places = traces.batch.lengths + 1  # at which a slip could have come
        log_odds = np.maximum(log_odds - np.log(places * self.dirt.least_odds), NO_EVIDENCE)
        return Evidence(np.minimum(rarity, log_odds / math.log(2)))

    def blame(self, traces: Traces) -> Blame:
        return blame_with_repairs(traces, self.dirt.odd_nats)

    def _edit_log_odds(self, traces: Traces) -> Array:
        places = least_likely(unexcused_steps(traces), traces.running).places
        edits = best_edits(traces.automaton, traces.batch, places, traces.running, self.dirt.odd_nats)
        # An edit is tried from the start state, where a case that began earlier was not.
        return np.where((edits.kinds == NONE) | traces.began_earlier, -np.inf, edits.log_odds)


@once_per_automaton
def _visits(automaton: Automaton) -> Array:
    return np.bincount(automaton.sources, automaton.counts, automaton.size)


@kernel
def _weigh(
    steps: Walk, running: Array, rare_log_probs: Array, random_nats: float, rarity: Array, noise: Array
) -> None:
    """For each trace, in nats: how far its rarest step lies under what is rare in its state, and how much
    better random events explain some stretch of it than the model does."""
    for trace in range(len(running)):
        rarest, noisiest, stretch = NO_EVIDENCE, NO_EVIDENCE, 0.0
        for at in range(steps.offsets[trace], steps.offsets[trace + 1] - running[trace]):
            rarest = max(rarest, rare_log_probs[steps.states[at]] - steps.log_probs[at])
            stretch = max(stretch, 0.0) - steps.log_probs[at] - random_nats
            noisiest = max(noisiest, stretch)
        rarity[trace], noise[trace] = rarest, noisiest
