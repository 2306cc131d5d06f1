"""The result of `diff`. `docs/reference/drift.md` describes each key."""

from pdfa_spark.core.results import Result
from pdfa_spark.questions.comparing.results import Differences


class ChangedPrefix(Result):
    """A beginning of cases, with its probability in each model."""

    prefix: list[str]
    before: float
    after: float


class Diff(Differences):
    """Whether a process has changed, by how much, and where."""

    changed: bool
    new_events: list[str]
    vanished_events: list[str]
    distance: float
    distance_error: float
    witness: list[str]
    prefixes: list[ChangedPrefix]
    kl_bits_per_event: float
    kl_bits_per_trace: float
    kl_standard_error: float
    traces: list[int | None]  # before and after; None for a model that was built by hand
    began_earlier: int
    open: int
