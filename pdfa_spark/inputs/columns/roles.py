"""Find the columns that hold the case, the event and the time."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import is_list, is_text, mask
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.columns.names import (
    LIFECYCLE,
    OTHER_CASES,
    OTHER_EVENTS,
    USUAL,
    Field,
    Roles,
    classifiers_of,
    key,
    listed_names,
    missing_column,
    read_cases,
    spelled,
    usual,
)
from pdfa_spark.inputs.columns.time_columns import number_date_columns, time_columns, with_ties
from pdfa_spark.inputs.columns.values import encode
from pdfa_spark.inputs.format_1 import later_rules
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.tuning import TUNING
from pdfa_spark.model.reading import Reading

PATTERN_SIGN = re.compile(r"[\\(\[+*?]")
_STEPS = ("position", "pos", "ordinal", "order", "t")


class RoleFinder:
    """Takes a role's columns from its option, else from a model's reading if it fits, else by name."""

    def __init__(self, head: pa.Table, owner: str, options: Options, remembered: Reading) -> None:
        self.head, self.owner, self.options, self.remembered = head, owner, options, remembered
        self.names = head.column_names
        self.text = "line" if "line" in self.names else None  # the column that patterns look at
        self.judges_values = later_rules(remembered).roles_by_values

    def find(self, needs_case: bool) -> Roles:
        role, events = self._events()
        if role == "trace":
            self.names = [name for name in self.names if name != events[0].column]
            return Roles(self._chosen("case") or self._usual_case("id"), trace=events)
        self.text = self.text or (events[0].column if role == "message" else None)
        case = self._chosen("case")
        is_turned_off, case = case == (), self._usual_case() if case is None else case
        if needs_case and not is_turned_off and self._chosen("case") is None:
            case = self._complete_case(case)
        if not (case or is_turned_off) and needs_case:
            advice = "Name one with --case, or cut the log into windows with --window."
            if self.text:
                advice = r"Give --case a column, or a pattern such as 'session=(\w+)', or use --window."
            raise self._missing("case column with a usual name", advice)
        time = self._chosen("time")
        if time is None:
            used = {field.column for field in (*case, *events) if not field.pattern}
            others = self.head.drop_columns(list(used))
            time = tuple(map(Field, self._usual_time(others))) or self._step_numbers(case, used)
            if not time and later_rules(self.remembered).number_dates:
                time = tuple(map(Field, number_date_columns(others)))
        roles = Roles(case, time=time, **{role: events})
        roles = with_ties(roles, self.head, self.options.time_format or self.remembered.time_format)
        return self._with_lifecycle(roles)

    def _missing(self, column: str, advice: str) -> InputError:
        first = [values[0].as_py() for values in self.head.columns if len(values) and is_text(values.type)]
        has_json = any(re.match(r'\[?\s*{\s*"', text or "") for text in first)
        if has_json or any(map(pa.types.is_nested, self.head.schema.types)):
            advice += " To take nested values apart, use --query."
        return missing_column(self.owner, column, self.names, advice)

    def _with_lifecycle(self, roles: Roles) -> Roles:
        """Add the transition to an event's name, unless `--event` or the model leaves it out."""
        column = spelled(LIFECYCLE, self.names)
        asked = listed_names(self.options.event)
        if classifier := self._classifier(asked):
            is_wanted = LIFECYCLE in classifier
        elif roles.names()["event"] == self.remembered.event:
            is_wanted = self.remembered.lifecycle == (LIFECYCLE,)
        else:
            is_wanted = not asked and later_rules(self.remembered).lifecycle
        is_apart = roles.event and Field(str(column)) not in roles.event
        return replace(roles, lifecycle=(Field(column),)) if column and is_wanted and is_apart else roles

    def _classifier(self, asked: Sequence[str]) -> list[str]:
        """Return the columns of the classifier that `asked` names, unless a column has that name too."""
        declared = classifiers_of(self.head)
        name = spelled(asked[0], list(declared)) if len(asked) == 1 and asked[0] not in self.names else None
        return [] if name is None else declared[name]

    def _step_numbers(self, case: Sequence[Field], used: set[str]) -> tuple[Field, ...]:
        """Find a column such as `pos` whose numbers start at 0 or 1 and do not repeat within a case."""
        if any(is_list(self.head[field.column].type) for field in case):
            return ()
        owners = read_cases(self.head, case)[0].distinct().codes
        for name in (name for name in self.names if key(name) in _STEPS and name not in used):
            if is_list(self.head[name].type):
                continue
            numbers, steps = encode(self.head[name])
            is_number = mask(pc.match_substring_regex(numbers, r"^\d{1,6}$")).all()
            counts = is_number and pc.min(numbers.cast(pa.int64())).as_py() in (0, 1)
            if counts and len(set(zip(owners, steps, strict=True))) == len(steps):
                return (Field(name),)
        return ()

    def _events(self) -> tuple[str, tuple[Field, ...]]:
        roles = ("trace", "event", "message")
        if columns := self._classifier(listed_names(self.options.event)):
            return "event", _without_lifecycle(columns)
        for role in [role for role in roles if getattr(self.options, role)] or roles:
            if fields := self._chosen(role):
                return role, fields
        if later_rules(self.remembered).lifecycle and (default := classifiers_of(self.head).get("")):
            return "event", _without_lifecycle(default)
        arrays = [field.name for field in self.head.schema if is_list(field.type)]
        others = [name for name in self.names if name not in arrays]
        if usual(f"{USUAL['message']} {OTHER_EVENTS}", others):
            others = [name for name in others if not self._holds_row_ids(name)]
        guesses = (
            ("trace", usual(USUAL["trace"], arrays)),
            ("event", usual(USUAL["event"], others)),
            ("trace", usual("events", others)),  # as text, in a CSV
            ("message", usual(USUAL["message"], others)),
            ("trace", arrays[0] if len(arrays) == 1 else None),
            ("event", usual(OTHER_EVENTS, others)),
        )
        for role, name in guesses:
            if name:
                return role, (Field(name),)
        advice = "Name one with --event, a column of free text with --message, or one of arrays with --trace."
        if any(name[:1].isdigit() for name in self.names):
            advice = "If its first row is no header, name its columns with --columns. " + advice
        raise self._missing("event column with a usual name", advice)

    def _chosen(self, role: str) -> tuple[Field, ...] | None:
        if asked := listed_names(getattr(self.options, role)):
            return self._fields(role, asked)
        remembered = getattr(self.remembered, role)
        try:
            return self._fields(role, remembered) if remembered else None
        except InputError:
            return None

    def _fields(self, role: str, names: Sequence[str]) -> tuple[Field, ...]:
        fields: list[Field] = []
        for name in names:
            is_pattern = self.text and name not in self.names and PATTERN_SIGN.search(name)
            if is_pattern:
                fields.append(self._pattern(role, name))
            elif found := spelled(name, self.names):
                fields.append(Field(found))
            elif "," in name:
                fields += self._fields(role, name.split(","))
            elif name.lower() not in ("", "none") or role not in ("case", "time"):
                raise self._missing(f'column "{name}"', f"Name one with --{role}.")
        return tuple(fields)

    def _pattern(self, role: str, pattern: str) -> Field:
        field = Field(str(self.text), pattern, role)
        try:
            field.of(self.head.slice(0, 1))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise InputError(f"--{role} {pattern} is neither a column nor an RE2 pattern: {error}") from error
        return field

    def _usual_case(self, also: str = "") -> tuple[Field, ...]:
        """Find the case by its usual names. A column that is null in all first rows gives way to the next."""
        keys = f"{USUAL['case']} {also}"
        name = usual(keys, self.names)
        if name and not key(name).startswith("case") and self.head[name].null_count == len(self.head) > 0:
            name = usual(keys, [other for other in self.names if other != name]) or name
        return (Field(name),) if name else ()

    def _complete_case(self, case: tuple[Field, ...]) -> tuple[Field, ...]:
        """Replace a guessed case that many rows lack, as before a login, with one that all have.

        Where rows with no case are left out, as in a raw log, the guess stands.
        """
        may_lack = self.text == "line" or self.options.skip_bad_rows or self.remembered.skip_bad_rows
        if case and (may_lack or key(case[0].column).startswith("case")):
            return case
        if case and self._share_missing(case[0].column) <= TUNING.optional_share:
            return case
        keys = f"{USUAL['case']} {OTHER_CASES}"
        known = [name for name in self.names if key(name) in keys.split()]
        name = usual(keys, [name for name in known if not self._share_missing(name)])
        name = name or (None if case else usual(keys, known))
        return (Field(name),) if name else case

    def _share_missing(self, name: str) -> float:
        if pa.types.is_nested(self.head[name].type) or not len(self.head):
            return 0.0
        return float(encode(self.head[name]).missing().mean())

    def _holds_row_ids(self, name: str) -> bool:
        """Whether `name` is an `event_id` that tells rows apart, and is no code for a kind of event."""
        if key(name) != "eventid" or not self.judges_values or len(self.head) < TUNING.enough_to_doubt_codes:
            return False
        return len(encode(self.head[name]).names) > TUNING.distinct_events_share * len(self.head)

    def _usual_time(self, head: pa.Table) -> list[str]:
        """Find the time. Of several, a nested one with a usual name is best, and a start beats an end."""
        try:
            found = time_columns(head, self.owner)
        except InputError:
            by_leaf = {name.rpartition(".")[2]: name for name in head.column_names if "." in name}
            leaf = usual(USUAL["time"], list(by_leaf))
            rivals = [name for name in head.column_names if name.endswith(f".{leaf}")]
            if len(rivals) != 1 or not (found := time_columns(head.select(rivals), self.owner)):
                raise
        if self.judges_values and len(found) == 1 and key(found[0]).startswith(("end", "complete")):
            starts = [name for name in head.column_names if re.match("start|begin", key(name))]
            with suppress(InputError):
                return time_columns(head.select(starts), self.owner) or found
        return found


def _without_lifecycle(columns: Sequence[str]) -> tuple[Field, ...]:
    """Drop the transition from a classifier's columns, unless it is the only one. It has its own role."""
    return tuple(Field(name) for name in columns if name != LIFECYCLE or len(columns) == 1)
