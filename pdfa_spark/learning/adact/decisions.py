"""The driver's decisions: merge a candidate with a safe state, promote it, or send it to a ground state."""

import math
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import helper, int64, kernel
from pdfa_spark.learning.adact.evidence import Prior, Profile, fill_profile, is_distinct
from pdfa_spark.learning.adact.forest import NONE, TRIE, Forest, merge, promote, suffixes_below
from pdfa_spark.learning.adact.ranking import Ranking, add_entering_symbol, rank_states
from pdfa_spark.learning.graph import Graph
from pdfa_spark.learning.tuning import DecisionTuning, Tuning
from pdfa_spark.model.automaton import GROUND, SAFE


class Rules(NamedTuple):
    """The limits that the user sets."""

    outliers: float  # the number of traces that may be outliers
    max_states: float


class _Criteria(NamedTuple):
    """The thresholds for the decisions of one stage."""

    tuning: DecisionTuning
    outliers: float
    max_promotions: float
    least: float  # the fewest traces with which a candidate is merged or promoted
    last_stage: bool


def decide(
    forest: Forest, graph: Graph, prior: Prior, rules: Rules, tuning: Tuning, least: float, last: bool
) -> None:
    """Decide candidates, largest first, down to those of `least` traces.

    In the `last` stage the smaller ones go to ground states, so that no candidate is left.
    """
    profile = Profile.empty(graph.alphabet, tuning.evidence)
    ranking = Ranking.of(forest, graph, tuning.ranking)
    max_promotions = float(rules.max_states - graph.safe_states)
    criteria = _Criteria(tuning.decisions, rules.outliers, max_promotions, float(least), last)
    while _decide_round(forest, prior, profile, ranking, criteria):
        pass


@kernel
def _decide_round(
    forest: Forest, prior: Prior, profile: Profile, ranking: Ranking, criteria: _Criteria
) -> bool:
    """Decide the largest candidates. Returns False when there is nothing more to do."""
    count, largest = _drop_decided(forest)
    if count == 0:
        return False
    if largest < criteria.least:
        if criteria.last_stage:
            _ground_small_candidates(forest, count, criteria.least)
        return criteria.last_stage
    large_enough = max(criteria.least, largest / criteria.tuning.round_span)
    for number in range(count):
        candidate = int64(forest.candidates[number])
        if suffixes_below(forest, candidate) >= large_enough:
            _decide_candidate(forest, prior, profile, ranking, criteria, candidate)
    return True


@helper
def _drop_decided(forest: Forest) -> tuple[int, float]:
    """Keep only undecided edges in the list of candidates. Returns their number, and the largest's size."""
    count, largest = 0, 0.0
    for number in range(forest.used[0].candidates):
        candidate = int64(forest.candidates[number])
        child = forest.edges[candidate].child
        if child == NONE or forest.nodes[child].kind == TRIE:
            forest.candidates[count] = candidate
            count += 1
            largest = max(largest, suffixes_below(forest, candidate))
    forest.used[0].candidates = count
    return count, largest


@helper
def _ground_small_candidates(forest: Forest, count: int, least: float) -> None:
    """Send the candidates of fewer than `least` traces to ground states.

    Those of safe states go first, in a round of their own: their traces may make those of ground states
    large enough to decide.
    """
    kind = int64(GROUND)
    for number in range(count):
        if forest.nodes[forest.edges[forest.candidates[number]].node].kind == SAFE:
            kind = int64(SAFE)
    for number in range(count):
        candidate = int64(forest.candidates[number])
        edge = forest.edges[candidate]
        if forest.nodes[edge.node].kind == kind and suffixes_below(forest, candidate) < least:
            ground_state = int64(edge.symbol)  # node s is the ground state of symbol s
            merge(forest, candidate, ground_state)


@helper
def _decide_candidate(
    forest: Forest, prior: Prior, profile: Profile, ranking: Ranking, criteria: _Criteria, candidate: int
) -> None:
    edge = forest.edges[candidate]
    size = fill_profile(forest, prior, profile, candidate)
    traces = profile.nodes[0].total
    is_small = traces < criteria.tuning.fewest_traces or traces <= criteria.outliers
    has_room = forest.used[0].promoted < criteria.max_promotions
    place = _best_match(forest, profile, size, ranking, criteria, is_small)
    if place != NONE:
        match = ranking.shortlist[place]
        if match.arrivals == 0 and forest.nodes[edge.node].kind == SAFE:
            add_entering_symbol(ranking, int64(match.state))
        merge(forest, candidate, int64(match.state))
    elif has_room and not is_small and not _is_scattered(prior, profile, criteria.tuning):
        promote(forest, int64(edge.child))
        add_entering_symbol(ranking, int64(edge.child))
    else:
        ground_state = int64(edge.symbol)
        merge(forest, candidate, ground_state)


@helper
def _best_match(
    forest: Forest, profile: Profile, size: int, ranking: Ranking, criteria: _Criteria, is_small: bool
) -> int:
    """Give the shortlist index of the best safe state that beats a new one and is not distinct, or NONE."""
    listed, new_score = rank_states(forest, profile, size, ranking)
    shortlist, score_to_beat = ranking.shortlist, new_score + _margin(profile, criteria.tuning)
    # Outliers can make a new state score best. Only the distinctness test allows for them.
    test_alone_decides = criteria.outliers > 0 and not is_small
    for _ in range(listed):
        best = 0
        for place in range(listed):
            if shortlist[place].score > shortlist[best].score:
                best = place
        if shortlist[best].score <= score_to_beat and not test_alone_decides:
            break
        if not is_distinct(forest, profile, size, int64(shortlist[best].state), criteria.outliers):
            return best
        shortlist[best].score = -np.inf
    return int64(NONE)


@helper
def _margin(profile: Profile, tuning: DecisionTuning) -> float:
    """The nats by which a merge must beat a new state. They fall to 0 as the next symbol becomes certain."""
    root, commonest = profile.nodes[0], 0.0
    for number in range(root.begin, root.end):
        commonest = max(commonest, profile.edges[number].count)
    traces_per_exception = root.total / (1 + root.total - commonest)
    return tuning.merge_margin * math.exp(-((traces_per_exception / tuning.forced_traces) ** 2))


@helper
def _is_scattered(prior: Prior, profile: Profile, tuning: DecisionTuning) -> bool:
    """Whether the candidate's next symbols repeat no more than by chance, so that it predicts nothing."""
    root = profile.nodes[0]
    next_symbols = root.end - root.begin
    if root.total > tuning.scattered_repeats * next_symbols + tuning.scattered_below:
        return False
    evidence = 0.0
    for number in range(root.begin, root.end):
        edge = profile.edges[number]
        expected = root.total * prior.unigram[edge.symbol]
        evidence += (edge.count - 1) * math.log(edge.count / expected)
    return evidence < tuning.scattered_below * (1 - tuning.small_alphabet / len(prior.unigram))
