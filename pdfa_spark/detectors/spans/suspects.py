"""Rank the services by how much of a run's losses one fault in each would explain.

A *candidate* is a service with the places that one fault of it would touch, such as all the links into it. If
n spans there lost L in all, beyond the usual, a common loss of L / n explains L² / n of their squared losses.
The best candidate is named, its places are taken out, and the rest compete again.

Losses are in requests, so faults of all kinds share one ranking: a request that fails counts as one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, split_keys
from pdfa_spark.detectors.spans.sites import NONE, Sites
from pdfa_spark.detectors.spans.sums import CLOSED, LOSS, REQUEST, SEVERITIES, SLOW, SPANS, Origin, SpanSums
from pdfa_spark.detectors.spans.tuning import TUNING
from pdfa_spark.detectors.tuning import TUNING as DETECTORS_TUNING


class Suspect(NamedTuple):
    service: int
    score: float
    is_clear: bool  # whether it would be named in a run that is otherwise normal
    is_severe: bool  # whether it makes such a run abnormal
    places: Array  # sites, or for calls and errors the indices of origins


class _Members(NamedTuple):
    """An entry for each place of each candidate."""

    places: Array
    owners: Array

    @staticmethod
    def of(owners: Array) -> "_Members":
        """From the one owner of each place, or `NONE`."""
        return _Members(np.flatnonzero(owners != NONE), owners[owners != NONE])


class _Candidates(NamedTuple):
    """Where candidates explain as much, the first wins."""

    services: Array  # for each
    places: Array  # as in `_Members`
    owners: Array

    @staticmethod
    def of(sites: Sites, of_sites: _Members, *kinds: list[_Members]) -> "_Candidates":
        """Make a candidate for each site, and then one of each kind for each service."""
        size, keys = len(sites.service_names), [arc_keys(of_sites.owners, of_sites.places)]
        for number, kind in enumerate(kinds):
            keys += [arc_keys(len(sites) + number * size + each.owners, each.places) for each in kind]
        owners, places = split_keys(np.unique(np.concatenate(keys)))
        return _Candidates(np.append(sites.suspects, np.tile(np.arange(size), len(kinds))), places, owners)

    def totals(self, amounts: Array) -> Array:
        """Sum the `amounts` of the places, which have a row each, for each candidate."""
        totals = np.zeros((len(self.services), *amounts.shape[1:]))
        np.add.at(totals, self.owners, amounts[self.places])
        return totals


class _Counts(NamedTuple):
    """What the evidence against a candidate is counted from, in a run or in the held-out traces."""

    trials: Array  # for each candidate
    hits: Array  # for each place, with a column for each level


def slow_suspects(sites: Sites, run: SpanSums, usual: SpanSums) -> list[Suspect]:
    """Rank the services whose own work or links took longer than usual."""
    own, into = _Members.of(np.where(sites.is_link, NONE, sites.services)), _Members(*sites.calls)
    out = _Members(into.places, sites.services[into.places])
    each_site = _Members.of(np.arange(len(sites)))
    candidates = _Candidates.of(sites, each_site, [own], [into], [into, out], [own, into], [own, into, out])
    now, before = run.of_sites, sites.with_pools(usual.of_sites)
    of_run, of_usual = (_Counts(candidates.totals(sums[:, SPANS]), sums[:, SLOW:]) for sums in (now, before))
    overall = (usual.of_sites[:, SLOW:].sum(axis=0) + 1) / (usual.of_sites[:, SPANS].sum() + 2)
    return list(_ranked(candidates, beyond_usual(now, before, LOSS) / REQUEST, of_run, of_usual, overall))


def wrong_suspects(sites: Sites, run: SpanSums, usual: SpanSums, origins: list[Origin]) -> list[Suspect]:
    """Rank the services at which more traces than usual went wrong, at these `origins`.

    A span that stops short may have been given a bad answer, so the service that it called last is suspected
    too. That one wins if its callers stop after it more surely than they do otherwise.
    """
    at, after, _, severities = np.array(origins, np.int64).reshape(-1, len(Origin._fields)).T
    own = _Members.of(sites.suspects[at])
    candidates = _Candidates.of(sites, _Members.of(at), [own], [own, _Members.of(after)])
    now, before = (
        _Counts(
            np.concatenate([sites.with_pools(sums.of_sites[:, CLOSED]), sums.visits, sums.visits]),
            np.array([sums.origins[each] for each in origins], np.int64)[:, None],
        )
        for sums in (run, usual)
    )
    growth = run.of_sites[at, CLOSED] / np.maximum(usual.of_sites[at, CLOSED], 1)
    losses = (now.hits[:, 0] - before.hits[:, 0] * growth) * severities / SEVERITIES
    return list(_ranked(candidates, losses, now, before, None))


def beyond_usual(now: Array, before: Array, column: int) -> Array:
    """For each site, by how much a column of its sums passes what as many usual spans would give."""
    usual = before[:, column] / np.maximum(before[:, SPANS], 1)
    return np.where(before[:, SPANS] > 0, now[:, column] - now[:, SPANS] * usual, 0.0)


def _ranked(
    candidates: _Candidates,
    losses: Array,
    now: _Counts,
    before: _Counts,
    overall: Array | None,
) -> Iterator[Suspect]:
    """Name the best candidate that has evidence against it, take out its places, and repeat.

    `overall` is the usual share of hits over all places. It is a prior with the weight of one hit, so that
    a service that had few usual spans can be named too.
    """
    is_left, trials = np.ones(len(losses), bool), np.maximum(now.trials, 1)
    prior_hits, prior_trials = (0, 0) if overall is None else (1, 1 / overall)
    usual_trials = before.trials[:, None] + prior_trials
    for _ in range(3 * TUNING.most_suspects):  # a service may come up again, with other places
        hits, usual_hits = (candidates.totals(each.hits * is_left[:, None]) for each in (now, before))
        evidence = evidence_of_rise(hits, trials[:, None], usual_hits + prior_hits, usual_trials)
        common = candidates.totals(losses * is_left) / trials
        is_possible = (common > 0) & (evidence > TUNING.some_evidence)
        if not is_possible.any():
            return
        scores = np.where(is_possible, trials * common**2, -1.0)
        best = int(np.argmax(scores))
        places = candidates.places[candidates.owners == best]
        spans_to_a_hit = trials[best] / max(hits[best, 0], 1)
        root_mean_square = common[best] * np.sqrt(spans_to_a_hit)  # if the hits lost it all
        sure_loss = float(root_mean_square) if evidence[best] > DETECTORS_TUNING.clear_evidence else 0.0
        grades = sure_loss > TUNING.clear_loss, sure_loss > TUNING.severe_loss
        yield Suspect(int(candidates.services[best]), scores[best], *grades, places[is_left[places]])
        is_left[places] = False


def evidence_of_rise(hits: Array, trials: Array, usual_hits: Array, usual_trials: Array) -> Array:
    """The log-likelihood ratio that the share of hits has risen, in nats, at the most telling level."""

    def log_likelihood(some: Array, among: Array) -> Array:
        shares = np.clip(some / np.maximum(among, 1), 1e-12, 1 - 1e-12)
        return np.asarray(some * np.log(shares) + np.maximum(among - some, 0) * np.log1p(-shares))

    apart = log_likelihood(hits, trials) + log_likelihood(usual_hits, usual_trials)
    nats = apart - log_likelihood(hits + usual_hits, trials + usual_trials)
    return np.asarray(np.where(hits * usual_trials > usual_hits * trials, nats, 0.0).max(axis=1))
