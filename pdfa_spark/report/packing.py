"""Columns in the compact form that the page reads (`unpack` in web/data.js)."""

import base64
import zlib
from typing import Any

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.storage.manifest import to_json

Packed = dict[str, dict[str, str]]


def packed(**columns: Array | list[Any]) -> Packed:
    """Compress each column: an array from its bytes, and a list from its JSON."""
    return {name: _packed_column(column) for name, column in columns.items()}


def _packed_column(column: Array | list[Any]) -> dict[str, str]:
    if isinstance(column, list):
        kind, data = "json", to_json(column).encode()
    else:
        if column.dtype == np.int64:  # JavaScript has no plain numbers of 64 bits
            column = column.astype(np.int32 if np.abs(column).max(initial=0) < 2**31 else np.float64)
        kind, data = column.dtype.name, column.tobytes()
    return {"type": kind, "data": base64.b64encode(zlib.compress(data, 3)).decode()}
