"""Every constant that shapes a result of `explain`, with its reason. Those of the search are in `rules`."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # --- The sample in which rules are sought. It bounds the driver's time and memory.
    sample_events: int = 600_000
    sample_cells: int = 20_000_000  # events times columns
    # With fewer cases that have the outcome, the sample is drawn again to favour them, up to the next share.
    enough_outcomes: int = 1000
    outcome_share: float = 0.2

    # --- What is listed
    # A bound on the chance of listing any rule by luck. The true chance is several times less.
    false_alarm_rate: float = 0.05
    # Beside the periods that were found, the date is allowed for in so many spans of at least so many steps.
    # They take up slow drift, which an attribute could otherwise be credited with.
    date_spans: int = 24
    steps_in_span: int = 100
    # The rounds in which the date and the rules so far are fitted in turn.
    backfitting_rounds: int = 2
    # A second condition is also sought within each of the first so many rules of a place.
    most_pairs: int = 2
    # It is listed if this share of its effect shows in the plain figures.
    plain_share: float = 0.5
    # Two conditions are the same if they share this much of the cases that either holds for.
    same_share: float = 0.8
    # In nats. Places whose evidence for an outcome differs by less are equally good.
    tie: float = 3.0
    # The expected share is told if it differs from the share without by this much of the rule's difference.
    told_shift: float = 0.25
    # A case attribute gives an outcome away if it removes this share of the entropy, or if the rarer
    # outcome comes in the next share of the cases that meet a condition.
    giveaway_share: float = 0.75
    certain_share: float = 0.99
    # Whole numbers are ids if no two cases share one, where chance would have made so many pairs equal.
    expected_ties: float = 10.0

    # --- Waits and durations
    # They are quick, slow or very slow, as divided by these quantiles.
    slow_quantiles: tuple[float, float] = (0.5, 0.9)
    # A step is looked at if it takes this share of all waiting. Others delay no case.
    least_wait_share: float = 0.005
    # A rule is listed if it changes the median or the mean by this factor.
    least_factor: float = 1.1
    # Medians come from a histogram that keeps so many digits.
    digits: int = 3


TUNING = Tuning()
