"""Smoothing one level of rows toward their back-off rows, with settings that the counts themselves choose.

p(a) = (c_a - d·t(c_a) + (α + d·Σt)·B(a)) / (Σc + α): a Pitman-Yor estimate with strength α and discount d, in
which a power t(c) of the count stands for the number of tables. The level's α and d are those that best
predict each event with that event left out. Where little discount is wanted, each row then gets an α of its
own, by marginal likelihood under a prior that the level's rows of about its size share.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.learning.dirichlet import log_rising
from pdfa_spark.learning.tuning import SmoothingTuning


class Level(NamedTuple):
    """The arcs of one level."""

    rows: Array  # the row of each arc, numbered from 0
    counts: Array
    base: Array  # B(a)
    base_left_out: Array  # the leave-one-out B(a): without one of the arc's events


@dataclass(frozen=True)
class Smoothed:
    probs: Array
    probs_left_out: Array
    backoff_weights: Array  # for each row
    gain: float  # nats by which the level beats its back-off rows
    prior_counts: Array  # (α + d·Σt)·B(a)
    discount: float

    def expected_tables(self, counts: Array) -> Array:
        """How many of each arc's events were drawn from the back-off row, and so count there too."""
        later = np.log1p((np.maximum(counts, 1) - 1) / (self.prior_counts + 1 - self.discount))
        return np.minimum(counts, 1 + self.prior_counts * later)


class _LeftOut(NamedTuple):
    """Each arc without one of its events. Its estimate is then (count + d·shift + α·base) / (total + α)."""

    counts: Array
    shifts: Array
    base: Array
    totals: Array  # of the arc's row


def smooth(level: Level, tuning: SmoothingTuning) -> Smoothed:
    """Estimate the probability of each arc of `level`, and each row's weight for its back-off row."""
    rows, counts = level.rows, level.counts
    tables = _tables(counts, tuning)
    row_totals, row_tables = np.bincount(rows, counts), np.bincount(rows, tables)

    fewer = np.maximum(counts - 1, 0)
    fewer_tables = _tables(fewer, tuning)
    shifts = (row_tables[rows] - tables + fewer_tables) * level.base_left_out - fewer_tables
    left_out = _LeftOut(fewer, shifts, level.base_left_out, row_totals[rows] - counts + fewer)

    strength, discount, gain = _best_settings(counts, left_out, tuning)
    if discount < tuning.small_discount or strength > tuning.large_strength:
        discount = 0.0
        strengths, gain = _own_strengths(level, row_totals, tuning)
    else:
        strengths = np.full(len(row_totals), strength)

    backoff_masses, row_masses = strengths + discount * row_tables, row_totals + strengths
    prior_counts = backoff_masses[rows] * level.base
    left_out_masses = fewer + discount * shifts + strengths[rows] * left_out.base
    return Smoothed(
        probs=(counts - discount * tables + prior_counts) / row_masses[rows],
        probs_left_out=left_out_masses / (left_out.totals + strengths[rows]),
        backoff_weights=backoff_masses / row_masses,
        gain=gain,
        prior_counts=prior_counts,
        discount=discount,
    )


def _tables(counts: Array, tuning: SmoothingTuning) -> Array:
    return np.minimum(counts, counts**tuning.table_exponent)  # a decayed count can be below 1


def _best_settings(counts: Array, left_out: _LeftOut, tuning: SmoothingTuning) -> tuple[float, float, float]:
    """Choose α and d by leave-one-out likelihood. Also returns their gain over the back-off rows."""
    # Every heavy arc is scored, and one light arc in each `stride` stands for them all.
    stride = 1 + len(counts) // tuning.fitted_arcs
    is_heavy = counts >= stride
    scored = np.flatnonzero(is_heavy | (counts > 0) & (np.arange(len(counts)) % stride == 0))
    weights = counts[scored] * np.where(is_heavy[scored], 1, stride)

    fewer, shifts, base, totals = (column[scored] for column in left_out)
    strengths = np.array(tuning.strengths)[:, None]
    numerators, denominators = fewer + strengths * base, (totals + strengths) * base
    gains = np.array(
        [np.sum(weights * np.log((numerators + d * shifts) / denominators), axis=1) for d in tuning.discounts]
    )
    discount, strength = np.unravel_index(np.argmax(gains), gains.shape)
    return tuning.strengths[strength], tuning.discounts[discount], float(gains[discount, strength])


def _own_strengths(level: Level, totals: Array, tuning: SmoothingTuning) -> tuple[Array, float]:
    """Average each row's α by Dirichlet-multinomial evidence. Also returns the gain over α = ∞."""
    choices = np.array(tuning.strengths, np.float64)
    evidence = np.zeros((len(totals), len(choices)))
    _add_evidence(level.rows, level.counts, level.base_left_out, totals, choices, evidence)
    peaks = evidence.max(axis=1)
    likelihoods = np.exp(evidence - peaks[:, None])

    joint = likelihoods * _priors(likelihoods, totals, tuning)
    marginals = joint.sum(axis=1)
    # The estimate is linear in 1 / (Σc + α), so that is what the posterior averages.
    mean_inverse = (joint / (totals[:, None] + choices)).sum(axis=1) / marginals
    gain = float(np.sum(peaks + np.log(marginals) - evidence[:, -1]))
    return np.maximum(1 / mean_inverse - totals, choices[0]), gain


def _priors(likelihoods: Array, totals: Array, tuning: SmoothingTuning) -> Array:
    """Fit each row's prior over the choices of α, by maximum likelihood among the rows of about its size.

    Rare and common contexts do not stray equally far from their back-off rows, so each size has its own.
    """
    sizes = (np.log1p(totals) / np.log(tuning.size_ratio)).astype(np.int64)
    # Every heavy row is used, and one light row in each `stride`. A single event says nothing about α.
    stride = 1 + len(totals) // tuning.fitted_rows
    used = (totals > 1) & ((totals > stride) | (np.arange(len(totals)) % stride == 0))
    priors = np.ones((sizes.max() + 1, likelihoods.shape[1]))
    shares, pooled = np.empty_like(priors), np.empty(priors.shape[1])
    settings = tuning.em_rounds, tuning.em_floor, tuning.pooled_rows
    _fit_priors(likelihoods[used], sizes[used], priors, shares, pooled, *settings)
    return (priors / priors.sum(axis=1, keepdims=True))[sizes]


@kernel
def _fit_priors(
    likelihoods: Array,
    sizes: Array,
    priors: Array,
    shares: Array,
    pooled: Array,
    rounds: int,
    floor: float,
    pooled_rows: float,
) -> None:
    """EM for the prior of each size, smoothed toward that of all sizes. `shares` and `pooled` are scratch."""
    choices = range(len(pooled))
    for _ in range(rounds):
        shares[:] = 0.0
        pooled[:] = floor
        for row in range(len(sizes)):
            size, marginal = sizes[row], 0.0
            for choice in choices:
                marginal += likelihoods[row, choice] * priors[size, choice]
            for choice in choices:
                posterior = likelihoods[row, choice] * priors[size, choice] / marginal
                shares[size, choice] += posterior
                pooled[choice] += posterior
        weight = pooled_rows / (len(sizes) + floor * len(pooled))
        for size in range(len(priors)):
            for choice in choices:
                priors[size, choice] = shares[size, choice] + weight * pooled[choice]


@kernel
def _add_evidence(
    rows: Array, counts: Array, base: Array, totals: Array, strengths: Array, evidence: Array
) -> None:
    """Add each row's log-likelihood under each strength. That of a single event is the same under all."""
    for arc in range(len(rows)):
        if counts[arc] > 0 and totals[rows[arc]] > 1:
            for choice in range(len(strengths)):
                evidence[rows[arc], choice] += log_rising(strengths[choice] * base[arc], counts[arc])
    for row in range(len(totals)):
        if totals[row] > 1:
            for choice in range(len(strengths)):
                evidence[row, choice] -= log_rising(strengths[choice], totals[row])
