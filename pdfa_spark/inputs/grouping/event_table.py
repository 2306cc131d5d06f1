"""Read the events of a table that has a row for each. Free text becomes its templates."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from pdfa_spark.core.arrow import TEXT
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.progress import logger
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.carrying import Carrying, line_shifts, with_lines_of_files
from pdfa_spark.inputs.columns.names import Roles
from pdfa_spark.inputs.columns.times import TimeParser
from pdfa_spark.inputs.grouping.by_case import CaseGrouper
from pdfa_spark.inputs.grouping.events import Events, read_events
from pdfa_spark.inputs.messages.cases import may_lack_case, may_lack_event
from pdfa_spark.inputs.messages.naming import final_names, split_drafts
from pdfa_spark.inputs.messages.templates import Matcher, mine, sampled
from pdfa_spark.inputs.rows import RowCounts, Rows
from pdfa_spark.model.reading import Reading

_NO_MESSAGES = pa.array([], TEXT)


class EventTable(NamedTuple):
    events: Dataset[Events]
    templates: tuple[str, ...]  # those that were given, or else mined
    counts: RowCounts | None  # None if nothing had to be known before the events are grouped


class _EventSummary(NamedTuple):
    counts: RowCounts
    messages: pa.Array  # a sample to mine templates from

    def merge(self, other: "_EventSummary") -> "_EventSummary":
        return _EventSummary(self.counts + other.counts, sampled(self.messages, other.messages))


def read_event_table(
    rows: Dataset[Rows],
    roles: Roles,
    parser: TimeParser | None,
    grouping: CaseGrouper,
    reading: Reading,
    carrying: Carrying,
    must_count: bool = False,
) -> EventTable:
    """Turn `rows` into events, in one read.

    The events are kept and summed up first if `must_count`, if templates are to be mined, if rows may be
    left out, or if the lines of files are not known yet.
    """
    events = rows.transform(
        partial(read_events, roles=roles, parser=parser, reading=reading, carrying=carrying)
    )
    templates, counts = reading.templates, None
    needs_mining = bool(reading.masking) and not templates
    may_leave_out = grouping.skip_bad_rows or may_lack_case(roles, reading) or may_lack_event(roles)
    if must_count or needs_mining or may_leave_out or carrying.is_by_part:
        events, summary = events.keep_and_fold(
            partial(_summary, with_messages=needs_mining), _EventSummary.merge
        )
        counts, messages = summary or _EventSummary(RowCounts(), _NO_MESSAGES)
        counts.warn_of_unshaped()
        counts.check(grouping.skip_bad_rows, grouping.when_empty)
        if counts.caseless:
            logger.info(f"Left out {counts.caseless:,} line{'s' * (counts.caseless > 1)} with no case.")
        if needs_mining and reading.masking:
            templates = tuple(mine(messages, reading.masking))
        if carrying.is_by_part:
            events = events.map(partial(_with_lines_of_files, shifts=line_shifts(counts.parts)))
    if reading.masking:
        rename = partial(final_names, match=Matcher(templates, reading.masking))
        events = events.map(lambda chunk: replace(chunk, kinds=chunk.kinds.renamed(rename).distinct()))
    return EventTable(events, templates, counts)


def _summary(chunk: Events, with_messages: bool) -> _EventSummary:
    messages = sampled(split_drafts(chunk.kinds.names)[1]) if with_messages else _NO_MESSAGES
    return _EventSummary(chunk.tally or RowCounts(), messages)


def _with_lines_of_files(chunk: Events, shifts: Array) -> Events:
    return (
        chunk if chunk.carried is None else replace(chunk, carried=with_lines_of_files(chunk.carried, shifts))
    )
