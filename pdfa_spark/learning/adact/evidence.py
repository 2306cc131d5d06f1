"""How well a state explains a candidate: Dirichlet-multinomial evidence on the heaviest nodes of its trie.

The symbols in the docstrings are those of docs/method/learner.md.
"""

import math
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, helper, int64
from pdfa_spark.core.hashing import arc_key, arc_keys, empty_table, find_slot, insert, split_keys
from pdfa_spark.learning.adact.forest import (
    FLOAT,
    INTEGER,
    NONE,
    Forest,
    child_of,
    find_edge,
    record,
    suffixes_below,
)
from pdfa_spark.learning.dirichlet import log_rising
from pdfa_spark.learning.graph import Counts
from pdfa_spark.learning.segments import Segments
from pdfa_spark.learning.tuning import EvidenceTuning
from pdfa_spark.model.automaton import SAFE, START
from pdfa_spark.traces.alphabet import END, Alphabet

LARGEST_EXPONENT = 500.0  # exp overflows not far above it

PROFILE_NODE = record(
    total=FLOAT,
    as_new_state=FLOAT,  # the log-likelihood of its counts in a new state
    marginal=FLOAT,  # F(x): its gain, averaged over the states that it might be
    counterpart_share=FLOAT,  # the share of the compared state's traces that reach the counterpart
    parent=INTEGER,
    symbol=INTEGER,  # the symbol that leads to it
    depth=INTEGER,
    begin=INTEGER,  # its edges are those of the profile from `begin` up to `end`
    end=INTEGER,
    counterpart=INTEGER,  # the forest's node that the same path reaches from the compared state
)
PROFILE_EDGE = record(
    count=FLOAT,
    prior_count=FLOAT,  # the prior's strength times g_s(symbol)
    undescribed=FLOAT,  # the suffixes below it, while its child may still join the profile
    symbol=INTEGER,
    forest_edge=INTEGER,
    node=INTEGER,  # the profile's node that it leaves
)


class Prior(NamedTuple):
    """What a new state entered on s is expected to emit: g_s = (√bigram[s] + weight·unigram) / norm[s]."""

    bigrams: Array  # a hash table of the keys of pairs of symbols
    bigram_roots: Array  # for each slot of that table, the square root of the pair's count
    unigram: Array
    norms: Array

    @staticmethod
    def of(segments: Segments, alphabet: Alphabet, tuning: EvidenceTuning) -> "Prior":
        batch = segments.first(tuning.prior_events).batch
        symbols = batch.symbols(alphabet)
        weights = np.repeat(batch.weights, batch.lengths + 1)
        before = np.insert(symbols, batch.offsets[:-1], START)
        after = np.insert(symbols, batch.offsets[1:], END)
        bigrams = Counts.summed(arc_keys(before, after), weights)
        before, after = split_keys(bigrams.keys)
        table = empty_table(len(before))
        roots = np.zeros(len(table))
        roots[insert(table, bigrams.keys)] = np.sqrt(bigrams.values)
        unigram = np.bincount(after, bigrams.values, alphabet.size) + tuning.pseudo_count
        norms = np.bincount(before, np.sqrt(bigrams.values), alphabet.size) + tuning.unigram_weight
        return Prior(table, roots, unigram / unigram.sum(), norms)


class Profile(NamedTuple):
    """The heaviest nodes of one candidate's trie, heaviest first, so that parents come before children."""

    nodes: Array
    edges: Array
    tuning: EvidenceTuning

    @staticmethod
    def empty(alphabet: Alphabet, tuning: EvidenceTuning) -> "Profile":
        nodes = tuning.profile_nodes
        return Profile(np.empty(nodes, PROFILE_NODE), np.empty(nodes * alphabet.size, PROFILE_EDGE), tuning)


@helper
def fill_profile(forest: Forest, prior: Prior, profile: Profile, candidate: int) -> int:
    """Copy the heaviest nodes of a candidate's trie into `profile`. Returns their number."""
    tuning = profile.tuning
    size, used, incoming, parent = 0, 0, candidate, int64(NONE)
    while incoming != NONE and size < len(profile.nodes):
        x, node = profile.nodes[size], child_of(forest, incoming)
        x.parent, x.symbol, x.total = parent, forest.edges[incoming].symbol, forest.nodes[node].total
        x.depth = 0 if parent == NONE else profile.nodes[parent].depth + 1
        x.begin, x.as_new_state = used, -log_rising(tuning.prior_strength, x.total)
        at = int64(forest.nodes[node].first_edge)
        while at != NONE:
            original, edge = forest.edges[at], profile.edges[used]
            slot = find_slot(prior.bigrams, arc_key(int64(x.symbol), int64(original.symbol)))
            expected = prior.bigram_roots[slot] + tuning.unigram_weight * prior.unigram[original.symbol]
            edge.prior_count = tuning.prior_strength * expected / prior.norms[x.symbol]
            edge.count, edge.symbol, edge.forest_edge, edge.node = original.count, original.symbol, at, size
            edge.undescribed = suffixes_below(forest, at) if x.depth < tuning.profile_depth else 0.0
            x.as_new_state += log_rising(edge.prior_count, edge.count)
            at, used = int64(original.next_sibling), used + 1
        x.end, size = used, size + 1

        heaviest = 0
        for other in range(1, used):
            if profile.edges[other].undescribed > profile.edges[heaviest].undescribed:
                heaviest = other
        edge = profile.edges[heaviest]
        incoming = int64(edge.forest_edge) if used and edge.undescribed > 0 else NONE
        parent, edge.undescribed = int64(edge.node), 0.0
    return size


@helper
def gain(forest: Forest, profile: Profile, x: int, node: int) -> float:
    """How much better the counts of a forest's `node` explain those of x than a new state would, in nats."""
    described, strength = profile.nodes[x], profile.tuning.prior_strength
    nats = -described.as_new_state - log_rising(strength + forest.nodes[node].total, described.total)
    for number in range(described.begin, described.end):
        edge = profile.edges[number]
        at = find_edge(forest, node, int64(edge.symbol))
        nats += log_rising(edge.prior_count + (0.0 if at == NONE else forest.edges[at].count), edge.count)
    return nats


@helper
def support(forest: Forest, profile: Profile, size: int, x: int, state: int) -> float:
    """S(x, state): the gain of x and of the nodes below it, along the state's decided transitions."""
    nodes = profile.nodes
    total = gain(forest, profile, x, state)
    nodes[x].counterpart = state
    for y in range(x + 1, size):
        nodes[y].counterpart = NONE
        parent = nodes[y].parent
        if parent >= x and nodes[parent].counterpart != NONE:
            at = find_edge(forest, int64(nodes[parent].counterpart), int64(nodes[y].symbol))
            target = NONE if at == NONE else int64(forest.edges[at].child)
            if target != NONE and forest.nodes[target].kind == SAFE:
                nodes[y].counterpart = target
                total += gain(forest, profile, y, target)
            else:
                total += nodes[y].marginal
    return total


@helper
def is_distinct(forest: Forest, profile: Profile, size: int, state: int, outliers: float) -> bool:
    """The distinctness test: whether the candidate's suffixes and the state's differ.

    Each node of the profile is compared with its counterpart, through undecided tries too. A difference that
    `outliers` traces could have caused does not count.
    """
    nodes, tuning = profile.nodes, profile.tuning
    log_bayes_factor, largest_gap = 0.0, 0.0
    for j in range(size):
        x = nodes[j]
        x.counterpart, x.counterpart_share = state, 1.0
        if j > 0:
            above, share = int64(nodes[x.parent].counterpart), nodes[x.parent].counterpart_share
            at = NONE if above == NONE else find_edge(forest, above, int64(x.symbol))
            x.counterpart = NONE if at == NONE else child_of(forest, at)
            if x.counterpart == NONE or forest.nodes[x.counterpart].total == 0:
                x.counterpart = NONE
                continue
            x.counterpart_share = share * forest.edges[at].count / forest.nodes[above].total
        differs = tuning.difference_prior / (1 + j)
        loss = min(-gain(forest, profile, j, int64(x.counterpart)), LARGEST_EXPONENT)
        log_bayes_factor += math.log(1 - differs + differs * math.exp(loss))
        if outliers > 0:
            largest_gap = max(largest_gap, _prefix_gap(forest, profile, j))
    traces = max(1.0, min(nodes[0].total, forest.nodes[state].total))
    excusable_gap = outliers / traces + tuning.outlier_slack / math.sqrt(traces)
    return log_bayes_factor > tuning.distinct_above and (outliers == 0 or largest_gap > excusable_gap)


@helper
def _prefix_gap(forest: Forest, profile: Profile, j: int) -> float:
    """The largest difference in probability, between candidate and state, of a prefix one past node j."""
    x, gap = profile.nodes[j], 0.0
    total = forest.nodes[x.counterpart].total
    for number in range(x.begin, x.end):
        edge = profile.edges[number]
        at = find_edge(forest, int64(x.counterpart), int64(edge.symbol))
        in_state = 0.0 if at == NONE else x.counterpart_share * forest.edges[at].count / total
        gap = max(gap, abs(edge.count / profile.nodes[0].total - in_state))
    return gap
