"""Which columns are looked at: all but the ids and those that make the events."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs.columns.names import key
from pdfa_spark.inputs.read import Input
from pdfa_spark.questions.explain.tuning import TUNING
from pdfa_spark.rules.features import cases_by_value, holds_numbers, is_filled, numbers_in
from pdfa_spark.rules.tuning import TUNING as RULES
from pdfa_spark.traces.attributes import Values
from pdfa_spark.traces.batch import Batch


def further_columns(opened: Input) -> list[str]:
    """The columns of an input that have no role, and a single value in each row."""
    taken = {key(name) for name in (*opened.with_attributes([]).plan.columns, *opened.plan.reading.distinct)}

    fields = (field for field in opened.source.head.schema if not pa.types.is_nested(field.type))
    return [field.name for field in fields if key(field.name) not in taken]


class Columns(NamedTuple):
    """The columns of a sample, by what they hold."""

    used: list[str]
    ids: list[str]
    of_cases: list[str]  # the same in every row of a case, and so known from its start
    fixed: list[str]  # those too that are filled in only at a case's first event

    @staticmethod
    def of(sample: Batch, names: Sequence[str]) -> "Columns":
        columns, owners = Columns([], [], [], []), np.repeat(np.arange(len(sample)), sample.lengths)
        for name in names if len(sample) else ():
            values = sample.attributes[name]
            is_first = values.codes == values.codes[sample.offsets[:-1]][owners]
            if (is_first | ~is_filled(values.names)[values.codes]).all():
                columns.fixed.append(name)
            if is_first.all():
                columns.of_cases.append(name)
            (columns.ids if _is_id(name, values, cases_by_value(values, sample)) else columns.used).append(
                name
            )
        return columns


def _is_id(name: str, values: Values, cases: Array) -> bool:
    """Whether no value is shared by enough `cases` for a rule. Amounts have an order, so need none."""
    is_used = is_filled(values.names) & (cases > 0)
    cases = cases[is_used]
    if not holds_numbers(name, values):
        return len(cases) > RULES.fewest_steps > cases.max(initial=0)
    numbers = numbers_in(values.names)[is_used]
    if cases.max() > 1 or (numbers != numbers.round()).any():
        return False
    return bool(len(numbers) ** 2 / 2 > TUNING.expected_ties * (np.ptp(numbers) + 1))
