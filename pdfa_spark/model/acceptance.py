"""A cause of alarms that a user has declared fine. A model keeps these."""

from typing import NamedTuple


class Acceptance(NamedTuple):
    """It lapses in one of two ways, and the field of the other is None."""

    id: str  # of the cause
    updates_left: int | None = None
    until: str | None = None  # an ISO time with its zone
