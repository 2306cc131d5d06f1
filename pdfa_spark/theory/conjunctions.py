"""Conjunctions from statistical queries (section 6): easy to learn, however small their μ."""

from typing import NamedTuple

from pdfa_spark.model.automaton import Automaton
from pdfa_spark.theory.families import conjunction
from pdfa_spark.theory.parameters import count, share
from pdfa_spark.theory.queries import HIT, Oracle, PrefixSet
from pdfa_spark.theory.table import EPSILON


class Conjunction(NamedTuple):
    h: tuple[int, ...] | None  # None if the label 1 is too rare to matter, and is never predicted
    automaton: Automaton


def learn_conjunction(oracle: Oracle, bits: int, epsilon: float = EPSILON) -> Conjunction:
    """Keep each literal that positive strings hardly ever break: 2n queries of tolerance ε/(4n).

    The label is then wrong with probability at most ε. The automaton allows for that, so its KL is finite.
    """
    tolerance = share("epsilon", epsilon) / (4 * count("bits", bits))

    def never(place: int, bit: str) -> bool:
        return oracle.statistical(_with_bit(bits, place, bit), ("1", None), tolerance=tolerance) <= tolerance

    literals = [(never(place, "0"), never(place, "1")) for place in range(bits)]
    h = tuple(positive - negative for positive, negative in literals)
    satisfiable = (True, True) not in literals
    return Conjunction(h if satisfiable else None, conjunction(h, satisfiable=satisfiable, slip=epsilon / 2))


def _with_bit(bits: int, place: int, bit: str) -> PrefixSet:
    """Make the set of all strings of `bits` bits that have `bit` at index `place`."""
    steps = [(at, event) for at in range(bits) for event in (bit if at == place else "01")]
    return PrefixSet({(at, event): at + 1 if at + 1 < bits else HIT for at, event in steps})
