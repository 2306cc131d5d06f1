"""The G-test of how often each symbol comes next in each situation, such as a state.

A cell is one pair of a situation and a symbol. Events of one trace are not independent: one visitor may click
the same page 500 times. So a cell's G-test is divided by its design effect, which is how much more whole
traces scatter than independent events would (Rao and Scott's correction for clustered samples).
"""

from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, helper, kernel
from pdfa_spark.core.hashing import arc_keys, numbered, split_keys
from pdfa_spark.questions.comparing.tuning import TUNING


@helper
def log_likelihood_ratio(hits: float, total: float, other_hits: float, other_total: float) -> float:
    """Compute G / 2 for two shares, against their pooled share."""
    if total <= 0 or other_total <= 0:
        return 0.0
    share = (hits + other_hits) / (total + other_total)
    return max(0.0, _divergence(hits, total, share) + _divergence(other_hits, other_total, share))


@helper
def _divergence(hits: float, total: float, share: float) -> float:
    """Compute the log-likelihood ratio of `hits` in `total` under their own share, against `share`."""
    misses = total - hits
    of_hits = hits * np.log(hits / (total * share)) if hits > 1e-9 else 0.0
    return of_hits + (misses * np.log(misses / (total * (1 - share))) if misses > 1e-9 else 0.0)


@kernel
def _fill_ratios(hits: Array, totals: Array, nats: Array) -> None:
    for cell in range(len(nats)):
        nats[cell] = log_likelihood_ratio(hits[0, cell], totals[0, cell], hits[1, cell], totals[1, cell])


def log_likelihood_ratios(hits: Array, totals: Array) -> Array:
    """Compute G / 2 for each column. Both arrays have a row for each of two samples."""
    nats = np.empty(hits.shape[1])
    _fill_ratios(np.array(hits, float, order="C"), np.array(totals, float, order="C"), nats)
    return nats


class ShareTests(NamedTuple):
    """One test for each cell."""

    situations: Array
    symbols: Array
    hits: Array  # a row for each sample: how often the symbol came next
    totals: Array  # likewise: how often the situation arose
    design_effects: Array
    evidence: Array  # in nats; noise alone reaches it with a chance of at most about 2·exp(-evidence)

    @property
    def shares(self) -> Array:
        return np.asarray(self.hits / self.totals.clip(1e-300))

    @property
    def is_tested(self) -> Array:
        return np.asarray(self.hits.sum(axis=0) >= TUNING.fewest_hits)

    def only(self, is_trusted: Array) -> "ShareTests":
        """Keep the evidence of the trusted cells, and set that of the others to 0."""
        return self._replace(evidence=np.where(is_trusted, self.evidence, 0))


class CellCounts(NamedTuple):
    """The counts of each cell that occurs, by cluster. A cluster is a trace, or a part of a long one."""

    hits: Any  # a sparse matrix with a row for each cluster, and a column for each cell
    totals: Any  # likewise, with a column for each situation
    situations: Array  # of each cell
    symbols: Array

    @staticmethod
    def of(situations: Array, symbols: Array, offsets: Array) -> "CellCounts":
        """Count steps by situation and symbol. Cluster i has the steps from `offsets[i]` to the next."""
        keys, cells = numbered(arc_keys(situations, symbols))
        return CellCounts(_by_cluster(cells, offsets), _by_cluster(situations, offsets), *split_keys(keys))

    def test(self, copies: Array) -> ShareTests:
        """Test each cell. `copies` has a row for each of two samples: how often it has each cluster."""
        (hits, totals), effects = self._summed(copies), self.design_effects(copies)
        evidence = log_likelihood_ratios(hits, totals) / effects
        return ShareTests(self.situations, self.symbols, hits, totals, effects, evidence)

    def design_effects(self, copies: Array) -> Array:
        """Estimate each cell's design effect in two ways, and take the larger, or 1 if that is more.

        One estimate is from all the samples in `copies`. The other is from the sample that has most of the
        rarer outcome, since a large sample would hide that a small one owes its surplus to a single trace.
        """
        hits, totals = self._summed(copies)
        share = hits.sum(axis=0) / totals.sum(axis=0)
        scatter = self._scatter(copies, share)
        if_independent = hits * (1 - share) ** 2 + (totals - hits) * share**2

        of_all = scatter.sum(axis=0) / if_independent.sum(axis=0).clip(1e-3)
        of_each = scatter / if_independent.clip(1e-3)
        with_surplus = (if_independent / totals.clip(1e-300)).argmax(axis=0)
        return np.maximum(of_all, of_each[with_surplus, np.arange(len(share))]).clip(1)

    def _summed(self, copies: Array) -> tuple[Array, Array]:
        """Sum the hits and the total of each cell in each sample."""
        return copies @ self.hits, (copies @ self.totals)[:, self.situations]

    def _scatter(self, copies: Array, share: Array) -> Array:
        """Compute Σ (hits - share · total)² over each sample's clusters.

        To stay sparse, it is multiplied out: Σ hits · (hits - 2 · share · total) + share² · Σ total².
        """
        entries = self.hits.tocoo()
        entry_totals = self.totals[entries.row, self.situations[entries.col]]
        hit_terms = self.hits.copy()
        hit_terms.data = entries.data * (entries.data - 2 * share[entries.col] * entry_totals)
        return np.asarray(copies @ hit_terms + share**2 * (copies @ self.totals.power(2))[:, self.situations])


def _by_cluster(values: Array, offsets: Array) -> Any:
    """Count how often each cluster (row) has each value (column), in a sparse matrix."""
    from scipy.sparse import csr_array

    counts = csr_array((np.ones(len(values)), values, offsets), copy=True)
    counts.sum_duplicates()
    return counts
