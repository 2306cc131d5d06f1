"""The constants of the detector of counts, each with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # In the sample of sorted traces, on which contexts are chosen. Sorted traces repeat long stretches, so a
    # larger one adds contexts by the ten thousand that predict no better.
    sample_events: int = 100_000
    # That a repair adds or removes. A larger fault is no slip.
    most_copies: int = 3

    # --- Whether counts pay
    # How many times likelier new counts must be under the automaton than in the log. Smoothing alone gives
    # up to 3 on process logs. HDFS has 10 to 35, and 8 with 3% of faults in it.
    paying_ratio: float = 5.0
    # Traces are drawn until so many would have new counts at that ratio, which measures it within a tenth,
    telling_draws: int = 100
    # or until they have about so many events.
    drawn_events: int = 500_000


TUNING = Tuning()
