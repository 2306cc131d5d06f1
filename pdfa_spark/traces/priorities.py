"""Which items of a priority sample fit its budget."""

import numpy as np

from pdfa_spark.core.compiled import Array

_FINE_BITS = 45  # of a float64. Without them, 128 bands remain to each doubling.


def raised_threshold(priorities: Array, sizes: Array, threshold: float, budget: int) -> float:
    """The least threshold, from this one up, above which the items' sizes sum to the budget at most.

    Priorities are not negative. They are summed in bands, so only those of one band need sorting.
    """
    sizes = sizes * (priorities > threshold)
    if sizes.sum() <= budget:
        return threshold
    bands = priorities.view(np.int64) >> _FINE_BITS  # the bits of such floats are in their order
    bands = bands.max() - bands
    filled = np.cumsum(np.bincount(bands, sizes))
    last_band = int(np.searchsorted(filled, budget, side="right"))
    room = budget - (filled[last_band - 1] if last_band else 0)
    rows = np.flatnonzero(bands == last_band)
    rows = rows[np.argsort(-priorities[rows])]
    return float(priorities[rows[np.searchsorted(np.cumsum(sizes[rows]), room, side="right")]])
