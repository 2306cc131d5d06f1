"""The ledger of a model: an entry for each input that it has learned."""

from collections import defaultdict
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from pdfa_spark.core.errors import InputError
from pdfa_spark.incremental.ledger.comparison import Arrival, Relation, compare
from pdfa_spark.incremental.ledger.entry import Entry, FileRecord
from pdfa_spark.incremental.tuning import TUNING
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part, Tables
from pdfa_spark.model.record import Model
from pdfa_spark.traces.identity import Digests

_HASHES, _TEXTS = pa.list_(pa.uint64()), pa.list_(pa.string())
_RUNS = pa.schema(
    {"run": pa.int64(), "witnesses": _HASHES}
    | dict.fromkeys(("digest", "case_digest", "event_digest"), pa.string())
)
_INPUTS = pa.schema(
    dict.fromkeys(("source", "fingerprint", "filter", "table", "opening", "checksum", "stamp"), pa.string())
    | {"run": pa.int64(), "size": pa.int64(), "partition": _TEXTS, "columns": _TEXTS, "witnesses": _HASHES}
)
# The field of a `FileRecord` that each saved column holds.
_FIELDS = {name: name for name in _INPUTS.names if name != "run"} | {
    "source": "address",
    "fingerprint": "content",
    "witnesses": "row_hashes",
}


@dataclass(frozen=True)
class Ledger(Part):
    entries: tuple[Entry, ...] = ()  # oldest first

    @staticmethod
    def of(model: Model | None) -> "Ledger":
        return (model.part(Ledger) if model else None) or Ledger()

    @property
    def files(self) -> list[FileRecord]:
        return [file for entry in self.entries for file in entry.files]

    @property
    def sampled_events(self) -> list[int]:
        return [each for entry in self.entries for each in entry.sketch]

    def has_log(self, digests: Digests) -> bool:
        """Whether the log with these digests is one of the inputs, or all of them together."""
        own = [entry.digests for entry in self.entries if entry.digests]
        return bool(own) and any(map(digests.match, [*own, sum(own, Digests())]))

    def has_learned(self, new: Arrival) -> bool:
        """Whether the model has learned all of this input."""
        return new.has_only_known_files or any(compare(new, old) is Relation.SAME for old in self.entries)

    def check_new(self, new: Arrival, dropped: Set[int] = frozenset()) -> None:
        """Refuse an input that overlaps an earlier one, unless a state has `dropped` the repeated events."""
        found = new.content.found.keys() & self.sampled_events
        if found and found <= dropped:
            return
        for earlier in self.entries:
            if compare(new, earlier) is Relation.OVERLAPPING:
                raise InputError(
                    f"The input holds rows that the model has learned already{_cause(earlier)}. They would "
                    "count twice. Choose only the new rows with --where, such as \"day = '2024-03-01'\", or "
                    "learn from everything without --from. With --state, --redo replaces the last input by a "
                    "repaired one."
                )

    def extended(self, new: Arrival) -> "Ledger":
        """Add the entry of `new`, and forget the oldest details, so that the ledger stays bounded."""
        if new.content.digests == Digests():  # an empty input
            return self
        absent = [file for file in self.files if file not in new.left_out]
        forgotten = set(absent[: -TUNING.most_files])
        first, *later = [*(_with_files(old, forgotten, new.left_out) for old in self.entries), new.entry]
        older, latest = later[: -TUNING.detailed_entries], later[-TUNING.detailed_entries :]
        surplus = 1 + len(later) - TUNING.most_entries
        kept = [entry.shortened() for place, entry in enumerate(older) if place >= surplus or entry.files]
        return Ledger((first, *kept, *latest))

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "Ledger | None":
        if "inputs" not in tables:
            return None
        runs, files = tables["runs"].to_pylist(), defaultdict(list)
        for row in tables["inputs"].to_pylist():  # a file that has outlived its run goes with the oldest
            files[max(row["run"], runs[0]["run"])].append(_file_of(row))
        return Ledger(tuple(_entry_of(row, files[row["run"]]) for row in runs))

    def to_tables(self) -> dict[str, pa.Table]:
        runs, inputs = [], []
        for run, entry in enumerate(self.entries, 1):
            traces, cases = entry.digests or Digests()
            digests = {"digest": traces, "case_digest": cases, "event_digest": entry.event_digest}
            runs.append({"run": run, "witnesses": entry.sketch} | {k: _hex(v) for k, v in digests.items()})
            for file in entry.files:
                inputs.append({"run": run} | {name: getattr(file, key) for name, key in _FIELDS.items()})
        return {"runs": pa.Table.from_pylist(runs, _RUNS), "inputs": pa.Table.from_pylist(inputs, _INPUTS)}


def _cause(earlier: Entry) -> str:
    """The part of the refusal that says where the repeated rows come from."""
    if not earlier.files:
        return ", from the data of an earlier run"
    if earlier.files[0].table:
        return (
            ": the table was compacted, updated or had rows deleted since, or all of it is read again, or "
            "--where overlaps an earlier one"
        )
    return f", from {earlier.files[0].name}{' or a file learned with it' if earlier.files[1:] else ''}"


def _with_files(entry: Entry, forgotten: Set[FileRecord], stamps: Mapping[FileRecord, str]) -> Entry:
    files = (replace(old, stamp=stamps.get(old, old.stamp)) for old in entry.files if old not in forgotten)
    return replace(entry, files=tuple(files))


def _file_of(row: dict[str, Any]) -> FileRecord:
    values = {
        key: tuple(row[name]) if type(row[name]) is list else row[name] for name, key in _FIELDS.items()
    }
    return FileRecord(**values)  # type: ignore[arg-type]


def _entry_of(row: dict[str, Any], files: list[FileRecord]) -> Entry:
    digests = Digests(int(row["digest"], 16), _from_hex(row["case_digest"]))
    return Entry(tuple(files), _from_hex(row.get("event_digest")), tuple(row["witnesses"]), digests)


def _hex(digest: int | None) -> str:
    return "" if digest is None else f"{digest:016x}"


def _from_hex(text: str | None) -> int | None:
    return int(text, 16) if text else None
