"""Two automata on one alphabet."""

from dataclasses import replace

import numpy as np

from pdfa_spark.model.automaton import Automaton
from pdfa_spark.traces.alphabet import END, FIRST_EVENT, UNKNOWN, Alphabet


def aligned(first: Automaton, second: Automaton, *, split: bool = False) -> tuple[Automaton, Automaton]:
    """Give both automata the union of their alphabets. States keep their numbers, and `first` its symbols.

    An event that an automaton never saw goes where UNKNOWN goes, with that probability, as in scoring. With
    `split`, such events and UNKNOWN share it equally, so that every row still sums to 1.
    """
    alphabet = first.alphabet.extended(second.alphabet.events)
    return _on_alphabet(first, alphabet, split), _on_alphabet(second, alphabet, split)


def _on_alphabet(automaton: Automaton, alphabet: Alphabet, split: bool) -> Automaton:
    if automaton.alphabet == alphabet:
        return automaton
    recoded = np.concatenate([[END, UNKNOWN], alphabet.encode(automaton.alphabet.names[FIRST_EVENT:])])
    unseen = np.setdiff1d(np.arange(alphabet.size), recoded)
    unknown, own = np.flatnonzero(automaton.symbols == UNKNOWN), len(automaton.symbols)
    probs = automaton.probs.copy()
    if split:
        probs[unknown] /= 1 + len(unseen)
    arcs = np.concatenate([np.arange(own), np.repeat(unknown, len(unseen))])
    symbols = np.concatenate([recoded[automaton.symbols], np.tile(unseen, len(unknown))])
    order = np.lexsort((symbols, automaton.sources[arcs]))
    arcs = arcs[order]
    return replace(
        automaton,
        alphabet=alphabet,
        sources=automaton.sources[arcs],
        symbols=symbols[order].astype(np.int32),
        targets=automaton.targets[arcs],
        probs=probs[arcs],
        counts=np.where(order < own, automaton.counts[arcs], 0.0),
    )
