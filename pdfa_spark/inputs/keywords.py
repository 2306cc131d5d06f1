"""The keywords that every Python function takes along with `data`, declared for editors and type checkers."""

import os
import sys
from collections.abc import Sequence
from datetime import date, timedelta
from typing import TypedDict

if sys.version_info >= (3, 11):
    from typing import Unpack
else:
    from typing_extensions import Unpack

__all__ = ["EngineOptions", "InputOptions", "Unpack"]


class EngineOptions(TypedDict, total=False):
    """Where the work runs."""

    engine: str
    master: str | None


class InputOptions(EngineOptions, total=False):
    """How an input is read. Each is the command's option of that name; None means not given."""

    format: str | None
    case: str | Sequence[str] | None
    event: str | Sequence[str] | None
    time: str | Sequence[str] | None
    time_format: str | None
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
