"""The constants of a run's verdict, each with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # Of each test: an ordinary night fails it about once in three years.
    significance: float = 0.001


TUNING = Tuning()
