"""The keywords that every Python function takes along with `data`: their types, and what each means."""

import os
import sys
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import Any, TypedDict, cast

from pdfa_spark.core.progress import warn
from pdfa_spark.inputs.format_1 import LaterRules
from pdfa_spark.inputs.options import FORMATS, Options, parse_options

if sys.version_info >= (3, 11):
    from typing import Unpack as Unpack
else:
    from typing_extensions import Unpack as Unpack


class InputOptions(TypedDict, total=False):
    """How an input is read, and on which engine. `MEANINGS` describes each. None means not given."""

    format: str | None
    table: str | None
    columns: str | Sequence[str] | None
    query: str | None
    case: str | Sequence[str] | None
    event: str | Sequence[str] | None
    time: str | Sequence[str] | None
    time_format: str | None
    time_zone: str | None
    days_off: str | Sequence[str] | None
    trace: str | None
    message: str | None
    attributes: str | Sequence[str] | None
    templates: str | os.PathLike[str] | None
    header: str | Sequence[str] | None
    keep_secrets: bool | None
    gap: str | float | timedelta | None
    window: str | int | timedelta | None
    stride: str | int | timedelta | None
    where: str | None
    cases_where: str | None
    distinct: str | None
    now: str | date | None
    complete: bool | None
    skip_bad_rows: bool | None
    allow_empty: bool | None
    delimiter: str | None
    encoding: str | None
    engine: str
    master: str | None


# Both --help and help() show these.
MEANINGS = {
    "format": f"The input's format, where its name does not tell: {', '.join(FORMATS)}.",
    "table": "The table or view to read, where the input is a database.",
    "columns": "The names (a,b,c) of the columns of a file that has no header row.",
    "query": "Reshape each row first: SELECT ... FROM input, in DuckDB's SQL. none turns it off.",
    "case": "The id of a case, such as an order: a column, several (a,b), or a pattern over a log line.",
    "event": "What happened: a column, several (a,b), or an XES classifier.",
    "time": "The column of times or step numbers. With a,b, b breaks ties. none keeps the file's order.",
    "time_format": (
        "How to read times: day-first, month-first, year-first, a pattern (%d/%m/%Y), a unit (ms), "
        "serial, digits or numbers."
    ),
    "time_zone": "The zone of times that name none, such as Europe/Berlin; or none.",
    "days_off": "Days that do not count in waits: weekdays, countries and dates (sat,sun,NL); or none.",
    "trace": "A column that holds whole traces as arrays.",
    "message": "A column of free text, whose templates become the events.",
    "attributes": "The columns (a,b) whose values are learned or judged, such as the user; or none.",
    "templates": "A file of your own templates, which come before the mined ones.",
    "header": "A pattern for the header of raw log lines, where the learned one is wrong; or none.",
    "keep_secrets": "Leave passwords, tokens and e-mail addresses in messages unmasked.",
    "gap": "Cut a case wherever it pauses for longer than this, such as 30m.",
    "window": "Cut into windows of this many events (100), or of this duration (5m).",
    "stride": "How far each window starts after the last. By default they do not overlap.",
    "where": "Read only the rows, and partitions, that meet this SQL condition.",
    "cases_where": "Read the whole of each case that has a row that meets this SQL condition.",
    "distinct": "The column with a row's id, so that a row that was delivered twice counts once.",
    "now": "The time up to which the input runs. Cases may still be open then.",
    "complete": "Every case is whole: none began earlier or is still open.",
    "skip_bad_rows": "Leave out rows that are broken or lack a case, event or time, and count them.",
    "allow_empty": "An input with no rows, or a missing partition of one, is no error.",
    "delimiter": "The character between CSV fields, if not a comma, semicolon, tab or bar.",
    "encoding": "The encoding of text files, if not UTF-8 and with no byte-order mark.",
    "engine": "auto, embedded or spark. Auto means Spark under spark-submit, with a master, and for a "
    "Spark DataFrame or a catalog table.",
    "master": "A Spark master, such as local[4].",
}


def given_options(*, engine: str = "auto", master: str | None = None, **options: Any) -> InputOptions:
    """Check the options before any work starts, and return those that are not None."""
    parse_options(options)
    # Jedi does not read `Unpack`. It finds a function's keywords by following `**options` to this call.
    Options(rules=LaterRules(), **options)
    every = {"engine": engine, "master": master, **options}
    return cast(InputOptions, {name: value for name, value in every.items() if value is not None})


def warn_if_unused(options: InputOptions, names: Iterable[str], reason: str) -> None:
    """Warn of each option in `names` that was given, since for this `reason` it changes nothing."""
    for name in names:
        if options.get(name) is not None:
            warn("--%s has no effect, since %s.", name.replace("_", "-"), reason)


def warn_of_input_options(options: InputOptions) -> None:
    """For a call that reads no log. The engine still matters, since Spark's settings say what paths mean."""
    warn_if_unused(options, (name for name in options if name not in ("engine", "master")), "no log is read")


def warn_of_attributes(options: InputOptions) -> None:
    """For a call that looks only at events and times."""
    warn_if_unused(options, ["attributes"], "this command looks at no values")
