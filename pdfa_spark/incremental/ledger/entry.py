"""What a model or a state remembers of one input."""

from dataclasses import dataclass, replace

from pdfa_spark.incremental.tuning import TUNING
from pdfa_spark.inputs.sources.fingerprints import Fingerprint
from pdfa_spark.traces.identity import Digests


@dataclass(frozen=True)
class FileRecord(Fingerprint):
    """The fingerprint of a file or a catalog table, and the hashes of some rows if they were sampled."""

    columns: tuple[str, ...] = ()  # those that were hashed
    row_hashes: tuple[int, ...] = ()

    def covers(self, other: Fingerprint) -> bool:
        """Whether its filter let through all the rows that the filter of `other` does."""
        return self.filter in ("", other.filter)

    def may_lie_in(self, partition: tuple[str, ...]) -> bool:
        """False if a partition column has one value in this file and another in `partition`."""
        pairs = {*self.partition, *partition}
        columns = {pair.partition("=")[0] for pair in pairs}
        return len(columns) == len(pairs)


@dataclass(frozen=True)
class Entry:
    """Events can be hashed only if they have dates. An input without them is known by its traces."""

    files: tuple[FileRecord, ...] = ()  # data in memory has none
    event_digest: int | None = None  # the sum of the hashes of each event's case, name and time
    sketch: tuple[int, ...] = ()  # some of those hashes
    digests: Digests | None = None  # of its traces; a state keeps none

    def shortened(self) -> "Entry":
        """Keep only the start of the sketch, and the first and the last sampled row of each file."""
        files = (
            replace(file, row_hashes=file.row_hashes[:1] + file.row_hashes[1:][-1:]) for file in self.files
        )
        return replace(self, files=tuple(files), sketch=self.sketch[: TUNING.short_sketch_events])
