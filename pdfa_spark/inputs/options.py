"""What a user can say about how an input is read."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import timedelta
from typing import Any, NamedTuple

from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.format_1 import LaterRules

FORMATS = (
    "csv", "parquet", "orc", "avro", "json", "delta", "iceberg", "table", "xes", "excel", "log",
    "lines", "id-lines", "pautomac", "abbadingo",
)  # fmt: skip
SECONDS = {"ms": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}

Columns = str | Sequence[str] | None
Duration = str | timedelta | None


@dataclass(frozen=True)
class Options:
    """None means not given."""

    format: str | None = None
    table: str | None = None
    columns: Columns = None  # of a file with no header row
    query: str | None = None
    case: Columns = None
    event: Columns = None
    time: Columns = None
    time_format: str | None = None
    time_zone: str | None = None
    days_off: Columns = None
    trace: str | None = None
    message: str | None = None
    attributes: Columns = None
    gap: str | None = None
    window: str | None = None
    stride: str | None = None
    where: str | None = None
    cases_where: str | None = None
    distinct: str | None = None
    skip_bad_rows: bool | None = None
    delimiter: str | None = None
    encoding: str | None = None
    complete: bool | None = None
    header: Columns = None  # of raw log lines
    templates: Any = None  # the path of a file
    keep_secrets: bool | None = None
    now: Any = None  # text, or a datetime
    allow_empty: bool | None = None
    rules: LaterRules = LaterRules()  # no option: they come from a model's `Reading`


def parse_options(keywords: Mapping[str, Any]) -> Options:
    known = [field.name for field in fields(Options) if field.name != "rules"]
    for name in keywords.keys() & {"state", "timeout", "redo"}:
        raise InputError(f"--{name} goes only with score and learn, which carry open cases from run to run.")
    for name in keywords.keys() - known:
        hint = "".join(f' Did you mean "{close}"?' for close in difflib.get_close_matches(name, known, 1))
        raise InputError(f'There is no option "{name}".{hint} The input options are: {", ".join(known)}.')
    given = {name: value for name, value in keywords.items() if value not in (None, (), [])}
    for name in given.keys() & {"gap", "window", "stride"}:
        given[name] = _as_text(given[name])
        parse_extent(given[name], name)
    options = Options(**given)
    if options.format not in (None, *FORMATS):
        raise InputError(f'There is no format "{options.format}". The formats are: {", ".join(FORMATS)}.')
    if len(given.keys() & {"event", "message", "trace"}) > 1:
        raise InputError("Give only one of --event, --message and --trace: each says where the events are.")
    if options.complete and options.now is not None:
        raise InputError("Give --complete or --now, not both: --now says that cases may still be open.")
    try:
        "".encode(options.encoding or "utf-8")
    except LookupError:
        raise InputError(f'There is no encoding "{options.encoding}". Try cp1252 or utf-16.') from None
    return options


class Extent(NamedTuple):
    """The length of a gap, a window or a stride: a duration, or a bare number of events or ticks."""

    amount: float
    is_duration: bool  # then the amount is in seconds


def parse_extent(text: str | None, option: str) -> Extent | None:
    """Parse a duration such as 30m or 1h30m, or a bare number. None if `text` is None or "none"."""
    if text is None or text.lower() == "none":
        return None
    term = rf"(\d+(?:\.\d+)?) *({'|'.join(SECONDS)})(?:ec|econd|ute|our|ay|eek)?s?\b *"
    spaced = re.sub(r"(?<=[a-z])(?=\d)", " ", text.lower())
    extent = Extent(0, False)
    if re.fullmatch(r"\d+(\.\d+)?", text):
        extent = Extent(float(text), False)
    elif re.fullmatch(f"({term})+", spaced):
        extent = Extent(sum(float(amount) * SECONDS[unit] for amount, unit in re.findall(term, spaced)), True)
    if extent.amount <= 0:
        raise InputError(f'--{option} cannot be "{text}". Give a number above 0, or a duration such as 30m.')
    return extent


def parse_duration(given: Duration, option: str) -> float | None:
    """Parse the value of `--option` into seconds. None if it is None or "none"."""
    text = None if given is None else _as_text(given)
    extent = parse_extent(text, option)
    if extent and not extent.is_duration:
        raise InputError(f'--{option} cannot be "{text}". Give a duration, such as 30s or 30d.')
    return extent.amount if extent else None


def _as_text(given: object) -> str:
    return f"{given.total_seconds():f}s" if isinstance(given, timedelta) else str(given)
