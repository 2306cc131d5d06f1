"""What a comparison finds. `docs/reference/drift.md` describes each key."""

from pdfa_spark.core.results import Result


class ChangedShare(Result):
    """An event whose share of the steps changed. Each pair of counts is before and after."""

    event: str | None  # None is the end of a case
    before: float
    after: float
    counts: list[int]
    totals: list[int]
    p_value: float


class ChangedPair(ChangedShare):
    """An event whose chance changed after the event `previous`."""

    previous: str | None  # None is the start of a case


class ChangedStep(ChangedShare):
    """An event whose chance changed in one state. `prefix` is the commonest way to that state."""

    prefix: list[str]
    state: int | None  # of the first model; only `diff` gives it


class ChangedWait(Result):
    """A step that became slower or faster. `before` and `after` are its median waits, in seconds."""

    previous: str
    event: str
    change: str  # "slower" or "faster"
    before: float
    after: float
    means: list[float]
    counts: list[int]
    p_value: float


class Differences(Result):
    """The differences between two samples that exceed sampling noise. Each list has the surest first."""

    p_value: float
    changes: list[ChangedStep]
    changed_pairs: list[ChangedPair]
    changed_events: list[ChangedShare]
    changed_waits: list[ChangedWait] | None  # None unless both samples have times


def surest_share(found: Differences) -> ChangedShare | None:
    """The surest changed share in the most specific view that has any."""
    return next(iter(found.changes or found.changed_pairs or found.changed_events), None)
