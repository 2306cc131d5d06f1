"""The constants of samples, of an input's span and of smoothed waits, each with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # Batches offer about this multiple of the budget between them, so that the merged sample is nearly full.
    headroom: float = 1.2

    # --- The span of an input
    # Of a timeline, which bounds its size. An edge is still placed at an event's own time.
    most_cells: int = 4096
    # The share of the events that may lie beyond each edge.
    most_stray: float = 0.1
    # Events are stray where they come at under such a share of the usual rate. The first finds only wrong
    # dates.
    thin_rates: tuple[float, ...] = (1 / 256, 1 / 16, 1 / 4, 3 / 4)

    # --- Smoothing
    # Each count is spread over its neighbours, with weights that fall by a factor e over a width. As in
    # Silverman's rule, that is a factor times the standard deviation over the fifth root of the number of
    # waits. Its bounds are in bins.
    width_factor: float = 0.7
    least_width: float = 0.25
    most_width: float = 3.0


TUNING = Tuning()
