"""The constants of the detector of unusual values, each with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # --- Counting
    # Of one event. Where there are more, as with ids, they are pooled and not judged.
    most_values: int = 10_000
    # Of one column, which bounds the model. Each event may have an equal share of them.
    most_rows: int = 1_000_000
    # A pair that has decayed below this is forgotten.
    least_count: float = 1 / 256

    # --- Judging
    # Of the false-alarm rate. It is fixed, so that erratic values cannot hide faults of order.
    rate_share: float = 1 / 4
    # A value is no evidence if more than 2 ** -this of its event's values are as rare.
    ordinary_bits: float = 5.0
    # A value that is rare everywhere, as new staff are at first, is at home at an event once it came there in
    # `home_cases` cases, and at least at this fraction of its share over all events.
    home_cases: int = 5
    home_fraction: float = 0.5
    # Of the commonest value's share. A rarer value is not listed as usual.
    least_usual: float = 0.02

    # --- An audit
    # Of a wrong value, against a slip of order.
    value_odds: float = 0.5
    # Is taken off the count of a value, which includes the very case that is judged.
    own_count: float = 0.5
    # A value belongs to other events if its share among those is this many times larger.
    times_elsewhere: int = 12
    # Values with up to `as_rare` times a count are about as rare. They stand apart from a long tail if they
    # come in `gap` times as many cases as the values that are up to `gap` times commoner still.
    as_rare: int = 2
    gap: int = 3


TUNING = Tuning()
