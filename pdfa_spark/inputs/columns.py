"""Which columns hold the case, the event and the time."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.errors import InputError
from pdfa_spark.inputs import spellings
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.values import is_list, is_text, plain

# Best first, and as `key` spells them.
USUAL = {
    "case": "case caseconceptname caseid casekey casenumber traceid trace sessionid session seqid sequenceid "
    "blockid correlationid requestid processinstanceid workflowid runid jobid orderid ticketid ticket "
    "transactionid visitid userid user customerid visitorid deviceid patientid entityid",
    "event": "event conceptname activity activityname eventname eventtype action eventtemplate symbol "
    "operation task page eventid",
    "time": "timetimestamp timestamp eventtime eventtimestamp completetimestamp mtimestamp datetime time ts "
    "occurredat starttimestamp starttime createdat endtimestamp endtime completetime step seq sequence "
    "sequencenumber stepnumber eventindex position",
    "trace": "events trace sequence activities symbols",
    "message": "message mmessage msg content logmessage",
}
_PATTERN = re.compile(r"[\\(\[+*?]")


def key(name: str) -> str:
    """A column's name without what people vary: letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold()) or name


def spelled(name: str, names: Sequence[str]) -> str | None:
    """How `names` spell this name."""
    return name if name in names else next((other for other in names if key(other) == key(name)), None)


def missing_column(owner: str, name: str, names: Sequence[str], advice: str) -> InputError:
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return InputError(f"{owner} has no {name}. Its columns are: {listed[:1000]}. {advice}")


def roles_among(names: Sequence[str], options: Options) -> int:
    """How many roles these names could fill: the mark of a header."""
    keys = set(map(key, names))
    asked = {role: ",".join(_listed(getattr(options, role))).split(",") for role in USUAL}
    return sum(
        not keys.isdisjoint([*USUAL[role].split(), *map(key, filter(None, asked[role]))]) for role in USUAL
    )


@dataclass(frozen=True)
class Field:
    """A column, or the part of it that a pattern picks out."""

    column: str
    pattern: str | None = None

    def __str__(self) -> str:
        return self.pattern or self.column

    def of(self, table: pa.Table) -> pa.Array | pa.ChunkedArray:
        if self.pattern is None:
            return table[self.column]
        return pc.extract_regex(plain(table[self.column]), _with_one_group(self.pattern)).flatten()[0]


def _with_one_group(pattern: str) -> str:
    """Arrow wants every group named. The first is the value; with none, the whole match is."""
    names = iter(["(?P<value>"])
    tokens = r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|(\((?!\?)|\(\?P?<\w+>)"
    named = re.sub(tokens, lambda found: next(names, "(?:") if found[1] else found[0], pattern)
    return f"(?P<value>{pattern})" if next(names, None) else named


@dataclass(frozen=True)
class Roles:
    case: tuple[Field, ...] = ()
    event: tuple[Field, ...] = ()
    time: tuple[Field, ...] = ()
    trace: tuple[Field, ...] = ()
    message: tuple[Field, ...] = ()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(field.column for role in USUAL for field in getattr(self, role)))

    def to_json(self) -> dict[str, list[str]]:
        return {role: [str(field) for field in fields] for role in USUAL if (fields := getattr(self, role))}


def _listed(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names or ()]


class RoleFinder:
    """Options are demands. What a model remembers is preferred where it fits, and then the usual names."""

    def __init__(self, head: pa.Table, owner: str, options: Options, remembered: Mapping[str, Any]) -> None:
        self.head, self.owner, self.options, self.remembered = head, owner, options, remembered
        self.names = head.column_names
        self.text: str | None = None  # the column that patterns look at

    def find(self, needs_case: bool) -> Roles:
        self.text = "line" if "line" in self.names else None
        role, events = self._events()
        if role == "trace":
            self.names = [name for name in self.names if name != events[0].column]
            return Roles(
                self._chosen("case") or self._usual("case") or self._usual("case", ["id"]), trace=events
            )
        self.text = self.text or (events[0].column if role == "message" else None)
        case = self._chosen("case")
        case = self._usual("case") if case is None else case
        if not case and needs_case:
            advice = "Name one with --case, or cut the log into windows with --window."
            if self.text:
                advice = r"Give --case a column, or a pattern such as 'session=(\w+)', or use --window."
            raise missing_column(self.owner, "case column with a usual name", self.names, advice)
        time = self._chosen("time")
        return Roles(case, time=self._time((*case, *events)) if time is None else time, **{role: events})

    def _events(self) -> tuple[str, tuple[Field, ...]]:
        roles = [role for role in ("trace", "event", "message") if getattr(self.options, role)]
        for find in (self._chosen, self._usual):
            for role in roles or ("event", "trace", "message"):
                fields = find(role) or ()
                if fields and (role == "trace") == is_list(self.head[fields[0].column].type):
                    return role, fields
                if (
                    fields
                    and role == "trace"
                    and (roles or find == self._chosen or key(str(fields[0])) == "events")
                ):
                    return role, fields  # text, to be split
        arrays = [name for name in self.names if is_list(self.head[name].type)]
        if len(arrays) == 1 and not self.options.message:
            return "trace", (Field(arrays[0]),)
        advice = "Name one with --event, a column of free text with --message, or one of arrays with --trace."
        raise missing_column(self.owner, "event column with a usual name", self.names, advice)

    def _chosen(self, role: str) -> tuple[Field, ...] | None:
        if asked := _listed(getattr(self.options, role)):
            return self._fields(role, asked)
        try:
            return self._fields(role, self.remembered[role]) if self.remembered.get(role) else None
        except InputError:
            return None

    def _fields(self, role: str, names: list[str]) -> tuple[Field, ...]:
        fields: list[Field] = []
        for name in names:
            is_pattern = self.text and name not in self.names and _PATTERN.search(name)
            if is_pattern:
                fields.append(self._pattern(role, name))
            elif found := spelled(name, self.names):
                fields.append(Field(found))
            elif "," in name:
                fields += self._fields(role, name.split(","))
            elif name.lower() not in ("", "none") or role not in ("case", "time"):
                raise missing_column(self.owner, f'column "{name}"', self.names, f"Name one with --{role}.")
        return tuple(fields)

    def _pattern(self, role: str, pattern: str) -> Field:
        field = Field(str(self.text), pattern)
        try:
            field.of(self.head.slice(0, 1))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise InputError(f"--{role} {pattern} is neither a column nor an RE2 pattern: {error}") from error
        return field

    def _usual(self, role: str, usual: Sequence[str] = ()) -> tuple[Field, ...]:
        found = (spelled(name, self.names) for name in usual or USUAL[role].split())
        return next(((Field(name),) for name in found if name), ())

    def _time(self, taken: Sequence[Field]) -> tuple[Field, ...]:
        used = [field.column for field in taken if not field.pattern]
        dated = [name for name in self.names if name not in used and self._holds_dates(name)]
        usual = tuple(field for field in self._usual("time") if field.column not in used)
        if usual:
            days = self._usual("time", ["date", "day", "eventdate"])
            time_only = key(usual[0].column).endswith("time") and self._holds_times_of_day(usual[0].column)
            return days + usual if time_only else usual
        # Passing over a time with an unusual name would silently give the order of the file.
        dated = dated or [
            name for name in self.names if re.search("timestamp|epoch|time$|timems$", key(name))
        ]
        dated = [name for name in dated if name not in used and not name.startswith("case:")]
        if len(dated) > 1:
            raise InputError(
                f"{self.owner} has several columns that could be the time: {', '.join(dated)}. "
                "Name one with --time, or keep the order of the rows with --time none."
            )
        clocks = [
            name for name in self.names if dated and name not in used and self._holds_times_of_day(name, ":")
        ]
        return tuple(map(Field, dated + clocks[: len(clocks) == 1 and not self._holds(dated[0], ":")]))

    def _holds(self, name: str, pattern: str) -> bool:
        values = plain(self.head[name])
        if not (is_text(values.type) or pa.types.is_temporal(values.type)):
            return False
        return (pc.mean(pc.match_substring_regex(values.cast(pa.string()), pattern)).as_py() or 0) > 0.5

    def _holds_dates(self, name: str) -> bool:
        kind = self.head[name].type
        return pa.types.is_timestamp(kind) or pa.types.is_date(kind) or self._holds(name, spellings.DATED)

    def _holds_times_of_day(self, name: str, also: str = "") -> bool:
        return self._holds(name, r"^\d\d?:\d\d" if also else r"^(\d\d?:\d\d|\d{6}$)")
