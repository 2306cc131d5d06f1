"""What an automaton says about its process: how long traces are, where they go, and how its states differ."""

from functools import lru_cache

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.results import Result
from pdfa_spark.model.automaton import CONTEXT, KIND_NAMES, SAFE, START, Automaton
from pdfa_spark.model.chain import Chain, follow
from pdfa_spark.model.distances import Neighbour, nearest_neighbours
from pdfa_spark.model.ways import costs_to_end, likeliest_traces, shortest_ways
from pdfa_spark.traces.alphabet import END


class LikelyTrace(Result):
    events: list[str]
    probability: float  # its end included


class NearestState(Result):
    """The other safe state at the smallest prefix-L∞ distance."""

    state: int
    distance: float
    prefix: list[str] | None  # the one on which the two differ most, or None if they are equal
    here: float | None  # its probability from the described state
    there: float | None  # its probability from the nearest state
    exact: bool  # False if the search ran out of room


class StateFacts(Result):
    state: int
    kind: str  # safe or ground
    visits: float  # how often one trace is expected to be there
    end_probability: float
    expected_remaining: float  # events
    shortest_way: list[str] | None  # the fewest events that lead there
    nearest: NearestState | None


class AutomatonFacts(Result):
    """What follows from the automaton alone."""

    expected_length: float  # the mean number of events
    likeliest_traces: list[LikelyTrace]  # they need not have occurred
    states: list[StateFacts]  # most visited first


def _chain(automaton: Automaton) -> Chain:
    """Make the Markov chain, after checking that every trace can end."""
    endless = np.isinf(costs_to_end(automaton)[automaton.sources])
    if endless.any():
        state = automaton.sources[endless][0]
        raise InputError(f"No trace ever ends from state {state}. Give it a way to a state that can end.")
    return Chain.of(automaton)


@lru_cache(maxsize=2)
def expected_lengths(automaton: Automaton) -> Array:
    """The expected number of events still to come in each state, contexts included. The end is not one."""
    return np.maximum(0.0, _chain(automaton).steps() - 1)


@lru_cache(maxsize=2)
def state_visits(automaton: Automaton) -> Array:
    """The expected visits of one trace to each state. A context's visits do not count for its home."""
    return _chain(automaton).visits(START)


def visits(automaton: Automaton) -> Array:
    """The expected visits of one trace to each home state, its contexts included; 0 for a context."""
    return np.bincount(automaton.homes, state_visits(automaton), automaton.size)


def home_means(automaton: Automaton, values: Array) -> Array:
    """Average `values`, one for each state, over each home and its contexts, weighted by their visits."""
    weights = state_visits(automaton) + 1e-300  # a home that no trace visits keeps a value
    totals = np.bincount(automaton.homes, weights * values, automaton.size)
    return (totals / np.bincount(automaton.homes, weights, automaton.size).clip(1e-300))[automaton.homes]


def analyze_automaton(automaton: Automaton, *, top: int = 10, states: int | None = None) -> AutomatonFacts:
    """Give the expected length, the `top` likeliest traces, and the most visited `states` (all by default).

    Ground states are listed only where training traces reached them.
    """
    if top < 0 or (states is not None and states < 0):
        raise InputError("--top and --states cannot be negative. Ask for 0 or more.")
    every, visited, lengths = np.arange(automaton.size), visits(automaton), expected_lengths(automaton)
    ways, left = shortest_ways(automaton), home_means(automaton, lengths)
    ends = home_means(automaton, follow(automaton, every, np.full(automaton.size, END))[0])
    trained = np.bincount(automaton.sources, automaton.counts, automaton.size) > 0
    reached = trained & (ways.parents >= 0) & (automaton.kinds != CONTEXT)
    listed = np.flatnonzero((automaton.kinds == SAFE) | reached)
    listed = listed[np.argsort(-visited[listed], kind="stable")][:states].tolist()
    neighbours = nearest_neighbours(automaton, listed)
    return AutomatonFacts(
        expected_length=float(lengths[START]),
        likeliest_traces=[LikelyTrace(trace._asdict()) for trace in likeliest_traces(automaton, top)],
        states=[
            StateFacts(
                state=state,
                kind=KIND_NAMES[automaton.kinds[state]],
                visits=float(visited[state]),
                end_probability=float(ends[state]),
                expected_remaining=float(left[state]),
                shortest_way=ways.to(state),
                nearest=_described(neighbours[state]) if state in neighbours else None,
            )
            for state in listed
        ],
    )


def _described(neighbour: Neighbour) -> NearestState:
    prefix, here, there = neighbour.witness or (None, None, None)
    return NearestState(
        state=neighbour.state,
        distance=neighbour.distance,
        prefix=prefix,
        here=here,
        there=there,
        exact=neighbour.exact,
    )
