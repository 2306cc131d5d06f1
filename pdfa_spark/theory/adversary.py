"""The adversary of Theorem 10, and a learner of parities to set against it."""

from collections.abc import Sequence
from itertools import product
from math import ceil, log2

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.theory.parameters import count
from pdfa_spark.theory.queries import HIT, Oracle, PrefixSet, Word

MAX_BITS = 20
_DEAD = -2


class Adversary(Oracle):
    """Answers L∞-queries as an average parity would, and rules out those that the answer contradicts.

    The parities have n `bits`, after `padding` zeros (Corollary 12). A learner cannot know its target while
    two are `consistent`. The adversary keeps one at least, and from then on answers for that one.
    """

    def __init__(self, bits: int, padding: int = 0) -> None:
        if count("bits", bits) > MAX_BITS:
            raise InputError(f"The adversary lists all parities, so it takes at most {MAX_BITS} bits.")
        super().__init__(("0", "1"))
        self.bits, self.padding = bits, padding
        self.consistent = np.ones(2**bits, bool)  # by h, read as a binary number

    def _probabilities(self, after: PrefixSet, words: Sequence[Word], tolerance: float) -> Array:
        raise InputError("The adversary of Theorem 10 answers L∞-queries only.")

    def _distance(self, a: PrefixSet, b: PrefixSet, alpha: float, beta: float) -> float | None:
        in_a, in_b = self._members(a), self._members(b)
        mass_a, mass_b = (sum(level.mean() for level in levels) for levels in (in_a, in_b))
        if min(mass_a, mass_b) <= 2 * beta:
            return None
        distances, answer = np.zeros(2**self.bits), 0.0
        for level_a, level_b in zip(in_a, in_b, strict=True):
            signed = (level_a / mass_a - level_b / mass_b) / 2**self.bits
            spectrum = _walsh_hadamard(signed)
            x = np.stack([spectrum[0] + spectrum, spectrum[0] - spectrum]) / 2  # X_k^c / 2^n, for every h
            distances = np.maximum(distances, np.repeat(np.abs(x).max(axis=0), 2**self.bits // len(signed)))
            answer = max(answer, np.abs(x.mean(axis=1)).max())
        if not np.any(self.consistent & (np.abs(distances - answer) <= alpha)):
            answer = distances[np.argmax(self.consistent)]
        self.consistent &= np.abs(distances - answer) <= alpha
        return float(answer)

    def _members(self, strings: PrefixSet) -> list[Array]:
        """For each k from 0 to n, mark the strings of k bits that are in `strings` once they are padded."""
        table = np.full((max((max(n, t) for (n, _), t in strings.arcs.items()), default=0) + 3, 2), _DEAD)
        for (node, event), target in strings.arcs.items():
            table[node, int(event)] = target
        nodes = np.array([strings.start])
        for _ in range(self.padding):
            nodes = nodes if nodes[0] == HIT else table[nodes, 0]
        levels = [nodes == HIT]
        for _ in range(self.bits):
            nodes = table[nodes].ravel()  # HIT and _DEAD index the two spare rows at the end
            levels.append(nodes == HIT)
        return levels


def _walsh_hadamard(values: Array) -> Array:
    """The Walsh-Hadamard transform: Σ_x values[x]·(−1)^(h·x), for every h."""
    for _ in range(len(values).bit_length() - 1):
        values = np.concatenate([values[::2] + values[1::2], values[::2] - values[1::2]])
    return values


def learn_parity(oracle: Oracle, bits: int, alpha: float, beta: float, padding: int = 0) -> tuple[int, ...]:
    """Find h with O(2^n α²β) L∞-queries, by testing many parities with each.

    A query splits the strings by g·x plus a bent function of 2k more bits, and fixes j further bits. That
    split has a correlation of 2^-k with all 2^(2k + j) parities that end in g, and none with the others.
    """
    if not (0 < alpha < 1 / 2 and 0 < beta < 1 / 6):
        raise InputError("Parities show only to queries with alpha below 1/2 and beta below 1/6.")
    fixed = min(bits - 1, ceil(log2(1 / (6 * beta))) - 1)
    pairs = min((bits - 1 - fixed) // 2, ceil(log2(1 / (2 * alpha))) - 1)

    def shows(guess: tuple[int, ...], fixed: int, pairs: int) -> bool:
        sides = (_split(guess, fixed, pairs, padding, side) for side in (0, 1))
        return any(guess) and (oracle.l_inf(next(sides), next(sides), alpha, beta) or 0) > alpha

    head = fixed + 2 * pairs
    tails = product((0, 1), repeat=bits - head)
    tail = next((tail for tail in tails if shows((0,) * head + tail, fixed, pairs)), (0,) * (bits - head))
    guesses = (start + tail for start in product((0, 1), repeat=head))
    return next((guess for guess in guesses if shows(guess, 0, 0)), (0,) * bits)


def _split(guess: tuple[int, ...], fixed: int, pairs: int, padding: int, side: int) -> PrefixSet:
    """The padded x that start with `fixed` zeros and have g·x + Σ x_i·x_(i+1) = side, over the next pairs."""
    arcs = {(4 * place, "0"): 4 * place + 4 for place in range(padding + fixed)}
    for place, total, before, bit in product(range(fixed, len(guess)), (0, 1), (0, 1), (0, 1)):
        closes_pair = place < fixed + 2 * pairs and (place - fixed) % 2
        after = total ^ (bit & guess[place]) ^ (bit & before & closes_pair)
        layer = 4 * (padding + place)
        if place + 1 < len(guess):
            arcs[layer + 2 * total + before, str(bit)] = layer + 4 + 2 * after + bit
        elif after == side:
            arcs[layer + 2 * total + before, str(bit)] = HIT
    return PrefixSet(arcs)
