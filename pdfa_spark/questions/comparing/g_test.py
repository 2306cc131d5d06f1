"""A two-sample test of how often each symbol comes next in each situation, such as a state.

A cell is one pair of a situation and a symbol. Events of one trace are not independent: one visitor may click
the same page 500 times. So a cell's G-test is divided by its design effect, which is how much more whole
traces scatter than independent events would (Rao and Scott's correction for clustered samples).
"""

from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, numbered, split_keys
from pdfa_spark.traces.alphabet import END

MOST_HIDDEN_FACTOR = 4  # a step is hidden at most so many times as often as the average one in its place


class Clusters(NamedTuple):
    """The independent units of the test: runs of steps, each a trace or a stretch of a long one."""

    offsets: Array  # the steps of cluster i are those from `offsets[i]` up to `offsets[i + 1]`
    copies: Array  # two rows, before and after: how many copies of each cluster that sample has


class ShareTests(NamedTuple):
    """One test for each cell."""

    situations: Array
    symbols: Array
    hits: Array  # two rows, before and after: how often the symbol came next
    totals: Array  # likewise: how often the situation arose
    design_effects: Array
    evidence: Array  # in nats; noise alone reaches so many with a chance of at most about 2·exp(-evidence)

    @property
    def shares(self) -> Array:
        return np.asarray(self.hits / self.totals.clip(1e-300))


def log_likelihood_ratio(hits: Array, totals: Array) -> Array:
    """G / 2, of two shares against their pooled one."""
    from scipy.special import rel_entr

    expected = totals * hits.sum(axis=0) / totals.sum(axis=0)
    nats = rel_entr(hits, expected) + rel_entr(totals - hits, np.maximum(totals - expected, 0))
    return np.maximum(nats.sum(axis=0), 0)


def compare_shares(situations: Array, symbols: Array, clusters: Clusters) -> ShareTests:
    """The test of each cell that occurs. `situations` and `symbols` have an entry for each step."""
    cell_keys, cells = numbered(arc_keys(situations, symbols))
    cell_situations, cell_symbols = split_keys(cell_keys)
    cluster_hits, cluster_totals = count_by_cluster(cells, clusters), count_by_cluster(situations, clusters)
    hits = clusters.copies @ cluster_hits
    totals = (clusters.copies @ cluster_totals)[:, cell_situations]
    share = hits.sum(axis=0) / totals.sum(axis=0)

    # Σ (hits - share · total)² over each sample's clusters, multiplied out so that it stays sparse:
    # Σ hits · (hits - 2 · share · total) + share² · Σ total².
    entries = cluster_hits.tocoo()
    entry_totals = cluster_totals[entries.row, cell_situations[entries.col]]
    hit_terms = cluster_hits.copy()
    hit_terms.data = entries.data * (entries.data - 2 * share[entries.col] * entry_totals)
    squared_totals = (clusters.copies @ cluster_totals.power(2))[:, cell_situations]
    scatter = clusters.copies @ hit_terms + share**2 * squared_totals
    scatter_of_steps = hits * (1 - share) ** 2 + (totals - hits) * share**2  # if each step were a cluster

    effects = _design_effects(scatter, scatter_of_steps, totals)
    evidence = log_likelihood_ratio(hits, totals) / effects
    return ShareTests(cell_situations, cell_symbols, hits, totals, effects, evidence)


def allowing_for_cuts(tests: ShareTests, hidden: Array, doubtful: Array) -> ShareTests:
    """The tests, with every doubt that the edges of an input raise counted against a change.

    Both arrays have a row for each sample and a column for each situation. So many more steps are `hidden`
    past the end. Slow steps are hidden most, so they may be any event, up to `MOST_HIDDEN_FACTOR` times its
    share of the other sample's. So many steps are `doubtful`: they may be there, or missing, by mistake.
    """
    hidden = hidden[:, tests.situations]
    doubtful = doubtful[:, tests.situations]
    is_end = tests.symbols == END
    ends = np.array([np.bincount(tests.situations, hits * is_end)[tests.situations] for hits in tests.hits])
    event_shares = np.where(is_end, 0, tests.hits / (tests.totals - ends).clip(1e-300))
    totals = tests.totals + hidden
    lacking = (tests.hits / totals.clip(1e-300))[::-1] * totals - tests.hits
    most_hidden = hidden * np.minimum(1, MOST_HIDDEN_FACTOR * event_shares[::-1])
    nats = log_likelihood_ratio(tests.hits + lacking.clip(-doubtful, doubtful + most_hidden), totals)
    return tests._replace(evidence=np.minimum(tests.evidence, nats / tests.design_effects))


def count_by_cluster(values: Array, clusters: Clusters) -> Any:
    """A sparse matrix of how often each cluster (row) has each value (column)."""
    from scipy.sparse import csr_array

    counts = csr_array((np.ones(len(values)), values, clusters.offsets), copy=True)
    counts.sum_duplicates()
    return counts


def _design_effects(scatter: Array, scatter_of_steps: Array, totals: Array) -> Array:
    """For each cell, the larger of two estimates, and at least 1.

    One is from both samples. The other is from the sample that has more of the rarer outcome, since a large
    sample would hide that a small one owes its surplus to a single trace.
    """
    of_both = scatter.sum(axis=0) / scatter_of_steps.sum(axis=0).clip(1e-3)
    with_surplus = (scatter_of_steps / totals.clip(1e-300)).argmax(axis=0)
    of_each = scatter / scatter_of_steps.clip(1e-3)
    return np.maximum(of_both, of_each[with_surplus, np.arange(len(of_both))]).clip(1)
