"""Whether an input is new, is the same as an earlier one, or overlaps it. Models and states both ask here."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from pdfa_spark.incremental.ledger.content import Content
from pdfa_spark.incremental.ledger.entry import Entry, FileRecord
from pdfa_spark.incremental.tuning import TUNING


class Relation(Enum):
    NEW = auto()
    SAME = auto()
    OVERLAPPING = auto()


@dataclass(frozen=True)
class Arrival:
    """An input that has just been read, and what was found in it of earlier ones."""

    content: Content = field(default_factory=Content)
    files: tuple[FileRecord, ...] = ()  # those that were read
    has_only_known_files: bool = False  # if so none was left out, since nothing would remain
    left_out: Mapping[FileRecord, str] = field(default_factory=dict)  # earlier files, with their stamps now
    related: Set[FileRecord] = frozenset()  # earlier files of its own table, or that it has read again
    found_rows: Mapping[FileRecord, int] = field(default_factory=dict)  # of each earlier file's sample

    @cached_property
    def entry(self) -> Entry:
        content = self.content
        return Entry(
            self.files, content.event_digest if content.events else None, content.sketch, content.digests
        )

    @property
    def names(self) -> list[str]:
        return [file.name for file in self.files]


def compare(new: Arrival, earlier: Entry, drops_repeats: bool = False) -> Relation:
    """A caller that `drops_repeats`, as a state does, can bear a small overlap. That counts as new."""
    if _is_same(new, earlier):
        return Relation.SAME
    if _repeats_events(new, earlier, drops_repeats) or any(_repeats_rows(new, old) for old in earlier.files):
        return Relation.OVERLAPPING
    return Relation.NEW


def _is_same(new: Arrival, earlier: Entry) -> bool:
    if earlier.event_digest is not None and earlier.event_digest == new.entry.event_digest:
        return True
    digests = new.content.digests
    if earlier.digests is None or not earlier.digests.match(digests):
        return False
    has_ids = None not in (earlier.digests.cases, digests.cases)
    if has_ids and earlier.sketch:  # a dated input in a model that has no digest of its events
        return True
    if not has_ids and bool(earlier.files) != bool(new.files):  # traces alone do not tie memory to a file
        return False
    # Without dates, two days can give equal cases. A partition, or a column that tells the day, parts them.
    partitions = {file.partition for file in new.files} or {()}
    return not earlier.files or any(
        any(map(old.may_lie_in, partitions)) and new.found_rows.get(old, 0) == len(set(old.row_hashes))
        for old in earlier.files
    )


def _repeats_events(new: Arrival, earlier: Entry, drops_repeats: bool) -> bool:
    times = [new.content.found[each] for each in earlier.sketch if each in new.content.found]
    if 0 < len(times) == len(earlier.sketch):
        return True
    if drops_repeats:
        return len(times) >= TUNING.overlap_events
    return len(set(times)) >= TUNING.overlap_instants


def _repeats_rows(new: Arrival, old: FileRecord) -> bool:
    """One row is proof within the same file or table. Elsewhere it takes several, and they need dates."""
    found = new.found_rows.get(old, 0)
    return found > 0 if old in new.related else found > 1 and bool(new.entry.sketch)
