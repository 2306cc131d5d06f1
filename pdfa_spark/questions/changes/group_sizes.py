"""The group of each case, which its one attribute tells, and the size of each group."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.learning.graph import Counts
from pdfa_spark.questions.changes.drawing import count_lengths, kept_steps
from pdfa_spark.questions.comparing.tuning import TUNING
from pdfa_spark.rules.features import is_code_name, is_filled, numbers_in
from pdfa_spark.rules.thresholds import round_threshold, rounded_up
from pdfa_spark.rules.tuning import TUNING as RULES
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
    is_rounded: bool = False  # whether its numbers were too many to count apart
    cuts: tuple[float, ...] | None = None  # between the bands, if numbers are grouped in those

    @staticmethod
    def of(column: str, batch: Batch) -> "GroupSizes":
        groups = groups_of(batch)
        is_rounded = len(groups.names) > TUNING.most_values and not is_code_name(column)
        if is_rounded:
            groups = Values.of(rounded_up(groups.names)).take(groups.codes)
        names = groups.names.to_pylist()
        sizes = np.bincount(groups.codes), np.bincount(groups.codes, kept_steps(batch.lengths)).astype(int)
        cases, steps = (Counter(dict(zip(names, each.tolist(), strict=True))) for each in sizes)
        return GroupSizes(
            column, cases, steps, _count_mixed(batch), count_lengths(batch), is_rounded
        )._checked()

    def merge(self, other: "GroupSizes") -> "GroupSizes":
        cases, steps, mixed = self.cases + other.cases, self.steps + other.steps, self.mixed + other.mixed
        both = GroupSizes(self.column, cases, steps, mixed, self.lengths.merge(other.lengths))
        is_large = len(cases) > TUNING.most_values and not is_code_name(self.column)
        if self.is_rounded or other.is_rounded or is_large:
            both = both._renamed(rounded_up(both._names))._replace(is_rounded=True)
        return both._checked()

    def banded(self) -> "GroupSizes":
        """Group the numbers in a few bands, if they are amounts, and too many to compare one by one."""
        numbers, cases = numbers_in(self._names), np.array(list(self.cases.values()))
        order = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
        is_many = self.is_rounded or len(order) > TUNING.most_groups
        filled = self.cases.total() - self.cases[MISSING]
        if not is_many or is_code_name(self.column) or cases[order].sum() < RULES.number_share * filled:
            return self
        numbers, shares, cuts = numbers[order], np.cumsum(cases[order]) / cases[order].sum(), set()
        for share in TUNING.band_quantiles:
            low, high = np.searchsorted(shares, [share - TUNING.band_slack, share + TUNING.band_slack])
            if numbers[low] < numbers[-1]:
                cuts.add(round_threshold(self.column, numbers[low], numbers[min(high + 1, len(order) - 1)]))
        banded = self._replace(cuts=tuple(sorted(cuts)))
        return banded._renamed(banded._groups(self._names))

    def look_up(self, batch: Batch, values: Mapping[str, float], default: float) -> Array:
        """Look up each case's group in `values`."""
        names, codes = groups_of(batch)
        names, groups = Values.of(self._groups(names))
        return np.array([values.get(name, default) for name in names.to_pylist()])[groups[codes]]

    @property
    def _names(self) -> pa.Array:
        return pa.array(self.cases, TEXT)

    def _groups(self, values: pa.Array) -> pa.Array:
        """Name the group of each value."""
        if not self.cuts:
            return rounded_up(values) if self.is_rounded else values
        cuts, numbers = [f"{cut:,.15g}" for cut in self.cuts], numbers_in(values)
        bands = [f"up to {cuts[0]}", *(f"over {a}, up to {b}" for a, b in pairwise(cuts)), f"over {cuts[-1]}"]
        return pc.if_else(
            np.isnan(numbers), values, pa.array(bands, TEXT).take(np.searchsorted(self.cuts, numbers))
        )

    def _renamed(self, names: pa.Array) -> "GroupSizes":
        cases, steps = Counter[str](), Counter[str]()
        for old, new in zip(self.cases, names.to_pylist(), strict=True):
            cases[new] += self.cases[old]
            steps[new] += self.steps[old]
        return self._replace(cases=cases, steps=steps)

    def _checked(self) -> "GroupSizes":
        others = np.isnan(numbers_in(self._names)).sum() if self.is_rounded else len(self.cases)
        if others > TUNING.most_values:
            raise InputError(
                f'The column "{self.column}" has more than {TUNING.most_values:,} values, which are too '
                "many to compare. Give --by a column of numbers or with few values, such as a region, or "
                "pick some with --cases-where."
            )
        return self


def _count_mixed(batch: Batch) -> int:
    if not len(batch):
        return 0
    [values] = batch.attributes.values()
    has_value = is_filled(values.names)[values.codes]
    owners, codes = np.repeat(np.arange(len(batch)), batch.lengths)[has_value], values.codes[has_value]
    return len(np.unique(owners[1:][(owners[1:] == owners[:-1]) & (codes[1:] != codes[:-1])]))
