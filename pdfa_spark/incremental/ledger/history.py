"""The inputs that a model has learned from, so that an update counts none of them twice."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.sources.fingerprints import Fingerprint
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part, Tables
from pdfa_spark.model.record import Model
from pdfa_spark.traces.identity import Digests

# These bound the history, however many updates there are.
MOST_RUNS = 4000  # over ten years of nights
MOST_FILES = 10_000  # beside those that the last input held
DETAILED_RUNS = 30  # the latest ones keep all their hashes, as does the first
FEW_WITNESSES = 16  # what the other runs keep

_HASHES, _TEXTS = pa.list_(pa.uint64()), pa.list_(pa.string())
_RUNS = pa.schema(
    {"run": pa.int64(), "digest": pa.string(), "case_digest": pa.string(), "witnesses": _HASHES}
)
_INPUTS = pa.schema(
    dict.fromkeys(("source", "fingerprint", "filter", "table", "opening", "checksum", "stamp"), pa.string())
    | {"run": pa.int64(), "size": pa.int64(), "partition": _TEXTS, "columns": _TEXTS, "witnesses": _HASHES}
)
# The field of a `SourceRecord` that a saved column holds, where their names differ.
_FIELDS = {"source": "address", "fingerprint": "content", "witnesses": "row_hashes"}


@dataclass(frozen=True)
class SourceRecord(Fingerprint):
    """What a model keeps of one file or table: its fingerprint, and perhaps hashes of some rows."""

    columns: tuple[str, ...] = ()  # those that were hashed
    row_hashes: tuple[int, ...] = ()
    run: int = 0  # the number of the run that learned it

    def covers(self, other: Fingerprint) -> bool:
        """Whether its filter let through all the rows that the other's does."""
        return self.filter in ("", other.filter)

    def may_lie_in(self, partition: tuple[str, ...]) -> bool:
        """False if a partition column has one value here and another there."""
        pairs = {*self.partition, *partition}
        columns = {pair.partition("=")[0] for pair in pairs}
        return len(columns) == len(pairs)


@dataclass(frozen=True)
class Run:
    """What a model keeps of the content of one run's input."""

    digests: Digests = Digests()
    witnesses: tuple[int, ...] = ()  # of its events, if they have dates


@dataclass(frozen=True)
class Sources:
    """One run's input, compared with those of earlier runs."""

    records: tuple[SourceRecord, ...] = ()  # its new files, or its table; data in memory has none
    run: Run | None = None  # once its content is known
    all_learned: bool = False  # whether the model has learned from all of it
    repeated: SourceRecord | None = None  # an earlier source, some of whose rows it holds
    learned_events: frozenset[int] = frozenset()  # the witnesses of earlier runs that are among its events
    left_out: Mapping[SourceRecord, str] = field(default_factory=dict)  # learned files, with their new stamps

    @property
    def names(self) -> list[str]:
        return [record.name for record in self.records]


NO_SOURCES = Sources()


@dataclass(frozen=True)
class History(Part):
    runs: Mapping[int, Run] = field(default_factory=dict)  # by number
    records: tuple[SourceRecord, ...] = ()  # oldest first

    @staticmethod
    def of(model: Model | None) -> "History":
        return (model.part(History) if model else None) or History()

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "History | None":
        if "inputs" not in tables:
            return None
        runs = {}
        for row in tables["runs"].to_pylist():
            digests = Digests(
                int(row["digest"], 16), int(row["case_digest"], 16) if row["case_digest"] else None
            )
            runs[row["run"]] = Run(digests, tuple(row["witnesses"]))
        return History(runs, tuple(map(_record, tables["inputs"].to_pylist())))

    def to_tables(self) -> dict[str, pa.Table]:
        runs = [
            dict(zip(_RUNS.names, (number, *map(_hex, run.digests), run.witnesses), strict=True))
            for number, run in self.runs.items()
        ]
        inputs = [
            {name: getattr(each, _FIELDS.get(name, name)) for name in _INPUTS.names} for each in self.records
        ]
        return {"runs": pa.Table.from_pylist(runs, _RUNS), "inputs": pa.Table.from_pylist(inputs, _INPUTS)}

    def records_by_run(self) -> dict[int, list[SourceRecord]]:
        found: dict[int, list[SourceRecord]] = {number: [] for number in self.runs}
        for record in self.records:
            found.get(record.run, []).append(record)
        return found

    def has_log(self, digests: Digests) -> bool:
        """Whether the log with these digests is that of one run, or of all runs together."""
        of_runs = [run.digests for run in self.runs.values()]
        return bool(of_runs) and any(map(digests.match, [*of_runs, sum(of_runs, Digests())]))

    def extended(self, sources: Sources) -> "History":
        """The history after this run, whose input must be new."""
        _check_new(sources)
        if sources.run is None:
            return self
        latest = max(self.runs, default=0) + 1

        def is_detailed(number: int) -> bool:
            return number == 1 or number > latest - DETAILED_RUNS

        runs = {
            number: run if is_detailed(number) else replace(run, witnesses=run.witnesses[:FEW_WITNESSES])
            for number, run in [*self.runs.items(), (latest, sources.run)][-MOST_RUNS:]
        }
        absent = [old for old in self.records if old not in sources.left_out][-MOST_FILES:]
        present = [replace(old, stamp=stamp) for old, stamp in sources.left_out.items()]
        records = [
            old if is_detailed(old.run) else replace(old, row_hashes=_ends(old.row_hashes))
            for old in absent + present
        ]
        return History(runs, (*records, *(replace(each, run=latest) for each in sources.records)))


def _check_new(sources: Sources) -> None:
    """Refuse an input of which only a part is new."""
    if old := sources.repeated:
        cause = f", from {old.name or 'the data of an earlier run'}"
        if old.table:
            cause = (
                ": the table was compacted, updated or had rows deleted since, or all of it is read "
                "again, or --where overlaps an earlier one"
            )
        raise InputError(
            f"The input holds rows that the model has learned already{cause}. They would count twice. "
            "Choose only the new rows with --where, such as \"day = '2024-03-01'\", or learn from "
            "everything without --from. With --state, --redo replaces the last input by a repaired one."
        )


def _ends(hashes: tuple[int, ...]) -> tuple[int, ...]:
    return hashes[:1] + hashes[1:][-1:]


def _hex(digest: int | None) -> str:
    return "" if digest is None else f"{digest:016x}"


def _record(row: dict[str, Any]) -> SourceRecord:
    values: dict[str, Any] = {
        name: tuple(each) if isinstance(each, list) else each for name, each in row.items()
    }
    return SourceRecord(**{_FIELDS.get(name, name): values[name] for name in _INPUTS.names})
