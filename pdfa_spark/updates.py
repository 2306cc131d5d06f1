"""The inputs that a model has learned from, so that an update counts none of them twice."""

from dataclasses import dataclass

import pyarrow as pa

from pdfa_spark.errors import InputError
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

    def holds(self, sources: dict[str, str], digest: int) -> bool:
        """Whether this very input was learned before. An input of which only a part was is refused."""
        known = {(source, fingerprint) for source, fingerprint, _ in self.rows}
        again = [source for source, fingerprint in sources.items() if (source, fingerprint) in known]
        same_traces = {source for source, _, earlier in self.rows if earlier == f"{digest:016x}"}
        if sources and len(again) == len(sources) or same_traces >= set(sources or [""]):
            return True
        if again:
            raise InputError(
                f"The model has already learned from {len(again):,} of these {len(sources):,} inputs, such as "
                f"{again[0]}. Name only the new ones, or pick the new partition with --where."
            )
        return False

    def extended(self, sources: dict[str, str], digest: int) -> "History":
        return History(
            self.rows + tuple((*source, f"{digest:016x}") for source in sorted((sources or {"": ""}).items()))
        )

    def to_tables(self) -> dict[str, pa.Table]:
        return {"inputs": pa.table(list(map(list, zip(*self.rows, strict=True))), schema=_SCHEMA)}
