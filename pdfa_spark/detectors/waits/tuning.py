"""The constants of waits, their detector and the time left, each with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # --- Histograms
    # At each level, which bounds the model. The commonest events, pairs and arcs are kept.
    most_rows: int = 4096
    # In the tails, a row's parent counts as this many waits, so that no wait is impossible.
    parent_weight: float = 2.0
    # A row with fewer takes its quantiles and its mean from its parent.
    enough_waits: float = 3.0
    # A case that is longer than both of these weighs as much as one of that length, so none outweighs the
    # rest.
    full_weight_events: int = 100
    full_weight_quantile: float = 0.95
    # Waits that less than this share of the cases had time to show are taken partly from the earlier model.
    well_shown: float = 0.25
    # The least share of a step's waits that an input is taken to show, whatever the earlier model says.
    least_shown: float = 0.05
    # A wait that outlasts the input's span is real if the other cases came in a burst. From this length on,
    # it is taken for a wrong date.
    stray_seconds: int = 365 * 86_400

    # --- Judging
    # Of the false-alarm rate. It is fixed, so that erratic waits cannot hide faults of order.
    rate_share: float = 1 / 3
    # A wait whose tail holds more than 2 ** -this of its step's waits is no evidence.
    ordinary_bits: float = 5.0
    # In bits. Slow steps matter more, so they get most of the false-alarm rate.
    fast_discount: float = 2.0
    # A long trace has more chances to wait oddly. Beyond the usual length, evidence loses `discount_bits` for
    # each doubling of its position, up to the limit.
    discount_bits: float = 2.5
    most_discount: float = 12.0
    # A wait that is longer than 999 in 1,000 of its step counts as time lost.
    slow_bits: float = 10.0

    # --- A change of the clocks
    # One zone for each rule of daylight saving time that many people live under.
    clock_zones: tuple[str, ...] = (
        "Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "America/Santiago",
        "Australia/Sydney", "Pacific/Auckland", "Asia/Jerusalem", "Africa/Cairo",
    )  # fmt: skip
    # In seconds. A wait that is further from the usual one has another cause than the one hour.
    most_clock_excess: float = 2 * 3600
    # It is named if it explains this many flagged waits, and this share. One hour has 1/24 of a day's.
    least_at_clock_change: int = 3
    share_at_clock_change: float = 1 / 4

    # --- An audit
    # On a logarithmic scale, a slow wait lies above this quantile by `spreads` times its distance from the
    # median. A few slow cases in 100 move neither.
    high_quantile: float = 0.95
    spreads: float = 1.5
    # The least distance above that quantile, however steady the step is.
    least_doublings: float = 1.0
    # However erratic the step is, a wait is slow at this many times that quantile of whole cases. Without it,
    # the domestic declarations' waits of 283 to 357 days pass.
    long_cases: float = 4.0
    # A long case has more chances to wait long. Past this many events, its limits rise with the root of its
    # length.
    short_case: int = 10

    # --- Time left
    # The cases that a broader histogram counts as: that of all situations for one of a last event, that for
    # one of a state, and that for one of a band of time elapsed.
    parent_weights: tuple[float, ...] = (2.0, 20.0, 20.0)
    # A case is overdue once a smaller share of those like it were silent for as long.
    least_survival: float = 1e-3
    # A case weighs half as much as one that is newer by this share of all. That costs little if nothing
    # drifts.
    half_life: float = 1 / 16
    # The same for the chance of being late, the default first. A tail needs more cases than a median does: on
    # five real logs, a quarter gave a lower Brier score than a sixteenth, however cases were held out.
    deadline_half_lives: tuple[float, ...] = (1 / 4, 1 / 16, float("inf"))
    # Another weighting is chosen if its error is under this multiple of the default's.
    clearly_better: float = 0.95
    # To choose, the cases between two of these ranks are predicted from all earlier ones. It takes about
    # `validation_events` events, and at least `fewest_to_validate` cases.
    validation_edges: tuple[float, ...] = (0.4, 0.6, 0.8, 1.0)
    validation_events: int = 50_000
    fewest_to_validate: int = 100
    # A case counts only if it had time to reach this quantile of durations, since of later ones only the
    # quick have ended. At most `most_left_out` of the cases are left out for that.
    long_case_quantile: float = 0.95
    most_left_out: float = 0.5

    # --- Deadlines
    # Cases are of about the same age if they are in the same of so many parts of the deadline.
    deadline_bands: int = 12
    # Beside those, the estimate from cases of any age counts as this many.
    any_age_weight: float = 10.0
    # If fewer were followed up to the deadline, this share of the cases counts: those followed longest.
    least_settled_share: float = 0.1

    # --- Sampled logs
    # Cases start evenly over this many mean durations, so that few seem cut, but within a century of seconds.
    period_in_durations: int = 100
    longest_period: float = 100 * 365.25 * 86_400


TUNING = Tuning()
