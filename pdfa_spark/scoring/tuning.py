"""The constants of a run's verdict and summary, each with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # Of each test: an ordinary night fails it about once in three years.
    significance: float = 0.001
    # Standard errors above its average at which a count would be an excess, were that average known exactly.
    doubtful_errors: float = 4.0
    # An acceptance must not hide a fault for good. By a month of nights, a model has learned a real change.
    accepted_updates: int = 30
    # Distinct causes, and new events, that are counted. It bounds the driver's memory where events hold ids.
    counted_causes: int = 10_000
    listed_causes: int = 100  # in a summary, beside all the accepted ones
    examples: int = 3  # cases for each cause


TUNING = Tuning()
