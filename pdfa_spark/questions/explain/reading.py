"""Reading a log for `explain`: a sample of its cases with all columns, and the whole with a few."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import EmptyInput
from pdfa_spark.core.hashing import hash_texts
from pdfa_spark.inputs.columns.names import read_cases
from pdfa_spark.inputs.grouping.event_parts import row_for_each_listed_case
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.messages.cases import may_lack_case
from pdfa_spark.inputs.plan import Plan
from pdfa_spark.inputs.read import Input, RowTap, open_empty_log, open_input, open_log, read_log
from pdfa_spark.inputs.rows import Rows
from pdfa_spark.model.reading import Reading
from pdfa_spark.questions.explain.columns import further_columns
from pdfa_spark.questions.explain.tuning import TUNING
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases, CaseSample
from pdfa_spark.traces.distinct import trace_hashes
from pdfa_spark.traces.sampling import PrioritySample, chances_of
from pdfa_spark.traces.tuning import TUNING as SAMPLING

Weights = Callable[[Batch], Array]  # of each case


@dataclass(frozen=True)
class Reader:
    """An input that can be read more than once, with any of its `columns`."""

    source: Input | Log  # a log if it needs no reading
    columns: Sequence[str]  # to be looked at
    is_chosen: bool = False  # whether the user named them
    needed: Sequence[str] = ()  # by a model that judges the cases

    def log(self, columns: Sequence[str], tap: RowTap | None = None) -> Log:
        opened = self.source
        if isinstance(opened, Log):
            return opened
        return read_log(opened.with_attributes([*columns, *self.needed]), tap=tap or RowTap())

    @property
    def budget(self) -> int:
        """The most events in a sample."""
        return min(TUNING.sample_events, TUNING.sample_cells // max(1, len(self.columns)))

    def sample(self, weights: Weights | None = None) -> tuple[Log, CaseSample]:
        """Draw a sample, in which each case's chance is in proportion to its weight of 1 or more.

        The input's size tells a priority below which no case will be in it. That only saves work: of a large
        table, most rows are dropped before their values are read. If it was too high, the draw is repeated.
        """
        opened = self.source
        if isinstance(opened, Input):
            size = opened.source.read(opened.engine, opened.plan.columns, opened.plan.conditions).size or 0
        else:
            size = opened.size
        if (floor := size / self.budget / SAMPLING.headroom) > 1:
            log, sample = self._draw(floor, weights)
            if sample.threshold > floor:
                return log, sample
        return self._draw(0.0, weights)

    def _draw(self, floor: float, weights: Weights | None) -> tuple[Log, CaseSample]:
        opened, tap = self.source, None
        is_by_id = isinstance(opened, Input) and _is_by_id(opened)
        if isinstance(opened, Input) and is_by_id and floor and not weights:
            tap = RowTap(through=lambda rows: rows.map(partial(_thinned, opened.plan, floor)))
        log, draw = self.log(self.columns, tap), partial(_drawn, self.budget, floor, is_by_id, weights)
        return log, _merged(log.traces.map(draw).fold(_piled) or draw(Batch.from_lists([])))


@contextmanager
def open_reader(data: Any, earlier: Reading | None, options: dict[str, Any]) -> Iterator[Reader]:
    """Open an input as the `earlier` model read its own. Without `attributes`, all columns are looked at."""
    needed, is_chosen = earlier.attributes if earlier else (), options.get("attributes") is not None
    with ExitStack() as stack:
        if isinstance(data, Batch):
            log = stack.enter_context(open_log(data, **options))
            yield Reader(log, log.reading.attributes, is_chosen)
            return
        try:
            opened = stack.enter_context(open_input(data, earlier, **options))
            columns = opened.plan.reading.attributes if is_chosen else further_columns(opened)
            reader = Reader(opened, columns, is_chosen, needed)
        except EmptyInput as error:
            reader = Reader(stack.enter_context(open_empty_log(error, data, earlier, **options)), ())
        yield reader


def _is_by_id(opened: Input) -> bool:
    """Whether a row alone tells its case and its event, so that whole cases can be left out row by row."""
    plan = opened.plan
    is_plain = not (plan.roles.trace or plan.cutting or plan.reading.masking or plan.choice.cases_where)
    return bool(plan.roles.case) and is_plain and not may_lack_case(plan.roles, plan.reading)


def _priorities(hashes: Array) -> Array:
    return 1 / chances_of(hashes, salt=5)


def _thinned(plan: Plan, floor: float, rows: Rows) -> Rows:
    rows = row_for_each_listed_case(rows, plan.roles, plan.reading)
    (names, codes), is_missing = read_cases(rows.table, plan.roles.case)
    return rows.only((_priorities(hash_texts(names)) > floor)[codes] | is_missing)


def _drawn(
    budget: int, floor: float, is_by_id: bool, weights: Weights | None, batch: Batch
) -> list[CaseSample]:
    batch = with_events(batch)
    hashes = Cases.of(batch).id_hashes
    priorities = _priorities(hashes if is_by_id else hashes + trace_hashes(batch)) * (batch.lengths <= budget)
    if weights and len(batch):
        priorities *= weights(batch)
    return [_trimmed(PrioritySample(batch, priorities, batch.lengths, budget, floor).fitted())]


def with_events(batch: Batch) -> Batch:
    """The cases that are not empty."""
    return batch if batch.lengths.all() else batch.take(np.flatnonzero(batch.lengths))


def _piled(one: list[CaseSample], other: list[CaseSample]) -> list[CaseSample]:
    """Join two lists of samples. A merge copies every column, so it waits until they hold two budgets."""
    pile = one + other
    return [_merged(pile)] if sum(each.sizes.sum() for each in pile) > 2 * pile[0].budget else pile


def _merged(pile: list[CaseSample]) -> CaseSample:
    threshold = max(each.threshold for each in pile)
    pile = [each for each in pile if len(each.items)] or pile[:1]
    priorities, sizes = (
        np.concatenate([getattr(each, name) for each in pile]) for name in ("priorities", "sizes")
    )
    batch = Batch.concat([each.items for each in pile])
    return _trimmed(PrioritySample(batch, priorities, sizes, pile[0].budget, threshold).fitted())


def _trimmed(sample: CaseSample) -> CaseSample:
    """Drop the values of the cases that were left out, so that memory does not grow with the log."""
    return replace(sample, items=sample.items.trimmed())
