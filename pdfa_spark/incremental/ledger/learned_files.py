"""Which files of an input a model has learned already, whole or up to where they have since grown."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from pdfa_spark.core.progress import logger
from pdfa_spark.incremental.ledger.history import SourceRecord
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.read import Input
from pdfa_spark.inputs.sources.fingerprints import (
    OPENING_BYTES,
    Fingerprint,
    checksums,
    fingerprint_of,
    has_middle,
)
from pdfa_spark.inputs.sources.source import Source

_Index = defaultdict[str, list[SourceRecord]]


@dataclass(frozen=True)
class Overlap:
    """What the files of an input, each under its name, share with the sources of earlier runs."""

    learned: set[str]  # files that hold nothing new
    new_from: dict[str, int]  # files that grew, and the byte at which their new lines start
    left_out: dict[SourceRecord, str]  # the earlier sources that the learned files are, with their stamps now
    skipped: set[SourceRecord]  # earlier sources whose rows will not be read again
    reread: set[SourceRecord]  # earlier sources that will be read again, under another filter


def find_overlap(
    opened: Input, fingerprints: Mapping[str, Fingerprint], earlier: Iterable[SourceRecord]
) -> Overlap:
    """Match each file with earlier ones by its content, whatever its name."""
    source, index = opened.source, _index(earlier)
    versions = {
        name: _versions(source.file(name), each, index) for name, each in fingerprints.items() if index
    }
    changed = _changed_in_the_middle(opened, fingerprints, versions)
    overlap = Overlap(set(), {}, {}, set(), set())
    for name, candidates in versions.items():
        fingerprint, matches = fingerprints[name], [old for old in candidates if (name, old) not in changed]
        covering = next((old for old in matches if old.covers(fingerprint)), None)
        if covering:
            has_grown = covering.size != fingerprint.size
            start = source.next_line(name, covering.size) if has_grown else None
            if start is None:
                overlap.learned.add(name)
                overlap.left_out[covering] = covering.stamp if has_grown else fingerprint.stamp
            else:
                overlap.new_from[name] = start
        for old in matches:
            is_skipped = covering and old.size <= covering.size
            (overlap.skipped if is_skipped else overlap.reread).add(old)
    return overlap


def new_files(
    opened: Input, fingerprints: Mapping[str, Fingerprint], overlap: Overlap
) -> dict[str, Fingerprint]:
    """The fingerprints of the files that hold something new, each with its checksum."""
    new = {name: each for name, each in fingerprints.items() if name not in overlap.learned}
    large = {name: file for name in new if (file := opened.source.file(name)) and has_middle(file)}
    sums = checksums(opened.engine, list(large.values()), opened.plan.roles.columns)
    return new | {name: replace(new[name], checksum=each) for name, each in zip(large, sums, strict=True)}


def without_learned(source: Source, overlap: Overlap, files: int) -> Source:
    """The new part of a source of so many files."""
    if not (overlap.learned or overlap.new_from):
        return source
    for name in overlap.new_from:
        logger.info("Reading only the lines that were appended to %s.", name)
    if overlap.learned:
        logger.info(f"Leaving out {len(overlap.learned):,} of {files:,} files, which the model has seen.")
    return source.narrowed(overlap.learned, overlap.new_from)


def _index(records: Iterable[SourceRecord]) -> _Index:
    """The records by address, by the hash of their content, and by that of their first bytes."""
    index: _Index = defaultdict(list)
    for record in records:
        for key in filter(None, (record.address, record.content, record.opening)):
            index[key].append(record)
    return index


def _versions(file: File | None, fingerprint: Fingerprint, index: _Index) -> list[SourceRecord]:
    """The earlier sources that this one is or starts with, as far as their ends tell. Longest first."""
    same = [old for old in index[fingerprint.content] if old.may_lie_in(fingerprint.partition)]
    if file is None or any(old.covers(fingerprint) for old in same):
        return same
    return same + _shorter_versions(file, fingerprint, index)


def _changed_in_the_middle(
    opened: Input, fingerprints: Mapping[str, Fingerprint], versions: Mapping[str, list[SourceRecord]]
) -> set[tuple[str, SourceRecord]]:
    """The versions that a checksum refutes. A file is read for it only if it was written or copied since."""
    doubtful: dict[str, File] = {}
    for name, candidates in versions.items():
        new, file = fingerprints[name], opened.source.file(name)
        covering = [old for old in candidates if old.covers(new)]
        is_untouched = new.stamp and any(old.stamp == new.stamp for old in covering)
        if file and covering and covering[0].checksum and not is_untouched:
            doubtful[name] = replace(file, size=covering[0].size)
    changed = set()
    sums = checksums(opened.engine, list(doubtful.values()), opened.plan.roles.columns)
    for name, checksum in zip(doubtful, sums, strict=True):
        confirmed = [old for old in versions[name] if old.checksum == checksum]
        of_that_size = [old for old in versions[name] if old.size == doubtful[name].size]
        refuted = of_that_size if confirmed else versions[name]
        changed |= {(name, old) for old in refuted if old not in confirmed}
    return changed


def _shorter_versions(file: File, fingerprint: Fingerprint, index: _Index) -> list[SourceRecord]:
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
