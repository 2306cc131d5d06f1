"""The results of `changes`. `docs/reference/changes.md` describes each key."""

from pdfa_spark.core.results import Result
from pdfa_spark.questions.comparing.results import Differences


class Stretch(Result):
    """A run of cases. `start` and `end` are the times at which its first and its last case began."""

    first_case: int
    last_case: int
    cases: int
    start: str | None
    end: str | None


class StepSeries(Result):
    """The share or the median wait of one step in each bin, under the key "values".

    That key is no attribute, since every dict has a method of its name.
    """

    kind: str  # "share" or "wait"
    prefix: list[str]  # only for a step in a state
    previous: str | None  # only for a pair of events, or a wait
    event: str | None


class ChangePoint(Differences):
    """One change, with the differences between the stretches before and after it."""

    case_number: int
    time: str | None
    cases: list[int]  # that were compared, before and after
    gradual: Stretch | None
    horizon: float | None
    series: list[StepSeries]


class Changes(Result):
    """When the process of a log changed."""

    changed: bool | None  # None if the cases are too few to tell
    p_value: float | None
    cases: int
    order: str  # "start" or "input"
    sampled: int
    searched: int
    visible_shift: float | None
    shortest_stretch: int | None
    changes: list[ChangePoint]
    stretches: list[Stretch]
    bins: list[Stretch]


class CaseGroup(Result):
    """The cases that have one value in the column `by`, or a number in one band."""

    name: str | None  # None for the cases with no value
    cases: int
    compared: bool


class Contrast(Differences):
    """One group against a larger one. In the lists, `before` is `against` and `after` is `group`."""

    group: str | None
    against: str | None
    differs: bool
    cases: list[int]  # that were compared, of `against` and of `group`
    horizon: float | None
    dates: str | None  # of the two groups: "alike", "matched" or "apart"; None if the log tells none


class GroupChanges(Result):
    """How the groups of a log's cases differ."""

    changed: bool | None  # None if no two groups could be compared
    p_value: float | None
    cases: int
    by: str
    groups: list[CaseGroup]
    mixed_cases: int
    contrasts: list[Contrast]
