"""Test_Distinct (Figure 1) and the similarity tests of the thesis (chapter 2), as interchangeable parts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import ceil, log, sqrt
from statistics import NormalDist
from typing import ClassVar, NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.theory.parameters import share
from pdfa_spark.theory.prefixes import Pair, parent_places

EQUAL, DISTINCT, UNKNOWN = "equal", "distinct", "unknown"
MU = 0.1


class Interval(NamedTuple):
    """Where the true distance lies with probability 1 − δ. Equal means nearer than μ."""

    low: float
    high: float
    verdict: str


@dataclass(frozen=True)
class SimilarityTest(ABC):
    delta: float
    mu: float = MU
    whole: ClassVar[bool] = False  # whether whole strings (L∞) are compared as well as prefixes
    tells_equal: ClassVar[bool] = True  # whether the learner heeds the verdict equal

    def __post_init__(self) -> None:
        share("--delta", self.delta)
        share("--mu", self.mu, one=True)

    @abstractmethod
    def half_width(self, pair: Pair) -> float:
        """How far the distance between the samples may be from the true one."""

    def interval(self, pair: Pair, noise: float = 0.0) -> Interval:
        """Bound the true distance. `noise` is the largest share of either multiset that outliers may hold."""
        return self._around(*pair.distance(), pair, noise)

    def foregone(self, pair: Pair, noise: float = 0.0) -> str | None:
        """Give the verdict that exact counts would give, or None if the slack leaves it in doubt."""
        verdicts = {self._around(distance, distance, pair, noise).verdict for distance in pair.distance()}
        if not self.tells_equal:
            verdicts = {UNKNOWN if verdict == EQUAL else verdict for verdict in verdicts}
        return verdicts.pop() if len(verdicts) == 1 else None

    def _around(self, least: float, most: float, pair: Pair, noise: float) -> Interval:
        width = self.half_width(pair) + noise
        light = 1 / sqrt(pair.strings.min())  # no prefix that was left out differs by more
        low, high = max(0.0, least - width), min(1.0, max(most, light) + width)
        return Interval(low, high, DISTINCT if low > 0 else EQUAL if high < self.mu else UNKNOWN)


class PaperTest(SimilarityTest):
    """Test_Distinct. Its 'Not Clear' is any verdict but distinct."""

    whole = True
    tells_equal = False

    def half_width(self, pair: Pair) -> float:
        return sqrt(2 / pair.strings.min() * log(8 * (pair.first.size + pair.second.size) / self.delta))


class UniformConvergence(SimilarityTest):
    def half_width(self, pair: Pair) -> float:
        m, n = pair.first.strings, pair.second.strings
        return sqrt(8 * (sqrt(m) + sqrt(n)) ** 2 / (m * n) * log(16 * (m + n) / self.delta))


class Sketch(UniformConvergence):
    """Uniform convergence on Space-Saving sketches, whose slack widens the interval by at most μ/8 each."""

    def counters(self, strings: int, size: int) -> int:
        """K = 8(L + 1)/μ."""
        return ceil(8 * size / strings / self.mu)

    def foregone(self, pair: Pair, noise: float = 0.0) -> str | None:
        return self.interval(pair, noise).verdict  # there is nothing but the sketches to go by


@dataclass(frozen=True)
class Bootstrap(SimilarityTest):
    """The half-width is a quantile of r² distances, each between two centred resamples."""

    resamples: int = 100

    def half_width(self, pair: Pair) -> float:
        from scipy.spatial.distance import cdist

        random = np.random.default_rng(0)
        first, second = (
            _resampled(pair.rows, counts, strings, self.resamples, random) / strings - counts / strings
            for counts, strings in zip(pair.counts, pair.strings, strict=True)
        )
        distances = cdist(first, second, "chebyshev")
        # r resamples show no tail beyond 1/r, so a normal one continues it.
        level, z = max(self.delta, 1 / self.resamples), NormalDist().inv_cdf
        spread = np.quantile(distances, 1 - level) * z(self.delta / 2) / z(level / 2)
        # Resampling misses what a sample never showed, which may have a probability this large.
        return float(spread + log(2 / self.delta) / pair.strings.min())

    def foregone(self, pair: Pair, noise: float = 0.0) -> str | None:
        return None  # the width itself depends on the counts


def _resampled(rows: Array, counts: Array, strings: int, times: int, random: np.random.Generator) -> Array:
    """Resample the `strings` strings `times` times, and count the prefixes `rows` in each resample.

    Strings with the same longest listed prefix count alike, so one multinomial draw gives a resample.
    """
    from scipy.sparse import csc_matrix, identity
    from scipy.sparse.linalg import splu

    size = len(rows) + 1  # the root comes last
    parents = parent_places(rows) % size
    children = csc_matrix((np.ones(size - 1), (parents, np.arange(size - 1))), shape=(size, size))
    leaving = (identity(size) - children).tocsc()
    drawn = random.multinomial(strings, leaving @ np.append(counts, strings) / strings, times)
    return np.asarray(splu(leaving).solve(drawn.T.astype(float)).T[:, :-1], order="C")


TESTS: dict[str, type[SimilarityTest]] = {
    "paper": PaperTest,
    "uniform": UniformConvergence,
    "bootstrap": Bootstrap,
    "sketch": Sketch,
}


def named_test(name: str, delta: float, mu: float | None) -> SimilarityTest:
    if name not in TESTS:
        raise InputError(f"There is no test {name!r}. Give --test one of: {', '.join(TESTS)}.")
    return TESTS[name](delta, MU if mu is None else mu)
