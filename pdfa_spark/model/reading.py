"""How a model's input was read, so that later commands read theirs in the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

TURNED_OFF = ("none",)  # in place of columns: the user asked for no case, or no time
EDITION = 2  # of the rules of reading; it goes up when a release would give an input other events


class Masking(NamedTuple):
    """How a message is prepared for its template. A model keeps it, so that its events never change."""

    masks: tuple[tuple[str, str], ...]  # RE2 patterns and their replacements, in order; they leave no digit
    word: str  # a Python pattern that finds each word
    outcome: str | None  # a Python pattern for the words that no wildcard stands for
    longest: int | None  # how many characters of a message are read


class SpanColumns(NamedTuple):
    """The columns that make a table's rows trees of spans. The service, if any, is the event's first."""

    id: str
    parent: str
    length: str  # the duration, or the end time
    unit: float | None  # the microseconds in a unit of the duration; None for an end time
    status: str | None
    kind: str | None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(filter(None, [self.id, self.parent, self.length, self.status, self.kind]))


@dataclass(frozen=True)
class Reading:
    """The input options as they were resolved. An empty field means that nothing is remembered."""

    format: str | None = None
    delimiter: str | None = None
    encoding: str | None = None  # only models of format 1 have one
    named_format: str | None = None  # the format that the file's name suggested, which may have been wrong
    as_parsed: bool = False  # as in format 1: Spark's quotes in CSV are not mended, and 1.10 in JSON is 1.1
    columns: tuple[str, ...] = ()  # the names, for files with no header row
    query: str | None = None
    # The columns or patterns of each role.
    case: tuple[str, ...] = ()
    event: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    trace: tuple[str, ...] = ()
    message: tuple[str, ...] = ()
    lifecycle: tuple[str, ...] = ()  # turned off in format 1, which knew no transition and no classifier
    attributes: tuple[str, ...] = ()  # a later input must have these columns, unlike those above
    spans: SpanColumns | None = None  # a later input must have such columns too, by any usual names
    time_format: str | None = None
    time_zone: str | None = None
    days_off: tuple[str, ...] = ()
    ties_from_top: bool = False  # as in format 1: ties keep the file's order, even if it runs newest first
    gap: str | None = None
    window: str | None = None
    stride: str | None = None
    where: str | None = None
    distinct: tuple[str, ...] = ()
    skip_bad_rows: bool = False
    # Raw log lines and free text.
    headers: tuple[str, ...] = ()  # a line has the first that fits it: an RE2 pattern, "json" or "logfmt"
    level: str | None = None  # the column that sets warnings and errors apart
    first_case_only: bool = False  # whether a line that names several cases belongs to the first alone
    keep_secrets: bool = False
    masking: Masking | None = None
    corrections: tuple[str, ...] = ()  # the user's templates, which come before the mined ones
    templates: tuple[str, ...] = ()
    edition: int = EDITION  # a model is read by the rules under which it was first learned

    def without_attributes(self) -> "Reading":
        """Forget the attributes, so that a command that uses only events and times needs no other column."""
        return replace(self, attributes=())

    def to_json(self) -> dict[str, Any]:
        """Give the fields that are set, as JSON values."""
        return {name: _as_json(value) for name, value in vars(self).items() if value}

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> "Reading":
        known = {field.name: _frozen(saved[field.name]) for field in fields(Reading) if field.name in saved}
        if masking := known.get("masking"):
            known["masking"] = Masking(**{name: _frozen(value) for name, value in masking.items()})
        if spans := known.get("spans"):
            known["spans"] = SpanColumns(**spans)
        known.setdefault("edition", 1)
        return Reading(**known)


def _as_json(value: Any) -> Any:
    if isinstance(value, Masking | SpanColumns):
        return {name: _as_json(part) for name, part in value._asdict().items()}
    return list(map(_as_json, value)) if isinstance(value, tuple) else value


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
