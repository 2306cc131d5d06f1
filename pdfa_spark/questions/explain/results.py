"""The result of `explain`. `docs/reference/explain.md` describes each key."""

from pdfa_spark.core.results import Result


class Rule(Result):
    """A condition under which what follows one event differs. It is an association, and not a cause."""

    text: str
    attribute: str  # a column, or a name in angle brackets such as <hour> or <date>
    condition: str  # such as "> 1500" or "= Sales"
    value: str | None  # the condition as data: this value, or else above `low` and at most `high`
    low: float | None
    high: float | None
    given: str | None  # another rule's condition, if this one divides only the cases that meet that
    after: str | None  # None is the start of a case
    changes: str  # "next", "wait", "outcome" or "duration"
    event: str | None  # with "next" or "wait", the event that follows; None is the end of the case
    share_with: float | None
    share_without: float | None
    share_expected: float | None  # with the condition, if it made no difference
    wait_with: float | None  # the median, in seconds
    wait_without: float | None
    mean_wait_with: float | None
    mean_wait_without: float | None
    cases: int  # that meet the condition
    cases_without: int
    p_value: float
    gives_away: bool


class BetweenCounts(Result):
    """How many cases have the two events of `between`."""

    first: str
    second: str
    cases: int  # in which the second follows the first
    reversed_cases: int  # in which the second comes before the first


class Explanation(Result):
    """Which values go with the branches and the waits of a log, or with one target."""

    target: str | None  # in words; None for the branches and the waits
    cases: int
    sampled: int  # the cases in which rules were sought
    began_earlier: int
    open: int
    share: float | None  # of the cases that have the outcome, among those for which that is settled
    wait: float | None  # with `between`, the median time in seconds
    between: BetweenCounts | None
    attributes: list[str]  # the columns that were looked at
    case_attributes: list[str]  # those of them that have one value for a whole case
    ids: list[str]  # the columns that were left out as ids
    rules: list[Rule]
    periods: list[Rule]
    unlisted: int  # the rules and periods beyond `top`
