"""Smoothing a context less in the directions in which the other contexts of its state deviate.

A state of a source that is not deterministic is a mixture of a few hidden ones, and its contexts differ in
how much of each they hold. So their rows all deviate from it in the same few directions. A deviation along
those is probably real, and one across them is probably noise.

With z = (c / n - B) / √B, the model is z ~ Normal(0, Σ / α + I / n), whose posterior mean is
Σ (Σ + α / n)⁻¹ z. For Σ = I that is the plain estimate of `smoothing.py`.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, helper, kernel
from pdfa_spark.core.hashing import numbered, split_keys
from pdfa_spark.learning.graph import Counts, Graph
from pdfa_spark.learning.probabilities.smoothing import Level, Smoothed
from pdfa_spark.learning.tuning import DirectionTuning
from pdfa_spark.traces.batch import offsets_of

TIERS = 3  # a context's Σ comes from all contexts, from those of its ground state, and from its own state's


class _Deviations(NamedTuple):
    """The rows that take part, each with its counted arcs on the common symbols."""

    starts: Array  # the offsets of each row's arcs
    groups: Array  # for each row and tier
    weights: Array  # for each row: n / (n + α), the share of its deviation that is real
    columns: Array  # for each arc: its symbol's place in Σ
    standardised: Array  # for each arc: z over its standard deviation, √(1 / α + 1 / n)


class Directions(NamedTuple):
    """The deviations of contexts, summed by group. Each depth adds its own to those of the shorter ones."""

    columns: Array  # for each symbol: its place in Σ, or -1
    groups: Array  # for each node that is a context, and each tier
    products: Array  # for each group: the weighted sum of its rows' outer products
    weights: Array  # for each group: the sum of those weights
    tuning: DirectionTuning

    @staticmethod
    def empty(graph: Graph, is_context: Array, counts: Counts, tuning: DirectionTuning) -> "Directions":
        """Make empty sums for the contexts of `graph`, over the commonest symbols in `counts`."""
        symbol_counts = np.bincount(split_keys(counts.keys)[1], counts.values, graph.alphabet.size)
        common = np.argsort(-symbol_counts, kind="stable")[: tuning.symbols]
        columns = np.full(len(symbol_counts), -1)
        columns[common] = np.arange(len(common))

        homes = np.flatnonzero(is_context)
        while is_context[homes].any():
            homes = np.where(is_context[homes], graph.fallbacks[homes], homes)
        grounds, by_ground = numbered(graph.fallbacks[homes])
        states, by_state = numbered(homes)
        groups = np.zeros((len(is_context), TIERS), np.int32)
        groups[is_context, 1], groups[is_context, 2] = 1 + by_ground, 1 + len(grounds) + by_state
        count = 1 + len(grounds) + len(states)
        return Directions(
            columns, groups, np.zeros((count, len(common), len(common))), np.zeros(count), tuning
        )

    def refined(self, level: Level, fit: Smoothed, contexts: Array, symbols: Array) -> Smoothed:
        """Smooth each row of `fit` again, by its own Σ. `contexts` has the node of each row of `level`."""
        totals, weights = np.bincount(level.rows, level.counts), 1 - fit.backoff_weights
        takes_part = (totals > 1) & (weights > self.tuning.least_weight)
        arcs = np.flatnonzero(takes_part[level.rows] & (self.columns[symbols] >= 0) & (level.counts > 0))
        rows, base = level.rows[arcs], level.base[arcs]
        deviations = (level.counts[arcs] / totals[rows] - base) / np.sqrt(base)
        taken, sizes = np.unique(rows, return_counts=True)
        described = _Deviations(
            starts=offsets_of(sizes),
            groups=self.groups[contexts[taken]],
            weights=weights[taken],
            columns=self.columns[symbols[arcs]],
            standardised=deviations * np.sqrt(totals * fit.backoff_weights)[rows],
        )
        shrunk = deviations.copy()
        _shrink(self, described, shrunk, np.empty((self.tuning.symbols, self.tuning.symbols + 1)))

        probs = fit.probs.copy()
        probs[arcs] += np.sqrt(base) * (shrunk - weights[rows] * deviations)
        # The normal model fails near 0, and an arc must be as likely as backing off would make it.
        probs[arcs] = np.maximum(
            probs[arcs], np.maximum(fit.probs[arcs] / 2, fit.backoff_weights[rows] * base)
        )
        sums = 1 + np.bincount(level.rows, probs - fit.probs)
        return replace(fit, probs=probs / sums[level.rows], backoff_weights=fit.backoff_weights / sums)


@kernel
def _shrink(directions: Directions, rows: _Deviations, deviations: Array, matrix: Array) -> None:
    """Add the rows to their groups, and then replace each row's z with its posterior mean."""
    for row in range(len(rows.weights)):
        _add_row(directions, rows, row)
    for row in range(len(rows.weights)):
        _fill_covariance(directions, rows, row, matrix)
        noise = (1 / rows.weights[row] - 1) / directions.tuning.scale  # α / n
        _filter(matrix, noise, deviations[rows.starts[row] : rows.starts[row + 1]])


@helper
def _add_row(directions: Directions, rows: _Deviations, row: int) -> None:
    for group in rows.groups[row]:
        directions.weights[group] += rows.weights[row]
        for i in range(rows.starts[row], rows.starts[row + 1]):
            for j in range(rows.starts[row], rows.starts[row + 1]):
                product = rows.weights[row] * rows.standardised[i] * rows.standardised[j]
                directions.products[group, rows.columns[i], rows.columns[j]] += product


@helper
def _fill_covariance(directions: Directions, rows: _Deviations, row: int, matrix: Array) -> None:
    """Estimate a row's Σ from the other rows. A tier is shrunk toward the wider one, the widest toward I."""
    first, weight, prior = rows.starts[row], rows.weights[row], directions.tuning.prior_rows
    for i in range(first, rows.starts[row + 1]):
        for j in range(first, rows.starts[row + 1]):
            own = weight * rows.standardised[i] * rows.standardised[j]
            value = 1.0 if i == j else 0.0
            for group in rows.groups[row]:
                others = directions.products[group, rows.columns[i], rows.columns[j]] - own
                value = (others + prior * value) / (directions.weights[group] - weight + prior)
            matrix[i - first, j - first] = value


@helper
def _filter(matrix: Array, noise: float, values: Array) -> None:
    """Replace z with Σ (Σ + noise·I)⁻¹ z = z - noise·(Σ + noise·I)⁻¹ z, by Gaussian elimination."""
    size = len(values)
    for i in range(size):
        matrix[i, i] += noise
        matrix[i, size] = values[i]
    for i in range(size):
        for below in range(i + 1, size):
            factor = matrix[below, i] / matrix[i, i]
            for j in range(i + 1, size + 1):
                matrix[below, j] -= factor * matrix[i, j]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            matrix[i, size] -= matrix[i, j] * matrix[j, size]
        matrix[i, size] /= matrix[i, i]
        values[i] -= noise * matrix[i, size]
