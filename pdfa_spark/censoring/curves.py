"""Why an event may have no neighbour in the input: its case has none, or the neighbour lies past an edge."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pdfa_spark.censoring.tuning import TUNING
from pdfa_spark.core.compiled import Array
from pdfa_spark.traces.wait_distributions import Distributions


class Chances(NamedTuple):
    """The chances that events have no neighbour, or one hidden past the edge, in one direction in time."""

    none: Array  # that the case ends with the event, or begins with it
    hidden: Array  # that it has a neighbour, but past the edge

    def take(self, which: Array) -> "Chances":
        return Chances(self.none[which], self.hidden[which])

    @property
    def cut(self) -> Array:
        """The chance that the case goes on past the edge, given that the input shows no neighbour."""
        return np.asarray(self.hidden / np.maximum(self.none + self.hidden, 1e-300))

    @property
    def unfinished(self) -> Array:
        """As `cut`, but where cases hardly ever end, a silent one has stalled and is unfinished for good."""
        return np.where(self.none > TUNING.usual_end, self.cut, 1.0)


@dataclass(frozen=True, eq=False)
class Curves:
    """Survival curves of the wait for a neighbour, in one direction: one for each event, or each state."""

    # One entry for each kind.
    counts: Array  # how often it occurs
    at_edge: Array  # in proportion to how often it occurs near an edge
    none_if_whole: Array  # the chance that it has no neighbour there, if no edge cuts any case
    none: Array  # the chance that it has no neighbour at all
    rows: Array  # of its waits in `tails`

    tails: Distributions
    longest_wait: float = np.inf  # seconds

    @staticmethod
    def known(counts: Array, none: Array, rows: Array, tails: Distributions, longest_wait: float) -> "Curves":
        """The curves of a model's process, as opposed to those estimated from the input itself."""
        return Curves(counts, counts, none, none, rows, tails, longest_wait)

    def chances(self, kinds: Array, seconds: Array) -> Chances:
        """The chances for events of these `kinds`, which lie `seconds` from the edge."""
        survival = self.tails.survival(self.rows[kinds], seconds) * (seconds < self.longest_wait)
        return Chances(self.none[kinds], (1 - self.none[kinds]) * survival)

    def fault_share(self, kinds: Array, seconds: Array) -> float:
        """The share of these outermost events that would be odd even at a cut."""
        is_odd = np.add(*self.chances(kinds, seconds)) < TUNING.fault_share
        return max(TUNING.fault_share, float(is_odd.sum() / max(1, len(kinds))))

    def log_ratios(self, kinds: Array, seconds: Array, faulty: float) -> Array:
        """For the outermost event of each case, the log-likelihood ratio of a cut against whole cases.

        Whole cases begin and end with the same kinds of event at any time. Near a cut, other kinds take their
        place, each as often as its waits reach past the edge. Under both, a share of the cases are `faulty`,
        and begin or end with any event. There is a row for each of `TUNING.cut_shares`.
        """
        none, hidden = self.chances(kinds, seconds)
        usual_none, usual_hidden = self.pooled(self.at_edge).chances(np.zeros_like(kinds), seconds)

        def likelihoods(chances: Array, on_average: Array) -> Array:
            return np.asarray((1 - faulty) * chances / np.maximum(on_average, 1e-300) + faulty)

        shares = np.array(TUNING.cut_shares)[:, None]
        if_cut = likelihoods(none + shares * hidden, usual_none + shares * usual_hidden)
        return np.asarray(
            np.log(
                if_cut / likelihoods(self.none_if_whole[kinds], _shares(self.at_edge) @ self.none_if_whole)
            )
        )

    def pooled(self, weights: Array) -> "Curves":
        """The one curve of a kind that is drawn at random, with these weights."""
        by_row = _shares(np.bincount(self.rows, weights * (1 - self.none)))
        used, one = np.flatnonzero(by_row), np.ones(1)
        tails = Distributions((by_row[used] @ self.tails.probabilities[used])[None])
        none = one * (_shares(weights) @ self.none)
        return Curves(one, one, one, none, np.zeros(1, np.int64), tails, self.longest_wait)

    def long_wait_share(self, weights: Array, seconds: float) -> float:
        """The share of waits over `seconds`, with `weights` events of each kind, shrunk toward 0."""
        kinds = np.flatnonzero(weights)
        none, hidden = self.chances(kinds, np.full(len(kinds), seconds))
        return float(weights[kinds] @ hidden / (weights[kinds] @ (1 - none) + TUNING.prior_short_waits))


def _shares(weights: Array) -> Array:
    return np.asarray(weights / max(weights.sum(), 1e-300))
