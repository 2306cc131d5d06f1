"""The families of PDFAs that the papers use as targets. `model.generators` has random ones."""

from collections.abc import Callable, Sequence

from pdfa_spark.core.errors import InputError
from pdfa_spark.model.automaton import NOWHERE, Automaton

Arc = tuple[int, str | None, float, int]


def reber() -> Automaton:
    """The Reber grammar: 6 states and 5 symbols."""
    return Automaton.from_arcs([
        (0, "T", 0.5, 1), (0, "P", 0.5, 2),
        (1, "S", 0.6, 1), (1, "X", 0.4, 3),
        (2, "T", 0.7, 2), (2, "V", 0.3, 4),
        (3, "X", 0.5, 2), (3, "S", 0.5, 5),
        (4, "P", 0.5, 3), (4, "V", 0.5, 5),
        (5, None, 1.0, NOWHERE),
    ])  # fmt: skip


def parity(h: Sequence[int]) -> Automaton:
    """D_h of equation 3: fair bits, then the parity of those that h marks with 1."""
    return padded_parity(h, 0)


def padded_parity(h: Sequence[int], padding: int) -> Automaton:
    """The class C_{m,k} of Corollary 12: `padding` zeros, then D_h."""
    _check(h, (0, 1))
    zeros: list[Arc] = [(state, "0", 1.0, state + 1) for state in range(padding)]
    return Automaton.from_arcs(zeros + _labelled_bits(len(h), _add_bit(h), first=padding))


def perturbed_parity(h: Sequence[int]) -> Automaton:
    """T' of section 6: with n = 2|h|, state i emits 1 with probability 1/2 + i/(2n).

    The two states that emit the parity stay certain, as they are in D_h.
    """
    _check(h, (0, 1))
    return Automaton.from_arcs(_labelled_bits(len(h), _add_bit(h), tilt=1 / (4 * len(h))))


def conjunction(h: Sequence[int], *, satisfiable: bool = True, slip: float = 0.0) -> Automaton:
    """The class C_n of section 6: fair bits, then 1 if all marked +1 are 1 and all marked -1 are 0.

    The label is wrong with probability `slip`. Unless `satisfiable`, the right label is always 0.
    """
    _check(h, (-1, 0, 1))

    def advance(place: int, holds: int, bit: int) -> int:
        return int(holds and h[place] != 1 - 2 * bit)

    return Automaton.from_arcs(_labelled_bits(len(h), advance, label=int(satisfiable), slip=slip))


def _check(h: Sequence[int], values: tuple[int, ...]) -> None:
    if len(h) == 0 or not set(h) <= set(values):
        raise InputError(f"h must be a list of one or more numbers from {values}, not {h!r}.")


def _add_bit(h: Sequence[int]) -> Callable[[int, int, int], int]:
    return lambda place, total, bit: total ^ (int(h[place]) & bit)


def _labelled_bits(
    bits: int,
    advance: Callable[[int, int, int], int],
    *,
    label: int = 0,
    first: int = 0,
    tilt: float = 0.0,
    slip: float = 0.0,
) -> list[Arc]:
    """Make arcs that emit `bits` random bits and then a label, which `advance(place, label, bit)` updates."""
    arcs: list[Arc] = []
    layer, free = {label: first}, first + 1
    for place in range(bits):
        labels = sorted({advance(place, so_far, bit) for so_far in layer for bit in (0, 1)})
        following = {so_far: free + at for at, so_far in enumerate(labels)}
        for so_far, state in layer.items():
            for bit, share in enumerate((0.5 - tilt * state, 0.5 + tilt * state)):
                arcs.append((state, str(bit), share, following[advance(place, so_far, bit)]))
        layer, free = following, free + len(following)
    for so_far, state in layer.items():
        arcs += [(state, str(so_far), 1 - slip, free), (state, str(1 - so_far), slip, free)]
    return [*arcs, (free, None, 1.0, NOWHERE)]
