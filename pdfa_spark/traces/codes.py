"""Arrays of codes, which are places in a list of names. NumPy would first widen them to 64 bits."""

import numpy as np

from pdfa_spark.core.compiled import Array, kernel

_UNSEEN = -1


def recoded(codes: Array, new_codes: Array, out: Array | None = None) -> Array:
    """`new_codes[codes]`, as int32."""
    out = np.empty(len(codes), np.int32) if out is None else out
    _recode(_read_only(codes), _read_only(new_codes), out)
    return out


def renumbered(codes: Array, count: int) -> tuple[Array, Array]:
    """The codes below `count` that are used, by first appearance, and each code's place among them."""
    used, out = np.empty(min(count, len(codes)), np.int32), np.empty(len(codes), np.int32)
    found = _renumber(_read_only(codes), np.full(count, _UNSEEN, np.int32), used, out)
    return used[:found], out


def _read_only(codes: Array) -> Array:
    """A read-only view, like Arrow's arrays, so that a kernel is compiled for one type only."""
    view = np.ascontiguousarray(codes, np.int32).view(np.uint32)
    view.flags.writeable = False
    return view


@kernel
def _recode(codes: Array, new_codes: Array, out: Array) -> None:
    for at in range(len(codes)):
        if codes[at] >= len(new_codes):
            raise IndexError("a code has no name")
        out[at] = new_codes[codes[at]]


@kernel
def _renumber(codes: Array, places: Array, used: Array, out: Array) -> int:
    found = 0
    for at in range(len(codes)):
        if codes[at] >= len(places):
            raise IndexError("a code has no name")
        if places[codes[at]] == _UNSEEN:
            places[codes[at]], used[found] = found, codes[at]
            found += 1
        out[at] = places[codes[at]]
    return found
