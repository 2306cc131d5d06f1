"""The driver's decisions: merge a candidate with a safe state, promote it, or send it to a ground state."""

import math
from typing import NamedTuple

import numpy as np

from pdfa_spark.compiled import Array, helper, int64, kernel
from pdfa_spark.hashing import arc_keys, split_keys
from pdfa_spark.learning.evidence import (
    STRENGTH,
    Prior,
    Profile,
    fill_profile,
    is_distinct,
    known_below,
    support,
)
from pdfa_spark.learning.forest import NONE, TRIE, Forest, merge, promote, record
from pdfa_spark.learning.graph import Graph
from pdfa_spark.model.automaton import GROUND, SAFE, START

FEWEST_TRACES = 3  # for a state
MERGE_MARGIN = 3.0  # nats by which a merge must beat a new state
FORCED_TRACES = 30  # to believe that only one symbol can come next
ROOT_REACH, ROOT_RIVALS = 8192, 32  # states looked at, and weighed in full, for a candidate
INNER_REACH, INNER_RIVALS = 128, 4  # the same for the nodes below it
ROUND_SPAN = 1.1  # a round takes every candidate within this factor of the largest


class Rules(NamedTuple):
    excused: float  # traces that may be outliers
    max_states: float


class _Rivals(NamedTuple):
    """Room to rank the states for one node of a profile."""

    states: Array  # for each node of the forest; `entries` counts the symbols that enter it
    touched: Array
    best: Array
    entries: Array  # one number: the sum of `states.entries`


@helper
def _touch(rivals: _Rivals, touched: int, state: int) -> int:
    if not rivals.states[state].seen:
        rivals.states[state].seen = 1
        rivals.touched[touched] = state
        touched += 1
    return touched


@helper
def _shortlist(
    forest: Forest, profile: Profile, rivals: _Rivals, x: int, reach: int, most: int
) -> tuple[int, float]:
    """Put the likeliest states for node x in `rivals.best`, judged by its next symbols alone.

    Only the first `reach` states that share a symbol are looked at: they are the oldest and heaviest. Returns
    the number listed, and ln P(new | s). Each gets its ln P(r | s) as `prior`.
    """
    node, touched, decided = profile.nodes[x], 0, 0.0
    at = int64(forest.columns[node.symbol].first)
    for _ in range(reach):
        if at == NONE:
            break
        target = int64(forest.edges[at].child)
        if target != NONE and forest.nodes[target].kind == SAFE:
            touched = _touch(rivals, touched, target)
            rivals.states[target].arrivals += 1
            decided += 1
        at = int64(forest.edges[at].alike)
    for number in range(node.begin, node.end):
        entry = profile.entries[number]
        at = int64(forest.columns[entry.symbol].first)
        for _ in range(reach):
            if at == NONE:
                break
            edge = forest.edges[at]
            touched = _touch(rivals, touched, int64(edge.node))
            rivals.states[edge.node].fit += entry.count * math.log(1 + edge.count / entry.base)
            at = int64(edge.alike)
    listed, best, spread = 0, rivals.best, rivals.entries[0] + 1
    for number in range(touched):
        state = rivals.touched[number]
        rival = rivals.states[state]
        prior = math.log((rival.arrivals + max(rival.entries, 1) / spread) / (decided + 1))
        score = prior + rival.fit - node.total * math.log(1 + forest.nodes[state].total / STRENGTH)
        if listed < most or score > best[most - 1].score:
            place = min(listed, most - 1)
            listed = place + 1
            while place > 0 and best[place - 1].score < score:
                best[place] = best[place - 1]
                place -= 1
            best[place].state, best[place].score, best[place].prior = state, score, prior
            best[place].arrivals = rival.arrivals
        rival.seen, rival.arrivals, rival.fit = 0, 0, 0.0
    return listed, -math.log(spread * (decided + 1))


@helper
def _weigh(forest: Forest, profile: Profile, size: int, rivals: _Rivals) -> tuple[int, float]:
    """Work out F(x) from the leaves up. Returns the number of the root's rivals, and a new state's score."""
    listed, new = 0, 0.0
    for x in range(size):
        profile.nodes[x].free = 0.0
    for x in range(size - 1, -1, -1):
        node = profile.nodes[x]
        reach, most = (INNER_REACH, INNER_RIVALS) if x else (ROOT_REACH, ROOT_RIVALS)
        listed, new = _shortlist(forest, profile, rivals, x, int64(reach), int64(most))
        new += node.free  # so far it holds N(x), the sum over its children
        node.free = new
        for number in range(listed):
            rival = rivals.best[number]
            rival.score = rival.prior + support(forest, profile, size, x, int64(rival.state))
            node.free = max(node.free, rival.score) + math.log1p(math.exp(-abs(node.free - rival.score)))
        if x:
            profile.nodes[node.parent].free += node.free
    return listed, new


@helper
def _choose(
    forest: Forest, prior: Prior, profile: Profile, rivals: _Rivals, rules: Rules, candidate: int, room: bool
) -> int:
    """The state for a candidate: a safe or ground state to merge with, or its own node to promote."""
    edge = forest.edges[candidate]
    size = fill_profile(forest, prior, profile, candidate)
    listed, new = _weigh(forest, profile, size, rivals)
    small = profile.nodes[0].total < FEWEST_TRACES or profile.nodes[0].total <= rules.excused
    lenient = rules.excused > 0 and not small
    # Where one symbol always comes next the prior already expects it, and no state could win by the margin.
    forced = profile.nodes[0].end == 1 and profile.nodes[0].total >= FORCED_TRACES
    for _ in range(listed):
        top = 0
        for number in range(listed):
            if rivals.best[number].score > rivals.best[top].score:
                top = number
        rival = rivals.best[top]
        if rival.score <= new + (0.0 if forced else MERGE_MARGIN) and not lenient:
            break
        if not is_distinct(forest, profile, size, int64(rival.state), rules.excused):
            if rival.arrivals == 0 and forest.nodes[edge.node].kind == SAFE:
                rivals.states[rival.state].entries += 1
                rivals.entries[0] += 1
            return int64(rival.state)
        rival.score = -np.inf
    return int64(edge.child if room and not small else edge.symbol)


@helper
def _is_open(forest: Forest, at: int) -> bool:
    return forest.edges[at].child == NONE or forest.nodes[forest.edges[at].child].kind == TRIE


@kernel
def _round(
    forest: Forest,
    prior: Prior,
    profile: Profile,
    rivals: _Rivals,
    rules: Rules,
    room: float,
    least: float,
    last: bool,
) -> bool:
    """Decide the largest candidates, if they hold `least` traces. False when there is nothing more to do.

    In the last stage, once only smaller ones are left, they go to ground states: first those of safe states.
    """
    used, count, largest, leftover = forest.used[0], 0, 0.0, int64(GROUND)
    for number in range(used.open):
        at = int64(forest.open[number])
        if _is_open(forest, at):
            forest.open[count] = at
            count += 1
            largest = max(largest, known_below(forest, at))
            leftover = min(leftover, forest.nodes[forest.edges[at].node].kind)
    used.open = count
    if count == 0 or (largest < least and not last):
        return False
    for number in range(count):
        at = int64(forest.open[number])
        edge, state = forest.edges[at], int64(NONE)
        if largest < least:
            if forest.nodes[edge.node].kind == leftover and known_below(forest, at) < least:
                state = int64(edge.symbol)
        elif known_below(forest, at) >= max(least, largest / ROUND_SPAN):
            state = _choose(forest, prior, profile, rivals, rules, at, used.promoted < room)
        if state == NONE:
            continue
        if state == edge.child:
            promote(forest, state)
            rivals.states[state].entries = 1
            rivals.entries[0] += 1
        else:
            merge(forest, at, state)
    return True


def decide(forest: Forest, graph: Graph, prior: Prior, rules: Rules, least: float, last: bool) -> None:
    """Decide candidates, largest first, down to those of `least` traces. The last stage leaves none open."""
    nodes = len(forest.nodes)
    rivals = _Rivals(
        np.zeros(nodes, record("fit", "seen arrivals entries")),
        np.empty(nodes, np.int32),
        np.empty(ROOT_RIVALS, record("score prior", "state arrivals")),
        np.zeros(1),
    )
    safe = graph.is_safe(graph.targets)
    entered = split_keys(np.unique(arc_keys(graph.targets[safe], split_keys(graph.keys[safe])[1])))[0]
    rivals.states["entries"][: graph.states] = np.bincount(np.append(entered, START), minlength=graph.states)
    rivals.entries[0] = len(entered) + 1
    profile, room = Profile.room(graph.alphabet), rules.max_states - graph.safe_states
    while _round(forest, prior, profile, rivals, rules, float(room), float(least), last):
        pass
