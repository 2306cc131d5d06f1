"""What database clients and spreadsheets write that is no data: marks for no value, rules and footers."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, mask, may_hold, whole
from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs.columns.names import OTHER_EVENTS, key, roles_of
from pdfa_spark.inputs.columns.values import join
from pdfa_spark.inputs.options import Options

_NO_VALUE = (r"\N", "#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
_RULE = r"[-+:| ]*--[-+:| ]*"
_ROWS = r"\d+ (?:rows?|row\(s\)|record\(s\))"
_FOOTER = (
    rf"\({_ROWS}(?: affected)?\)|{_ROWS} (?:selected|in set)\.?(?: \(.*\))?"
    r"|Completion time: \S+|Time: [\d.]+ ms.*|\\\."
)
_DECORATION = rf"^\s*(?:{_RULE}|{_FOOTER})\s*$"


def without_no_value_marks(table: pa.Table, options: Options) -> pa.Table:
    """Empty the cells that only say that they have no value. An event may be called NULL, though."""
    for at, name in enumerate(table.column_names if options.rules.dumps else ()):
        cells = whole(table.column(at))
        if any(may_hold(cells, sign) for sign in "\\#U"):
            is_event = roles_of([name], options) - {"case", "time"} or key(name) in OTHER_EVENTS.split()
            is_mark = pc.is_in(cells, pa.array(_NO_VALUE if is_event else (*_NO_VALUE, "NULL"), TEXT))
            if is_mark.true_count:
                table = table.set_column(at, name, pc.if_else(is_mark, pa.scalar("", TEXT), cells))
    return table


def is_decoration(text: str) -> bool:
    """Whether a row, with spaces between its cells, is a rule of dashes or a footer such as (7 rows)."""
    return bool(re.match(_DECORATION, text))


def decorations(table: pa.Table) -> Array:
    """Mark the rows that are decoration. Their last cell is blank or a rule, which sorts before a dot."""
    found = np.array(mask(pc.less(table.columns[-1], pa.scalar(".", TEXT))))
    if found.any():  # many rows may end in a blank, and few of them start like a decoration
        found[found] = mask(pc.match_substring_regex(table.column(0).filter(found), r"^[-+: ]*$|[ \\]"))
        found[found] = mask(pc.match_substring_regex(join(table.filter(found).columns, " "), _DECORATION))
    return found
