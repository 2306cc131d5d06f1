"""How hard a PDFA is to learn (section 2.2), and the L1 distance between two."""

from itertools import combinations
from math import ceil, log
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.progress import warn
from pdfa_spark.model.alignment import aligned
from pdfa_spark.model.analysis import expected_lengths
from pdfa_spark.model.automaton import SAFE, Automaton
from pdfa_spark.model.chain import follow
from pdfa_spark.model.distances import nearest_neighbours, prefix_distance
from pdfa_spark.model.likelihood import log_probs
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.model.tuning import TUNING
from pdfa_spark.theory.parameters import share
from pdfa_spark.traces.alphabet import END

_TRACES_AT_ONCE = 20_000


class Approximation(NamedTuple):
    value: float
    error: float


def distinguishability(automaton: Automaton, tolerance: float = TUNING.distance_tolerance) -> float:
    """μ of Definition 1: the least L∞ distance between two safe states, or 1 if there is only one."""
    return min(_nearest(automaton, tolerance, whole=True).values(), default=1.0)


def prefix_distinguishability(automaton: Automaton, tolerance: float = TUNING.distance_tolerance) -> float:
    """μ' of Definition 2: the least, over pairs of safe states, of the larger of L∞ and prefix-L∞."""
    nearest, least = _nearest(automaton, tolerance, whole=False), 1.0
    for pair in combinations(sorted(nearest, key=nearest.__getitem__), 2):
        if nearest[pair[0]] >= least:
            break
        if nearest[pair[1]] < least:
            distances = (
                prefix_distance(automaton, automaton, pair, tolerance=tolerance, whole=whole).value
                for whole in (False, True)
            )
            least = min(least, max(distances))
    return least


def largest_expected_length(automaton: Automaton) -> float:
    """L of the paper: the largest expected length from a safe state."""
    return float(expected_lengths(automaton)[automaton.kinds == SAFE].max())


def smallest_stopping_probability(automaton: Automaton) -> float:
    """π of the thesis: the least stopping probability above 0 among the safe states."""
    safe = np.flatnonzero(automaton.kinds == SAFE)
    stops = follow(automaton, safe, np.full(len(safe), END))[0]
    return float(stops[stops > 0].min(initial=1.0))


def l1_distance(
    first: Automaton, second: Automaton, error: float = 0.01, delta: float = 1e-6, seed: int = 0
) -> Approximation:
    """Σ_x |P(x) − Q(x)|, within `error` with probability 1 − δ.

    It is the mean of 2·max(0, 1 − Q(x)/P(x)) under P. That lies in [0, 2], so Hoeffding's bound gives the
    number of strings to draw.
    """
    traces = ceil(2 * log(2 / share("delta", delta)) / share("error", error) ** 2)
    first, second = aligned(first, second, split=True)
    total = 0.0
    for done in range(0, traces, _TRACES_AT_ONCE):
        batch = sample_batch(first, min(_TRACES_AT_ONCE, traces - done), seed, first=done)
        total -= 2 * np.expm1(np.minimum(0, log_probs(second, batch) - log_probs(first, batch))).sum()
    return Approximation(float(total / traces), error)


def _nearest(automaton: Automaton, tolerance: float, *, whole: bool) -> dict[int, float]:
    neighbours = nearest_neighbours(automaton, tolerance=tolerance, whole=whole)
    if not all(neighbour.exact for neighbour in neighbours.values()):
        warn("The distinguishability is approximate: some states are too alike to search in full.")
    return {state: neighbour.distance for state, neighbour in neighbours.items()}
