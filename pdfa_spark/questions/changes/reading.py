"""The cases of an input, kept on its engine with all that is needed to order or to group them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import logger, phase
from pdfa_spark.engines.choice import is_spark_frame
from pdfa_spark.engines.dataset import Dataset, Engine
from pdfa_spark.inputs.grouping.by_case import count_buckets
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.read import open_input, open_log, read_log
from pdfa_spark.inputs.rows import Rows
from pdfa_spark.inputs.sources.source import Scan, Source
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases

ROW_NUMBER = "row of the input"


@contextmanager
def open_cases(data: Any, by: str | None, options: dict[str, Any]) -> Iterator[tuple[Log, Dataset[Cases]]]:
    """The log and its cases, whose one attribute is the column `by`.

    A large table of events does not give its cases in the order of the input. If it has no times, the
    numbers of its rows stand in for them in the cases, though the log is not `is_timed`.
    """
    if options.pop("attributes", None):
        raise InputError("changes takes no attributes. To compare the groups in a column, give it as --by.")
    with ExitStack() as stack:
        try:
            log = stack.enter_context(open_log(data, attributes=by, **options))
        except InputError as error:
            error.args = (str(error).replace("--attributes", "--by"),)
            raise
        if by is not None and not log.is_empty and len(log.reading.attributes) != 1:
            raise InputError(f'--by takes the name of one column, and "{by}" is not that.')
        traces = log.traces
        if by is None and not log.is_timed:
            if is_spark_frame(data):
                logger.warning(
                    "The DataFrame has no times, so its rows are taken to be in order. Sort it first."
                )
            if count_buckets(log.size) > 1 and not isinstance(data, Batch):
                opened = stack.enter_context(open_input(data, **options))
                if not opened.plan.roles.trace:
                    numbered = replace(opened, source=_Numbered.of(opened.source))
                    traces = read_log(numbered, carried=[ROW_NUMBER]).traces.map(_with_rows_as_times)
        with phase("Reading"):
            cases = traces.map(Cases.of).keep()
        yield log, cases


@dataclass(frozen=True, kw_only=True, eq=False)
class _Numbered(Source):
    """A source with one more column, which numbers its rows. That takes a pass."""

    inner: Source

    @staticmethod
    def of(source: Source) -> "_Numbered":
        head = source.head.append_column(ROW_NUMBER, pa.array(np.arange(len(source.head))))
        return _Numbered(name=source.name, head=head, inner=source)

    def scan(self, engine: Engine, columns: Sequence[str]) -> Scan:
        rows, size, *_ = self.inner.read(engine, [name for name in columns if name != ROW_NUMBER], ())
        rows, firsts, count = rows.keep(), {}, 0
        for place, length in sorted(rows.map(lambda chunk: (chunk.place, len(chunk))).gather()):
            firsts[place], count = count, count + length

        def with_numbers(chunk: Rows) -> Rows:
            numbers = pa.array(firsts[chunk.place] + np.arange(len(chunk)))
            return replace(chunk, table=chunk.table.append_column(ROW_NUMBER, numbers))

        return Scan(rows.map(with_numbers), size)


def _with_rows_as_times(batch: Batch) -> Batch:
    assert batch.input_rows is not None
    [numbers] = batch.input_rows.kept
    return replace(batch, times=np.asarray(numbers)[batch.input_rows.of_events], input_rows=None)
