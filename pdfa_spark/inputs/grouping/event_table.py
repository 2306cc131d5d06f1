"""The events of a whole table that has a row for each event. Free text becomes its templates."""

from dataclasses import replace
from functools import partial
from operator import add, attrgetter
from typing import NamedTuple

import pyarrow as pa

from pdfa_spark.core.progress import logger
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.carrying import Carrying
from pdfa_spark.inputs.columns.names import Roles
from pdfa_spark.inputs.columns.times import TimeParser
from pdfa_spark.inputs.grouping.by_case import CaseGrouper
from pdfa_spark.inputs.grouping.events import Events, read_events
from pdfa_spark.inputs.messages.cases import may_lack_case
from pdfa_spark.inputs.messages.naming import final_names, split_drafts
from pdfa_spark.inputs.messages.templates import Matcher, mine, sampled
from pdfa_spark.inputs.rows import RowCounts, Rows
from pdfa_spark.model.reading import Reading


class EventTable(NamedTuple):
    events: Dataset[Events]
    templates: tuple[str, ...]  # those that were given, or else mined
    skipped_rows: int


def read_event_table(
    rows: Dataset[Rows],
    roles: Roles,
    parser: TimeParser | None,
    grouping: CaseGrouper,
    reading: Reading,
    carrying: Carrying | None,
) -> EventTable:
    """It takes a pass, and keeps its result, only to mine templates or to count the rows left out."""
    events = rows.transform(
        partial(read_events, roles=roles, parser=parser, reading=reading, carrying=carrying)
    )
    templates, tally = reading.templates, RowCounts()
    needs_mining = bool(reading.masking) and not templates
    if needs_mining or grouping.skip_bad_rows or may_lack_case(roles, reading):
        events = events.keep()
        tally = events.map(attrgetter("tally")).fold(add) or RowCounts()
        tally.check(grouping.skip_bad_rows, grouping.when_empty)
    if tally.caseless:
        logger.info(f"Left out {tally.caseless:,} line{'s' * (tally.caseless > 1)} with no case.")
    if reading.masking:
        if needs_mining:
            templates = tuple(mine(events.map(_sampled_messages).fold(sampled), reading.masking))
        rename = partial(final_names, match=Matcher(templates, reading.masking))
        events = events.map(lambda chunk: replace(chunk, kinds=chunk.kinds.renamed(rename).distinct()))
    return EventTable(events, templates, tally.bad)


def _sampled_messages(chunk: Events) -> pa.Array:
    _, messages = split_drafts(chunk.kinds.names)
    return sampled(messages)
