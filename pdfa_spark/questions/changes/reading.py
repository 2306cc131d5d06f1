"""Reading a log once, and keeping its cases with all that is needed to order or to group them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from pdfa_spark.censoring.profile import read_profiled
from pdfa_spark.core.errors import EmptyInput, InputError
from pdfa_spark.core.progress import warn
from pdfa_spark.engines.choice import is_spark_frame
from pdfa_spark.engines.dataset import Dataset, Engine
from pdfa_spark.inputs.columns.where import Condition
from pdfa_spark.inputs.grouping.by_case import count_buckets
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.read import open_empty_log, open_input, open_log, read_log
from pdfa_spark.inputs.rows import Rows
from pdfa_spark.inputs.sources.source import Scan, Source
from pdfa_spark.traces.batch import Batch, InputRows
from pdfa_spark.traces.cases import Cases, start_times

Measure = Callable[[Batch], Any]  # an aggregate of a batch, which has a `merge` method

POSITION = "position in the input"


@contextmanager
def open_cases(
    data: Any, by: str | None, measure: Measure, options: dict[str, Any]
) -> Iterator[tuple[Log, Dataset[Cases], Any]]:
    """Keep a log, with the column `by` as its attribute. Gives it, its cases, and their merged `measure`."""
    if options.pop("attributes", None):
        raise InputError("changes takes no attributes. To compare the groups in a column, give it as --by.")
    with ExitStack() as stack:
        try:
            log, sizes = _read(stack, data, by, measure, options)
        except InputError as error:
            error.args = (str(error).replace("--attributes", "--by"),)
            raise
        if by is None and not log.is_timed and is_spark_frame(data):
            warn("The DataFrame has no times, so its rows are taken to be in order. Sort it first.")
        assert log.kept_cases is not None
        yield log, log.kept_cases, sizes


def _read(
    stack: ExitStack, data: Any, by: str | None, measure: Measure, options: dict[str, Any]
) -> tuple[Log, Any]:
    """Read the log. The rows of a table of events are numbered if times do not order its cases."""

    def kept(log: Log) -> tuple[Log, Any]:
        if by is not None and not log.is_empty and len(log.reading.attributes) != 1:
            raise InputError(f'--by takes one column, not "{by}". Join several with --query.')
        # Even whole cases need the sample, which tells the time that the log covers.
        sampled = replace(log, is_complete=not log.is_timed)
        sampled, sizes = read_profiled(sampled, _with_first_rows, describe=lambda batch, _: measure(batch))
        return replace(sampled, is_complete=log.is_complete), sizes or measure(Batch.from_lists([]))

    if by is not None or isinstance(data, Batch):
        return kept(stack.enter_context(open_log(data, attributes=by, **options)))
    try:
        opened = stack.enter_context(open_input(data, **options))
        roles, parser = opened.plan.roles, opened.plan.time_parser
        is_grouped = bool(roles.case and not roles.trace)  # grouping mixes up the cases of a large table
        if not is_grouped or (parser and parser.tick):
            log, sizes = kept(read_log(opened))
            start_at_once = log.sample is not None and np.ptp(start_times(log.sample)) == 0
            if not (is_grouped and start_at_once and count_buckets(log.size) > 1):
                return log, sizes
        return kept(read_log(replace(opened, source=_Numbered.of(opened.source)), carried=[POSITION]))
    except EmptyInput as error:
        return kept(stack.enter_context(open_empty_log(error, data, None, **options)))


@dataclass(frozen=True, kw_only=True, eq=False)
class _Numbered(Source):
    """A source with the further column `POSITION`, which rises from row to row."""

    inner: Source

    @staticmethod
    def of(source: Source) -> "_Numbered":
        head = source.head.append_column(POSITION, pa.array(np.arange(len(source.head))))
        return _Numbered(name=source.name, head=head, conditions=source.conditions, inner=source)

    def widened(self, scope: Sequence[Condition]) -> Source:
        return _Numbered.of(self.inner.widened(scope))

    def scan(self, engine: Engine, columns: Sequence[str]) -> Scan:
        scan = self.inner.read(engine, [name for name in columns if name != POSITION], ())
        return Scan(scan.rows.transform(_with_positions), scan.size)


def _with_positions(chunks: Iterator[Rows]) -> Iterator[Rows]:
    """Number the rows of each part of the input from a base of its own, so that no part need be counted."""
    for part, own_chunks in groupby(chunks, lambda chunk: chunk.place[0]):
        first = part << 33
        for chunk in own_chunks:
            positions = pa.array(first + np.arange(len(chunk)))
            yield replace(chunk, table=chunk.table.append_column(POSITION, positions))
            first += len(chunk)


def _with_first_rows(batch: Batch, cases: Cases) -> Cases:
    """Of the numbered rows, if there are any, keep only the first of each case."""
    if batch.input_rows is None:
        return cases
    table, firsts, of_events = batch.input_rows
    assert of_events is not None
    firsts, has_events = firsts.copy(), batch.lengths > 0
    firsts[has_events] = of_events[batch.offsets[:-1][has_events]]
    return cases._replace(batch=replace(cases.batch, input_rows=InputRows(table, firsts).trimmed()))
