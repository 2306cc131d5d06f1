"""Which files of an input a model has learned, whole or up to where they have since grown."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pdfa_spark.core.progress import logger
from pdfa_spark.incremental.ledger.entry import FileRecord
from pdfa_spark.inputs.columns.where import joined
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.read import Input
from pdfa_spark.inputs.sources.fingerprints import (
    OPENING_BYTES,
    Fingerprint,
    checksums,
    fingerprint_of,
    has_middle,
)
from pdfa_spark.inputs.sources.source import Source

_Index = defaultdict[str, list[FileRecord]]


@dataclass(frozen=True)
class FileMatches:
    """The files of an input, by name, and the earlier files that they match."""

    fingerprints: dict[str, Fingerprint]
    known: set[str] = field(default_factory=set)  # files that hold nothing new
    grown: dict[str, int] = field(default_factory=dict)  # the byte at which the new lines of a file start
    left_out: dict[FileRecord, str] = field(default_factory=dict)  # what the known files match; stamps now
    skipped: set[FileRecord] = field(default_factory=set)  # earlier files whose rows will not be read
    read_again: set[FileRecord] = field(default_factory=set)  # those that will be, under another filter

    def new_part(self, whole: Input) -> tuple[Input, dict[str, Fingerprint]]:
        """The input without its known files and lines, and the fingerprints of the rest."""
        source = whole.source
        new = {name: each for name, each in self.fingerprints.items() if name not in self.known}
        source = source.with_crcs(_large_files(source, new))
        for name in self.grown:
            logger.info("Reading only the lines that were appended to %s.", name)
        if self.known:
            counts = f"{len(self.known):,} of {len(self.fingerprints):,}"
            logger.info("Leaving out %s files, which the model has seen.", counts)
        if self.known or self.grown:
            source = source.narrowed(self.known, self.grown)
        return replace(whole, source=source), new


def new_checksums(opened: Input, log: Log, names: Iterable[str]) -> dict[str, str]:
    """Compute the checksum of each large file in `names`, from the CRCs that reading `log` gave."""
    large = _large_files(opened.source, names)
    sums = checksums(opened.engine, list(large.values()), _stored_columns(opened), log.crcs())
    return dict(zip(large, sums, strict=True))


def _stored_columns(opened: Input) -> Sequence[str]:
    return opened.source.stored_columns(opened.plan.roles.columns)


def _large_files(source: Source, names: Iterable[str]) -> dict[str, File]:
    return {name: file for name in names if (file := source.file(name)) and has_middle(file)}


def match_files(opened: Input, earlier: Iterable[FileRecord]) -> FileMatches:
    """Match each file of the input with the `earlier` ones by its content, whatever its name."""
    source, fingerprints, index = opened.source, _fingerprints(opened), _index(earlier)
    versions = {
        name: _versions(source.file(name), each, index) for name, each in fingerprints.items() if index
    }
    refuted = _refuted_by_checksums(opened, fingerprints, versions)
    found = FileMatches(fingerprints)
    for name, candidates in versions.items():
        fingerprint, matches = fingerprints[name], [old for old in candidates if (name, old) not in refuted]
        covering = next((old for old in matches if old.covers(fingerprint)), None)
        if covering:
            has_grown = covering.size != fingerprint.size
            start = source.next_line(name, covering.size) if has_grown else None
            if start is None:
                found.known.add(name)
                found.left_out[covering] = covering.stamp if has_grown else fingerprint.stamp
            else:
                found.grown[name] = start
        for old in matches:
            is_skipped = covering and old.size <= covering.size
            (found.skipped if is_skipped else found.read_again).add(old)
    return found


def _fingerprints(opened: Input) -> dict[str, Fingerprint]:
    """The fingerprint of each file, with the filter under which it is read."""
    row_filter = joined(opened.plan.conditions)
    found = opened.source.fingerprints()
    of_cases = f"a row of the case has {joined(cases)}" if (cases := opened.plan.choice.cases_where) else ""
    return {
        name: replace(each, filter=" AND ".join(filter(None, [each.filter or row_filter, of_cases])))
        for name, each in found.items()
    }


def _index(records: Iterable[FileRecord]) -> _Index:
    """Index the records by address, by the hash of their content, and by that of their first bytes."""
    index: _Index = defaultdict(list)
    for record in records:
        for key in filter(None, (record.address, record.content, record.opening)):
            index[key].append(record)
    return index


def _versions(file: File | None, fingerprint: Fingerprint, index: _Index) -> list[FileRecord]:
    """The earlier files that this one equals or starts with, as far as their ends tell. Longest first."""
    same = [old for old in index[fingerprint.content] if old.may_lie_in(fingerprint.partition)]
    if file is None or any(old.covers(fingerprint) for old in same):
        return same
    return same + _shorter_versions(file, fingerprint, index)


def _refuted_by_checksums(
    opened: Input, fingerprints: Mapping[str, Fingerprint], versions: Mapping[str, list[FileRecord]]
) -> set[tuple[str, FileRecord]]:
    """The versions that differ in the middle. Only a file that was written or copied since is read."""
    doubtful: dict[str, File] = {}
    for name, candidates in versions.items():
        new, file = fingerprints[name], opened.source.file(name)
        covering = [old for old in candidates if old.covers(new)]
        is_untouched = new.stamp and any(old.stamp == new.stamp for old in covering)
        if file and covering and covering[0].checksum and not is_untouched:
            doubtful[name] = replace(file, size=covering[0].size)
    found = set()
    sums = checksums(opened.engine, list(doubtful.values()), _stored_columns(opened))
    for name, checksum in zip(doubtful, sums, strict=True):
        confirmed = [old for old in versions[name] if old.checksum == checksum]
        of_that_size = [old for old in versions[name] if old.size == doubtful[name].size]
        refuted = of_that_size if confirmed else versions[name]
        found |= {(name, old) for old in refuted if old not in confirmed}
    return found


def _shorter_versions(file: File, fingerprint: Fingerprint, index: _Index) -> list[FileRecord]:
    """The earlier files that this one starts with, longest first. It may have been renamed since."""
    candidates = [
        old
        for old in {*index[fingerprint.address], *index[fingerprint.opening]}
        if 0 < old.size < fingerprint.size
        and (old.size < OPENING_BYTES or old.opening == fingerprint.opening)
        and old.may_lie_in(fingerprint.partition)
    ]
    found = [old for old in candidates if fingerprint_of(replace(file, size=old.size)).content == old.content]
    return sorted(found, key=lambda old: -old.size)
