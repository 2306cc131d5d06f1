"""Finding when the process of one log changed, or how its groups of cases differ."""

from functools import partial
from typing import Any
from typing import overload as variant  # under its own name, Jedi would not find the input options

from pdfa_spark.core.files import PathLike
from pdfa_spark.core.progress import logged_warnings
from pdfa_spark.engines.choice import start_spark_if_asked
from pdfa_spark.inputs.keywords import InputOptions, Unpack, given_options, warn_of_attributes
from pdfa_spark.questions.changes.drawing import count_lengths
from pdfa_spark.questions.changes.group_sizes import GroupSizes
from pdfa_spark.questions.changes.groups import compare_groups
from pdfa_spark.questions.changes.over_time import changes_over_time
from pdfa_spark.questions.changes.reading import open_cases
from pdfa_spark.questions.changes.results import Changes, GroupChanges
from pdfa_spark.questions.comparing.compare import FALSE_ALARM_RATE, check_listing
from pdfa_spark.questions.public import public
from pdfa_spark.questions.reporting import check_report, write_changes_report
from pdfa_spark.storage.guard import OutputKind, has_signature

TOP = 5
CHANGES_FILE = OutputKind(
    "an earlier result of changes", has_signature(rb'^\{"changed": \w+, "p_value":'), (".json",)
)


@variant
def changes(
    data: Any,
    *,
    by: None = None,
    top: int = ...,
    false_alarm_rate: float = ...,
    report: PathLike | None = ...,
    **options: Unpack[InputOptions],
) -> Changes: ...


@variant
def changes(
    data: Any,
    *,
    by: str,
    top: int = ...,
    false_alarm_rate: float = ...,
    report: PathLike | None = ...,
    **options: Unpack[InputOptions],
) -> GroupChanges: ...


@public
def changes(
    data: Any,
    *,
    by: str | None = None,
    top: int = TOP,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    report: PathLike | None = None,
    **options: Unpack[InputOptions],
) -> Changes | GroupChanges:
    """Find when the process of a log changed or, with `by`, how the groups of cases in that column differ.

    Args:
        data: Any input of `learn`.
        by: A column whose values make the groups of cases to compare.
        top: The most rows in each list.
        false_alarm_rate: The highest chance of finding any change in noise.
        report: The path of a web page to write too.
    """
    options = given_options(**options)
    warn_of_attributes(options)
    options.pop("attributes", None)  # `by` is read in their place
    check_listing(top, false_alarm_rate)
    check_report(report, data)
    start_spark_if_asked(options.get("engine", "auto"), options.get("master"))
    measure = count_lengths if by is None else partial(GroupSizes.of, by)
    with logged_warnings() as warnings, open_cases(data, by, measure, dict(options)) as (log, cases, sizes):
        result: Changes | GroupChanges
        if by is None:
            result = changes_over_time(log, cases, sizes, false_alarm_rate, top)
        else:
            result = compare_groups(log, cases, sizes, false_alarm_rate, top)
        if report is not None:
            write_changes_report(report, data, log, cases, result, top, warnings)
    return result
