"""The process as it is now: an automaton with the rules of its latest period built in."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, split_keys
from pdfa_spark.model.automaton import CONTEXT, NOWHERE, START, Automaton
from pdfa_spark.model.chain import follow
from pdfa_spark.rules.corrections import Rules
from pdfa_spark.rules.features import Steps
from pdfa_spark.rules.places import class_chances, grouped
from pdfa_spark.traces.alphabet import END
from pdfa_spark.traces.batch import Batch


class Present(NamedTuple):
    """Rules go by the last event. So each state gets a context for each event with rules that leads to it."""

    automaton: Automaton  # its first states are the model's, and the contexts follow
    contexts: Array  # the state and the last symbol of each, as sorted arc keys

    def states_of(self, states: Array, last_symbols: Array) -> Array:
        """Find the state here for each state of the model. END is the last symbol at the start."""
        first = self.automaton.size - len(self.contexts)
        return _refined(self.contexts, first, states, last_symbols)


@lru_cache(maxsize=2)
def present(automaton: Automaton, rules: Rules | None) -> Present:
    if rules is None:
        return Present(automaton, np.zeros(0, np.int64))
    states, symbols = np.append(automaton.targets, START), np.append(automaton.symbols, END)
    has_rules = (states != NOWHERE) & np.isin(symbols, list(rules.corrections))
    contexts = np.unique(arc_keys(states[has_rules], symbols[has_rules]))
    states, last_symbols = split_keys(contexts)

    undated = Steps(Batch.from_lists([[]]), is_dated=False)  # one step, of which nothing is known
    arcs, weights = (
        [(automaton.sources, automaton.symbols, automaton.targets, automaton.probs)],
        np.ones(len(states)),
    )
    for after, own in grouped(last_symbols, np.arange(len(contexts))):
        correction = rules.corrections[after]
        usual = class_chances(automaton, states[own], correction.symbols)
        chances = correction.applied(usual, undated, np.zeros(len(own), np.int64))
        sources, symbols = np.repeat(own, len(correction.symbols)), np.tile(correction.symbols, len(own))
        targets = follow(automaton, states[sources], symbols)[1]
        arcs.append((automaton.size + sources, symbols, targets, chances[:, :-1].ravel()))
        weights[own] = chances[:, -1] / usual[:, -1]

    sources, symbols, targets, probs = map(np.concatenate, zip(*arcs, strict=True))
    order = np.lexsort((symbols, sources))
    built = replace(
        automaton,
        sources=sources[order].astype(np.int32),
        symbols=symbols[order],
        targets=_refined(contexts, automaton.size, targets, symbols)[order],
        probs=probs[order],
        counts=np.zeros(len(order)),
        backoffs=np.append(automaton.backoffs, states),
        backoff_weights=np.append(automaton.backoff_weights, weights),
        kinds=np.append(automaton.kinds, np.full(len(states), CONTEXT, np.uint8)),
        homes=np.append(automaton.homes, automaton.homes[states]),
    )
    return Present(built, contexts)


def _refined(contexts: Array, first: int, states: Array, symbols: Array) -> Array:
    keys = arc_keys(states, symbols)
    at = np.searchsorted(contexts, keys)
    is_context = (states != NOWHERE) & (np.append(contexts, -1)[at] == keys)
    return np.where(is_context, first + at, states).astype(np.int32)
