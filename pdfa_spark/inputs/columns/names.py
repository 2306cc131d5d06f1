"""The names of columns, and the roles that columns play."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import TEXT, plain
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.columns.shapes import Shapes, first_values
from pdfa_spark.inputs.columns.values import Coded, as_text, combine, encode
from pdfa_spark.inputs.options import Options

# Best first, and as `key` spells them.
USUAL = {
    "case": "caseconceptname case caseid casekey casenumber traceid trace sessionid session seqid sequenceid "
    "blockid correlationid requestid processinstanceid workflowid runid jobid orderid ticketid ticket "
    "transactionid visitid userpseudoid userid user customerid visitorid deviceid patientid entityid "
    "anonymousid distinctid",
    "event": "conceptname event activity activityname eventname eventtype action eventtemplate symbol "
    "operation task page eventid",
    "time": "timetimestamp timestamp eventtime eventtimestamp completetimestamp mtimestamp datetime time ts "
    "occurredat starttimestamp starttime createdat endtimestamp endtime completetime step seq sequence "
    "sequencenumber stepnumber eventindex stepno stepnum stepindex seqno seqnum sequenceno sequencenum "
    "eventorder eventnumber eventseq",
    "trace": "events trace sequence activities symbols",
    "message": "message mmessage msg content logmessage log",
}
# The pieces of a pattern that can hold a bracket: an escape, a class, and the opening of a group.
_TOKENS = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|(\((?!\?)|\(\?P?<(\w+)>)")
# Events by another name. They come after a message, beside which they are more often ids of something else.
OTHER_EVENTS = (
    "activityid activitycode actionid actionname eventaction eventcode operationname taskname taskid"
)
# Cases by another name. They are taken only where a case is needed, and no usual one will do.
OTHER_CASES = "clientid accountid memberid browserid cookieid installid installationid"
LIFECYCLE = "lifecycle:transition"


@lru_cache(1 << 16)
def key(name: str) -> str:
    """Normalize a column's name, by dropping letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold()) or name


def spelled(name: str, names: Sequence[str]) -> str | None:
    """Find `name` among `names`, whatever its case, spaces and punctuation. None if it is not there."""
    return name if name in names else next((other for other in names if key(other) == key(name)), None)


def usual(keys: str, names: Sequence[str]) -> str | None:
    """Find the one of `names` that comes first in `keys`, a list of usual names between spaces."""
    by_key = {key(name): name for name in reversed(names)}
    return next((each if each in names else by_key[each] for each in keys.split() if each in by_key), None)


def is_message_column(name: str) -> bool:
    return key(name) in USUAL["message"].split()


def missing_column(owner: str, name: str, names: Sequence[str], advice: str) -> InputError:
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return InputError(f"{owner} has no {name}. Its columns are: {listed[:1000]}. {advice}")


def with_classifiers(head: pa.Table, classifiers: Mapping[str, Sequence[str]]) -> pa.Table:
    """Attach the sets of columns that a file says name an event to its `head`. "" is the default."""
    return head.replace_schema_metadata({"classifiers": json.dumps(classifiers)})


def classifiers_of(head: pa.Table) -> dict[str, list[str]]:
    return json.loads((head.schema.metadata or {}).get(b"classifiers", "{}"))


def roles_of(names: Sequence[str], options: Options) -> set[str]:
    """Find the roles that `names` could fill, as usual names or as the options give them."""
    keys = set(map(key, names))
    return {role for role in USUAL if keys & _role_keys(role, *listed_names(getattr(options, role)))}


@lru_cache(64)
def _role_keys(role: str, *asked: str) -> frozenset[str]:
    return frozenset([*USUAL[role].split(), *map(key, filter(None, ",".join(asked).split(",")))])


@dataclass(frozen=True)
class Field:
    """A column, or the part of it that a pattern picks out."""

    column: str
    pattern: str | None = None
    role: str = ""

    def __str__(self) -> str:
        return self.pattern or self.column

    def of(self, table: pa.Table) -> pa.Array | pa.ChunkedArray:
        if self.pattern is None:
            return table[self.column]
        pattern = with_one_group(self.pattern, self.role)
        return first_values(Shapes(as_text(plain(table[self.column])), pattern), pattern)


def with_one_group(pattern: str, role: str) -> str:
    """Leave one group in `pattern`, named `value`: that named `role`, else the first, else the match."""
    groups = [found for found in _TOKENS.finditer(pattern) if found[1]]
    if not groups:
        return f"(?P<value>{pattern})"
    chosen = next((found for found in groups if found[2] == role), groups[0]).start()
    return _TOKENS.sub(lambda found: "(?P<value>" if found.start() == chosen else _plain(found), pattern)


def with_groups(pattern: str, names: Sequence[str]) -> str:
    """Make `pattern` capture only the groups in `names`."""
    return _TOKENS.sub(lambda found: found[0] if found[2] in names else _plain(found), pattern)


def group_names(pattern: str) -> list[str]:
    return [found[2] for found in _TOKENS.finditer(pattern) if found[2]]


def _plain(token: re.Match[str]) -> str:
    return "(?:" if token[1] else token[0]


@dataclass(frozen=True)
class Roles:
    """The fields that hold the case, the event, the time and so on."""

    case: tuple[Field, ...] = ()
    event: tuple[Field, ...] = ()
    time: tuple[Field, ...] = ()
    trace: tuple[Field, ...] = ()
    message: tuple[Field, ...] = ()
    ties: tuple[Field, ...] = ()  # they order the events that have the same time
    lifecycle: tuple[Field, ...] = ()  # its transition is added to the event's name

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(field.column for fields in vars(self).values() for field in fields))

    def names(self) -> dict[str, tuple[str, ...]]:
        """List the columns or patterns of each role."""
        names = {role: tuple(map(str, getattr(self, role))) for role in USUAL}
        return names | {"time": tuple(map(str, self.time + self.ties))}


def read_cases(table: pa.Table, fields: Sequence[Field]) -> tuple[Coded, Array]:
    """Read the case of each row, and whether it is missing. With no `fields`, all rows are one case."""
    if not fields:
        return Coded(pa.array([""], TEXT), np.zeros(len(table), np.int32)), np.zeros(len(table), bool)
    parts = [encode(field.of(table)) for field in fields]
    return combine(parts), np.logical_or.reduce([part.missing() for part in parts])


def listed_names(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names or ()]
