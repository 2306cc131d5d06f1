"""The constants of updates, each with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # A model that holds all its traces is learned again if an update brings this share of them. Its early
    # merges rest on too little.
    young_growth: float = 0.1
    # The traces that may yet add up to a state get the budget divided by this.
    pending_divisor: int = 8
    # A merge that rests on fewer is decided again in an update.
    settled_traces: int = 30


TUNING = Tuning()
