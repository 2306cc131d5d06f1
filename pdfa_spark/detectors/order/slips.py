"""Slips in the order of events: a rare step that a small edit, or noise, explains better than the model.

The model has learned the slips too, but as the rare steps that they are. So a trace x is weighed by the odds
P(y) K(x | y) / P(x) that it is a slip of a commoner trace y, where K is the chance of that slip.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.detectors.detector import Blame, Traces
from pdfa_spark.detectors.order.detector import blame_with_repairs
from pdfa_spark.detectors.order.repair.edits import NONE
from pdfa_spark.detectors.order.repair.search import best_edits
from pdfa_spark.detectors.surprise import least_likely
from pdfa_spark.learning.sample import Sample
from pdfa_spark.model.automaton import Automaton, once_per_automaton
from pdfa_spark.model.walk import Walk

# A step that this share of the cases take, of those that get there, is part of the process. A step is rare if
# its share is lower than half of that, or lower by some standard errors: fewer where slips are evident.
USUAL_SHARE = 0.02
ERRORS_IF_CLEAN, ERRORS_IF_DIRTY = 3.5, 1.5
DIRTY = 0.01  # of the cases
ODDS_IF_CLEAN = 0.7  # under even, since the log's own model makes each slip look likelier than it is
# Where slips are common, so is each kind of them. So a step is also rare below this multiple of the share of
# all steps that are evident slips, and the odds that it takes fall to these, over the share of such cases.
SLIP_MULTIPLE, ODDS_TIMES_SHARE = 2.5, 0.03
NOISE_ODDS = 0.5  # of a stretch of random events, against a slip of one of the named kinds
SEARCHED_BITS = 1.0  # a trace is searched for an edit if it misses a rare step by no more than this
NO_EVIDENCE = -50.0  # stands for minus infinity, so that every deviation is a number


class Dirt(NamedTuple):
    """How many evident slips a log has: those that count as slips however clean the rest of it is."""

    of_cases: float = 0.0
    of_steps: float = 0.0

    @property
    def least_odds(self) -> float:
        """The odds above which a case is a slip."""
        return min(ODDS_IF_CLEAN, ODDS_TIMES_SHARE / max(self.of_cases, 1e-9))

    @property
    def standard_errors(self) -> float:
        """By how many of them a step's share must fall short of `USUAL_SHARE` to be rare."""
        return float(np.interp(self.of_cases, [0, DIRTY], [ERRORS_IF_CLEAN, ERRORS_IF_DIRTY]))

    @property
    def rare_share(self) -> float:
        """A step that is taken less often than this may be a slip, whatever `USUAL_SHARE` says."""
        return SLIP_MULTIPLE * self.of_steps


def rare_below(visits: Array, dirt: Dirt) -> Array:
    """The share under which a choice is rare, among so many choices that were made in its place."""
    surely_below = USUAL_SHARE - dirt.standard_errors * np.sqrt(USUAL_SHARE / np.maximum(visits, 1))
    return np.asarray(np.maximum(surely_below, max(USUAL_SHARE / 2, dirt.rare_share)))


def measure_dirt(automaton: Automaton, sample: Sample, events: int) -> Dirt:
    """The dirt of a log, from about so many events of its sample."""
    drawn = Sample.draw(sample.segments, events, 0, sample.threshold).copies()
    batch = drawn.batch
    slips = batch.weights @ (Slips(Dirt()).measure(Traces.of(automaton, batch, ~drawn.ended)) > 0)
    return Dirt(slips / max(1, batch.weights.sum()), slips / max(1, batch.weights @ (batch.lengths + 1)))


@dataclass(frozen=True)
class Slips:
    name = "order"

    dirt: Dirt

    def measure(self, traces: Traces) -> Array:
        """For each trace, the bits by which it has both a rare step and the odds of a slip."""
        automaton = traces.automaton
        rarity, noise = np.empty((2, len(traces.batch)))
        rare_log_probs = np.log(rare_below(_visits(automaton), self.dirt))
        _weigh(traces.steps, traces.running, rare_log_probs, math.log(automaton.alphabet.size), rarity, noise)
        rarity /= math.log(2)

        log_odds = noise + math.log(NOISE_ODDS)
        if len(rows := np.flatnonzero(rarity > -SEARCHED_BITS)):
            log_odds[rows] = np.maximum(log_odds[rows], self._edit_log_odds(traces.take(rows)))
        places = traces.batch.lengths + 1  # at which a slip could have come
        log_odds = np.maximum(log_odds - np.log(places * self.dirt.least_odds), NO_EVIDENCE)
        return np.asarray(np.minimum(rarity, log_odds / math.log(2)))

    def blame(self, traces: Traces) -> Blame:
        return blame_with_repairs(traces, self.odd_nats)

    @property
    def odd_nats(self) -> float:
        """The surprise that no step near a repair may have."""
        return -math.log(max(USUAL_SHARE, self.dirt.rare_share))

    def _edit_log_odds(self, traces: Traces) -> Array:
        places = least_likely(traces.steps, traces.running).places
        edits = best_edits(traces.automaton, traces.batch, places, traces.running, self.odd_nats)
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
