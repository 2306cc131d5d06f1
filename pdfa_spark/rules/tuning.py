"""Every constant that shapes a rule, with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # --- Conditions
    # Thresholds are first tried at so many quantiles, and at the next shares from either end, where a recent
    # change or the largest amounts lie. The best one is then placed exactly.
    quantiles: int = 24
    tail_shares: tuple[float, ...] = (1 / 64, 1 / 256)
    # The quantiles are those of about so many steps.
    quantile_steps: int = 4096
    # The commonest values of a column that are tried, and the steps that each needs.
    most_values: int = 1000
    fewest_steps: int = 5
    # A column holds numbers if this share of its cells do. The others may be marks such as "n/a".
    number_share: float = 0.9
    # Whole numbers in a column whose name ends in one of these are codes, whose order means nothing.
    code_words: str = (
        "id ids uuid guid key code no nr number resource user group status zip postcode port version article "
        "store shop branch site department dept unit team region zone type category class"
    )

    # --- The search
    # The commonest next events that rules tell apart after each event. The others move together.
    most_classes: int = 12
    # Each ratio of observed to expected has a Gamma prior with this shape and rate.
    prior: float = 2.0
    # The most rounds in which ratios are fitted, and the change at which they have settled.
    fitting_rounds: int = 20
    settled: float = 0.01
    # In nats. A stretch between two thresholds must beat one threshold by this much, or noise in the latest
    # cases would put an end to a change that lasts.
    stretch_cost: float = 4.0
    # In nats. A condition that divides only the steps of an earlier rule must beat the plain one by this.
    pair_cost: float = 3.0
    # In nats, the evidence that a rule for prediction needs beyond that of the best of so many by chance.
    predictive_margin: float = 2.0
    # Of each kind at one place. It bounds the time.
    most_rules: int = 16

    # --- What a model keeps
    # The latest cases from which rules are fitted, in events. A larger sample gains little, and costs time.
    kept_events: int = 200_000
    # An update drops the kept cases that began so long before its own. That bounds the age of every period.
    kept_days: int = 730
    # A kept case's start is rounded down by at most this share of the time that the cases span.
    date_resolution: float = 1 / 500
    # A value that fewer cases have is not kept, so that a model holds no ids. A number keeps so many digits.
    fewest_cases: int = 3
    kept_digits: int = 3
    # An input shows open cases if any of this share of its cases, the latest, is open.
    latest_share: float = 0.05


TUNING = Tuning()
