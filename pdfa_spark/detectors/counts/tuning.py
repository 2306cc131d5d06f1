"""The constants of the detector of counts, each with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # In the sample of sorted traces, on which contexts are chosen. Sorted traces repeat long stretches, so a
    # larger one adds contexts by the ten thousand that predict no better.
    sample_events: int = 100_000
    # That a repair adds or removes. A larger fault is no slip.
    most_copies: int = 3


TUNING = Tuning()
