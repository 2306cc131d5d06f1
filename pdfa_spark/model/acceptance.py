"""Causes of alarms that a user has declared fine. A model keeps them in its summary."""

from collections.abc import Sequence

from pdfa_spark.core.results import Result


class Acceptance(Result):
    """It lapses in one of two ways, and the key of the other is None."""

    id: str  # of the cause
    updates_left: int | None
    until: str | None  # an ISO time with its zone


def after_update(accepted: Sequence[Acceptance]) -> list[Acceptance]:
    """Count one update against each acceptance, and drop those that have lapsed."""
    return [
        each if each.updates_left is None else Acceptance(each, updates_left=each.updates_left - 1)
        for each in accepted
        if each.updates_left != 1
    ]
