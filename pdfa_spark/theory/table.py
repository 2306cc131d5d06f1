"""Table 1 of the paper, and the sample sizes that follow from it."""

from dataclasses import dataclass
from math import ceil, e, inf, log, log2

from pdfa_spark.core.errors import InputError
from pdfa_spark.theory.parameters import count, share

DELTA = 0.05
EPSILON = 0.1


def confidence_per_test(states: int, symbols: int, delta: float) -> float:
    """δ0, the chance of error that each call of Test_Distinct is allowed."""
    return delta / (states * (states * symbols + symbols + 1))


def lemma_20_size(mu: float, length: float, delta_0: float) -> int:
    """The least m with m ≥ (8/μ²) ln(16 · 2m · L/δ0²): two samples of that size are told apart."""
    size = 1
    while size < (needed := 8 / mu**2 * log(32 * size * length / delta_0**2)):
        size = ceil(needed)
    return size


@dataclass(frozen=True)
class Table:
    """Table 1 for a target of n `states` and an alphabet of size `symbols`.

    `length` is L, the largest expected length from any state, and `mu` the prefix-distinguishability.
    """

    states: int
    symbols: int
    length: float
    mu: float
    epsilon: float = EPSILON
    delta: float = DELTA

    def __post_init__(self) -> None:
        count("--max-states", self.states)
        count("--symbols", self.symbols)
        if not 0 < self.length < inf:
            raise InputError(f"--length must be a number above 0, not {self.length}.")
        share("--mu", self.mu, one=True)
        share("--epsilon", self.epsilon)
        share("--delta", self.delta)

    @property
    def epsilon_1(self) -> float:
        """The error on transition probabilities."""
        return self.epsilon**2 / (16 * (self.symbols + 1) * (self.length + 1) ** 2)

    @property
    def epsilon_2(self) -> float:
        """States more likely than this, over L + 1, are frequent."""
        return self._frequent / self.states

    @property
    def epsilon_5(self) -> float:
        """Transitions more likely than this are frequent."""
        return self._frequent / self.symbols

    @property
    def epsilon_0(self) -> float:
        return self.epsilon_2 * self.epsilon_5 / (self.states * self.symbols * (self.length + 1))

    @property
    def delta_0(self) -> float:
        return confidence_per_test(self.states, self.symbols, self.delta)

    @property
    def n_0(self) -> float:
        """Examples for a correct subgraph."""
        scale = 16 / (self.epsilon_0 * self.mu**2)
        return e * scale * (log(scale) + log(32 * self.length) - 2 * log(self.delta_0))

    @property
    def n_1(self) -> float:
        """Examples for finding the frequent states."""
        return 8 * (self.length + 1) / self.epsilon_2 * log(1 / self.delta_0)

    @property
    def n_2(self) -> float:
        """Examples for finding the frequent transitions."""
        return self.n_1 / self.epsilon_5

    @property
    def n_3(self) -> float:
        """Examples for good multisets."""
        return log(2 * (self.symbols + 1) / self.delta_0) / (self.epsilon_0 * self.epsilon_1**2)

    @property
    def sample_size(self) -> float:
        """Theorem 25 holds for samples larger than this."""
        return max(self.n_0, self.n_3)

    @property
    def test_size(self) -> int:
        """The strings in each multiset at which Test_Distinct separates two states (Lemma 20)."""
        return lemma_20_size(self.mu, self.length, self.delta_0)

    @property
    def _frequent(self) -> float:
        bits = log2(4 * (self.length + 1) * (self.symbols + 1) / self.epsilon)
        return self.epsilon / (4 * (self.states + 1) * self.length * (self.length + 1) * bits)
