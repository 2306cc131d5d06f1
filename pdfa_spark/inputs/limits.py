"""The limits of what is read, and the error for each."""

from collections import Counter

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.tuning import TUNING

MAX_TRACE_EVENTS = 100_000_000
MAX_ALPHABET = 1_000_000
MAX_LINE = 256 << 20
MAX_CSV_ROW = 8 << 20
MAX_XML_TAG = 8 << 20
MAX_WORKBOOK = 2 << 30  # unpacked
MAX_DEPTH = 100  # of JSON
MAX_KEYS = 500  # that are offered as columns, where each record has keys of its own

_FEW_CASES = 1000  # in a chunk with more, no case is endless


def check_lengths(lengths: Array, cases: pa.Array | None, is_partial: bool = False) -> None:
    if lengths.max(initial=0) > MAX_TRACE_EVENTS:
        which = "A trace" if cases is None else f'Case "{cases[int(lengths.argmax())]}"'
        raise InputError(
            f"{which} has {lengths.max():,} events{' or more' * is_partial}, and the limit is "
            f"{MAX_TRACE_EVENTS:,}. Name a finer case with --case, or read a part with --where."
        )


def count_long_cases(names: pa.Array, codes: Array, counts: Counter[str]) -> None:
    """Add a chunk's events to `counts` by case, and refuse a case that passes the limit."""
    if 0 < len(names) <= _FEW_CASES:
        for name, count in zip(names.to_pylist(), np.bincount(codes).tolist(), strict=False):
            counts[name] += count
        ((name, count),) = counts.most_common(1) or [("", 0)]
        check_lengths(np.array([count]), pa.array([name]), is_partial=True)


def too_deep(name: str) -> InputError:
    return InputError(f"{name} is nested more than {MAX_DEPTH} levels deep, which is the limit. Flatten it.")


def check_alphabet(names: pa.Array) -> None:
    if len(names) > MAX_ALPHABET:
        raise InputError(
            f"The input has more than {MAX_ALPHABET:,} different events, which is the limit. "
            "Name a coarser column with --event, or a column of free text with --message."
        )


def check_not_event_ids(lengths: Array, cases: pa.Array, column: str) -> None:
    """Refuse a case column that gives nearly every event a case of its own."""
    alone = int((lengths == 1).sum())
    if alone >= TUNING.enough_to_tell_ids and alone > TUNING.single_event_share * len(lengths):
        raise InputError(
            f'The case column "{column}" looks wrong: {alone:,} of {len(lengths):,} cases have one event, '
            f'such as "{cases[int(lengths.argmin())]}". Name another with --case, or this one if it is right.'
        )


def check_not_ids(names: pa.Array, events: int, column: str) -> None:
    if events >= TUNING.enough_to_tell_ids and len(names) > TUNING.distinct_events_share * events:
        raise InputError(
            f'The event column "{column}" looks like an id: {len(names):,} of {events:,} values are '
            f'distinct, such as "{names[0]}". Name another with --event, or free text with --message.'
        )
