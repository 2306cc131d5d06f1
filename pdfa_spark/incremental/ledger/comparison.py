"""Whether an input is new to a model, was learned before, or holds part of what was."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from pdfa_spark.incremental.ledger.content import Content
from pdfa_spark.incremental.ledger.history import History, Run, SourceRecord, Sources
from pdfa_spark.incremental.ledger.learned_files import Overlap
from pdfa_spark.inputs.sources.fingerprints import Fingerprint


class Suspects(NamedTuple):
    """Earlier sources whose sampled rows were looked for in an input."""

    related: Sequence[SourceRecord] = ()  # of the input's own table or files
    of_format_1: Sequence[SourceRecord] = ()  # these have no witnesses of events
    found: Set[int] = frozenset()  # the hashes of their rows that the input holds


def find_suspects(history: History, files: Mapping[str, Fingerprint], overlap: Overlap) -> Suspects:
    """The earlier sources whose rows the new files may repeat."""
    tables = {each.table for each in files.values() if each.table}
    unread = [old for old in history.records if old not in overlap.skipped]
    related = [old for old in unread if old in overlap.reread or old.table in tables]
    without_ids = {number for number, run in history.runs.items() if run.digests.cases is None}
    of_format_1 = [old for old in unread if old.run in without_ids]
    return Suspects(related, of_format_1)


def compare(history: History, sources: Sources, content: Content, suspects: Suspects) -> Sources:
    """The sources with their content, and with what the history says of it."""
    runs = [(history.runs[number], records) for number, records in history.records_by_run().items()]
    # One row in common is proof within the same file or table. Elsewhere it takes dates.
    repeated = [old for old in suspects.related if not suspects.found.isdisjoint(old.row_hashes)]
    repeated += [_as_one(records) for run, records in runs if content.repeats(run.witnesses)]
    if content.witnesses:
        repeated += [old for old in suspects.of_format_1 if _holds_several(suspects.found, old.row_hashes)]
    return replace(
        sources,
        run=Run(content.digests, content.witnesses),
        all_learned=any(_is_same(*each, content, sources.records, suspects.found) for each in runs),
        repeated=next(iter(repeated), None),
        learned_events=frozenset(content.found),
    )


def _is_same(
    run: Run, records: list[SourceRecord], content: Content, new: Sequence[SourceRecord], found: Set[int]
) -> bool:
    """Whether an earlier run, with these records, had the same input in this form or another."""
    if not run.digests.match(content.digests):
        return False
    has_ids = None not in (run.digests.cases, content.digests.cases)
    if has_ids and run.witnesses:
        return True
    if not has_ids and bool(records) != bool(new):  # traces alone do not tie a file to data in memory
        return False
    # Without dates, two days can give equal cases. A partition, or a column that tells the day, parts them.
    partitions = {each.partition for each in new} or {()}
    return not records or any(
        any(map(old.may_lie_in, partitions)) and found >= set(old.row_hashes) for old in records
    )


def _holds_several(found: Set[int], hashes: Sequence[int]) -> bool:
    return sum(each in found for each in set(hashes)) > 1


def _as_one(records: Sequence[SourceRecord]) -> SourceRecord:
    """A record that names the sources of one run."""
    if len(records) == 1 or (records and records[0].table):
        return records[0]
    return SourceRecord(f"{records[0].name} or a file learned with it" if records else "", "")
