"""The group of each case, which its one attribute tells, and the size of each group."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.errors import InputError
from pdfa_spark.learning.graph import Counts
from pdfa_spark.questions.changes.drawing import count_lengths, kept_steps
from pdfa_spark.questions.comparing.tuning import TUNING
from pdfa_spark.traces.attributes import MISSING, Values
from pdfa_spark.traces.batch import Batch


def groups_of(batch: Batch) -> Values:
    """Give each case the first value of its attribute that is not missing."""
    values = Values.concat([*batch.attributes.values(), Values.of(pa.array([MISSING]))])  # as one event more
    filled = np.flatnonzero(values.codes != values.codes[-1])
    firsts = np.append(filled, len(batch.codes))[np.searchsorted(filled, batch.offsets[:-1])]
    return values.take(np.where(firsts < batch.offsets[1:], firsts, -1)).trimmed()


class GroupSizes(NamedTuple):
    """The counts of a log, which merge over its batches. Too many groups are refused as soon as they show."""

    column: str
    cases: Counter[str]
    steps: Counter[str]
    mixed: int  # cases with more than one value
    lengths: Counts  # how many cases of the log have each length

    @staticmethod
    def of(column: str, batch: Batch) -> "GroupSizes":
        groups = groups_of(batch)
        names = groups.names.to_pylist()
        sizes = np.bincount(groups.codes), np.bincount(groups.codes, kept_steps(batch.lengths)).astype(int)
        cases, steps = (Counter(dict(zip(names, each.tolist(), strict=True))) for each in sizes)
        return GroupSizes(column, cases, steps, _count_mixed(batch), count_lengths(batch))._checked()

    def merge(self, other: "GroupSizes") -> "GroupSizes":
        cases, steps, mixed = self.cases + other.cases, self.steps + other.steps, self.mixed + other.mixed
        return GroupSizes(self.column, cases, steps, mixed, self.lengths.merge(other.lengths))._checked()

    def _checked(self) -> "GroupSizes":
        if len(self.cases) > TUNING.most_values:
            raise InputError(
                f'The column "{self.column}" has more than {TUNING.most_values:,} values, which are too '
                "many to compare. Give --by a column with few values, such as a region, or pick some with "
                "--cases-where."
            )
        return self


def _count_mixed(batch: Batch) -> int:
    if not len(batch):
        return 0
    [values] = batch.attributes.values()
    is_filled = np.array([name != MISSING for name in values.names.to_pylist()], bool)[values.codes]
    owners, codes = np.repeat(np.arange(len(batch)), batch.lengths)[is_filled], values.codes[is_filled]
    return len(np.unique(owners[1:][(owners[1:] == owners[:-1]) & (codes[1:] != codes[:-1])]))
