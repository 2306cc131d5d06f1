"""Ranking the safe states that a candidate might equal, against the chance that it is a new state.

The symbols in the docstrings are those of docs/method/learner.md.
"""

import math
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, helper, int64
from pdfa_spark.core.hashing import arc_keys, split_keys
from pdfa_spark.learning.adact.evidence import Profile, support
from pdfa_spark.learning.adact.forest import FLOAT, INTEGER, NONE, Forest, record
from pdfa_spark.learning.graph import Graph
from pdfa_spark.learning.tuning import RankingTuning
from pdfa_spark.model.automaton import SAFE, START

# All but `entering_symbols` concern the one node x that is being ranked, and are 0 between rankings.
STATE = record(
    fit=FLOAT,  # a quick stand-in for the gain on x's next symbols
    is_found=INTEGER,
    arrivals=INTEGER,  # e[s, r]: decided transitions that enter the state on x's symbol
    entering_symbols=INTEGER,  # the number of different symbols that enter the state
)
LISTED = record(score=FLOAT, log_prior=FLOAT, state=INTEGER, arrivals=INTEGER)


class Ranking(NamedTuple):
    """The arrays in which states are ranked, for one node of a profile at a time."""

    states: Array  # for each node of the forest
    found: Array  # the states that share a symbol with the node
    shortlist: Array  # the likeliest of them
    entering_symbols: Array  # one number: the sum over all states
    tuning: RankingTuning

    @staticmethod
    def of(forest: Forest, graph: Graph, tuning: RankingTuning) -> "Ranking":
        """Make the arrays for `forest`, which must have just been built from `graph`."""
        to_safe = graph.is_safe(graph.targets)
        ways_in = np.unique(arc_keys(graph.targets[to_safe], split_keys(graph.keys[to_safe])[1]))
        entered = np.append(split_keys(ways_in)[0], START)  # the start of a trace counts as a symbol
        states = np.zeros(len(forest.nodes), STATE)
        states["entering_symbols"][: graph.states] = np.bincount(entered, minlength=graph.states)
        return Ranking(
            states=states,
            found=np.empty(len(states), np.int32),
            shortlist=np.empty(max(tuning.root_shortlist, tuning.inner_shortlist), LISTED),
            entering_symbols=np.array([len(entered)], np.float64),
            tuning=tuning,
        )


@helper
def add_entering_symbol(ranking: Ranking, state: int) -> None:
    ranking.states[state].entering_symbols += 1
    ranking.entering_symbols[0] += 1


@helper
def _add_found(ranking: Ranking, found: int, state: int) -> int:
    """Put a state among the `found` ones, unless it is there. Returns their new number."""
    if not ranking.states[state].is_found:
        ranking.states[state].is_found = 1
        ranking.found[found] = state
        found += 1
    return found


@helper
def _find_states(forest: Forest, profile: Profile, ranking: Ranking, x: int) -> tuple[int, float]:
    """Find the safe states that are entered on x's symbol s, or that emit one of its next symbols.

    Returns their number, and e[s], the number of decided transitions on s.
    """
    reach = ranking.tuning.inner_reach if x else ranking.tuning.root_reach
    node, found, transitions = profile.nodes[x], 0, 0.0
    at = int64(forest.safe_edges[node.symbol].first)
    for _ in range(reach):
        if at == NONE:
            break
        target = int64(forest.edges[at].child)
        if target != NONE and forest.nodes[target].kind == SAFE:
            found = _add_found(ranking, found, target)
            ranking.states[target].arrivals += 1
            transitions += 1
        at = int64(forest.edges[at].next_on_symbol)
    for number in range(node.begin, node.end):
        own = profile.edges[number]
        at = int64(forest.safe_edges[own.symbol].first)
        for _ in range(reach):
            if at == NONE:
                break
            edge = forest.edges[at]
            found = _add_found(ranking, found, int64(edge.node))
            ranking.states[edge.node].fit += own.count * math.log(1 + edge.count / own.prior_count)
            at = int64(edge.next_on_symbol)
    return found, transitions


@helper
def _fill_shortlist(forest: Forest, profile: Profile, ranking: Ranking, x: int) -> tuple[int, float]:
    """List the likeliest states for node x, judged by its next symbols alone, each with its ln P(r | s).

    Returns the number listed, and ln P(new | s).
    """
    most = ranking.tuning.inner_shortlist if x else ranking.tuning.root_shortlist
    found, transitions = _find_states(forest, profile, ranking, x)
    total, strength = profile.nodes[x].total, profile.tuning.prior_strength
    ways_in = ranking.entering_symbols[0] + 1  # one is for a new state
    listed, shortlist = 0, ranking.shortlist
    for number in range(found):
        state = ranking.found[number]
        tally = ranking.states[state]
        log_prior = math.log((tally.arrivals + max(tally.entering_symbols, 1) / ways_in) / (transitions + 1))
        score = log_prior + tally.fit - total * math.log(1 + forest.nodes[state].total / strength)
        if listed < most or score > shortlist[most - 1].score:
            place = min(listed, most - 1)
            listed = place + 1
            while place > 0 and shortlist[place - 1].score < score:
                shortlist[place] = shortlist[place - 1]
                place -= 1
            entry = shortlist[place]
            entry.state, entry.score, entry.log_prior, entry.arrivals = (
                state,
                score,
                log_prior,
                tally.arrivals,
            )
        tally.is_found, tally.arrivals, tally.fit = 0, 0, 0.0
    return listed, -math.log(ways_in * (transitions + 1))


@helper
def rank_states(forest: Forest, profile: Profile, size: int, ranking: Ranking) -> tuple[int, float]:
    """Work out F(x) from the leaves up, so that the shortlist ends up with the candidate's own scores.

    A score is ln P(r | s) + S(x, r). Returns the length of the shortlist, and the score of a new state.
    """
    listed, new_score = 0, 0.0
    for x in range(size):
        profile.nodes[x].marginal = 0.0
    for x in range(size - 1, -1, -1):
        node = profile.nodes[x]
        listed, log_prior_of_new = _fill_shortlist(forest, profile, ranking, x)
        new_score = log_prior_of_new + node.marginal  # so far this holds N(x), the sum over its children
        marginal = new_score
        for number in range(listed):
            entry = ranking.shortlist[number]
            entry.score = entry.log_prior + support(forest, profile, size, x, int64(entry.state))
            # ln(exp(marginal) + exp(score)), without overflow
            marginal = max(marginal, entry.score) + math.log1p(math.exp(-abs(marginal - entry.score)))
        node.marginal = marginal
        if x:
            profile.nodes[node.parent].marginal += marginal
    return listed, new_score
