"""Finding when the process of one log changed, or how its groups of cases differ."""

from typing import Any

from pdfa_spark.core.files import PathLike
from pdfa_spark.core.results import Result
from pdfa_spark.engines.choice import start_spark_if_asked
from pdfa_spark.questions.changes.analysis import changes_over_time
from pdfa_spark.questions.changes.groups import compare_groups
from pdfa_spark.questions.changes.reading import open_cases
from pdfa_spark.questions.diff.diff import FALSE_ALARM_RATE, check_listing
from pdfa_spark.questions.reporting import check_report, write_changes_report
from pdfa_spark.storage.guard import OutputKind, has_signature

TOP = 5
CHANGES_FILE = OutputKind(
    "an earlier result of changes", has_signature(rb'^\{"changed": \w+, "p_value":'), (".json",)
)


def changes(
    data: Any,
    *,
    by: str | None = None,
    top: int = TOP,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    report: PathLike | None = None,
    **input_options: Any,
) -> Result:
    """When the process of a log changed, or with `by` how the groups of cases in that column differ.

    `data` is any input of `learn`, and `report` the path of a page to write. `docs/changes.md` lists the keys
    of the result.
    """
    check_listing(top, false_alarm_rate)
    check_report(report, data)
    start_spark_if_asked(input_options.get("engine", "auto"), input_options.get("master"))
    with open_cases(data, by, input_options) as (log, cases):
        if by is None:
            result = changes_over_time(cases, log, false_alarm_rate, top)
        else:
            result = compare_groups(cases, by, log, false_alarm_rate, top)
        if report is not None:
            write_changes_report(report, data, log, cases, result, top)
    return Result(result)
