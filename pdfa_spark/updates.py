"""The inputs that a model has learned from, so that an update counts none of them twice."""

from dataclasses import dataclass

import pyarrow as pa

from pdfa_spark.model.record import Model

_SCHEMA = pa.schema([("source", pa.string()), ("fingerprint", pa.string()), ("digest", pa.string())])


@dataclass(frozen=True)
class History:
    """A row for each source of each run. The digest is of that run's traces; data with no name has source ''."""

    rows: tuple[tuple[str, str, str], ...] = ()

    @staticmethod
    def of(model: Model | None) -> "History":
        return History(
            tuple(tuple(row.values()) for row in model.tables["inputs"].to_pylist()) if model else ()
        )

    @property
    def digests(self) -> list[str]:
        return list(dict.fromkeys(digest for _, _, digest in self.rows))

    @property
    def files(self) -> set[tuple[str, str]]:
        """The name and fingerprint of every source."""
        return {(source, fingerprint) for source, fingerprint, _ in self.rows}

    def holds(self, sources: dict[str, str], digest: int) -> bool:
        """Whether this input was learned before: as these very files, or as the same traces under their names."""
        same_traces = {source for source, _, earlier in self.rows if earlier == f"{digest:016x}"}
        return (
            bool(sources)
            and self.files.issuperset(sources.items())
            or same_traces.issuperset(sources or [""])
        )

    def extended(self, sources: dict[str, str], digest: int) -> "History":
        return History(
            self.rows + tuple((*source, f"{digest:016x}") for source in sorted((sources or {"": ""}).items()))
        )

    def to_tables(self) -> dict[str, pa.Table]:
        return {"inputs": pa.table(list(map(list, zip(*self.rows, strict=True))), schema=_SCHEMA)}
