"""Statistical queries (section 2.3) and L∞-queries (section 3.1), and the oracles that answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.theory.parameters import share

HIT = -1

# Events in order. None, as the last one, is the end of the string.
Word = tuple[str | None, ...]


@dataclass(frozen=True, eq=False)
class PrefixSet:
    """A prefix-free regular set: the strings that lead from `start` along the `arcs` to HIT."""

    arcs: Mapping[tuple[int, str], int]
    start: int = 0

    @staticmethod
    def of(strings: Iterable[Sequence[str]]) -> "PrefixSet":
        """Make the finite set of `strings`."""
        members = {tuple(string) for string in strings}
        if members == {()}:
            return EMPTY_WORD
        arcs: dict[tuple[int, str], int] = {}
        for member in sorted(members, key=len):
            node = 0
            for event in member[:-1]:
                node = arcs.setdefault((node, event), len(arcs) + 1)
                if node == HIT:
                    break
            if node == HIT or not member:
                raise InputError(f"The set is not prefix-free: {list(member)} overlaps another member.")
            arcs[node, member[-1]] = HIT
        return PrefixSet(arcs)


EMPTY_WORD = PrefixSet({}, start=HIT)


class Oracle(ABC):
    """Answers queries about a distribution D over strings of `events`, and keeps a tally of them."""

    def __init__(self, events: Sequence[str]) -> None:
        self.events = tuple(events)
        self.statistical_calls = 0
        self.l_inf_calls = 0
        self.smallest_tolerance = 1.0  # of queries of either kind
        self.smallest_threshold = 1.0

    def statistical(self, after: PrefixSet, word: Word = (), *, tolerance: float) -> float:
        """SQ: D(A·word·Σ*) within the tolerance, or D(A·word) if the word ends in None."""
        return float(self.statisticals(after, [word], tolerance=tolerance)[0])

    def statisticals(self, after: PrefixSet, words: Sequence[Word], *, tolerance: float) -> Array:
        """One statistical query for each word. Over data, they share a pass."""
        self._record(len(words), tolerance)
        return self._probabilities(after, words, tolerance)

    def l_inf(self, a: PrefixSet, b: PrefixSet, alpha: float, beta: float) -> float | None:
        """DIFF∞: L∞(D^A, D^B) within α.

        None is the answer '?'. It must be given if D(AΣ*) or D(BΣ*) is below β, and may be up to 3β.
        """
        self.smallest_tolerance = min(self.smallest_tolerance, share("alpha", alpha))
        self.smallest_threshold = min(self.smallest_threshold, share("beta", beta))
        self.l_inf_calls += 1
        return self._distance(a, b, alpha, beta)

    def _record(self, calls: int, tolerance: float) -> None:
        self.smallest_tolerance = min(self.smallest_tolerance, share("tolerance", tolerance))
        self.statistical_calls += calls

    @abstractmethod
    def _probabilities(self, after: PrefixSet, words: Sequence[Word], tolerance: float) -> Array: ...

    @abstractmethod
    def _distance(self, a: PrefixSet, b: PrefixSet, alpha: float, beta: float) -> float | None: ...
