"""The one way in: any input becomes a `Log`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from pdfa_spark.engines.choice import open_engine
from pdfa_spark.inputs.log import Log
from pdfa_spark.traces.batch import Batch


@contextmanager
def open_log(
    data: Any,
    remembered: Mapping[str, Any] | None = None,
    *,
    engine: str = "auto",
    master: str | None = None,
    **options: Any,
) -> Iterator[Log]:
    """Read `data` on the engine that suits it. `remembered` is a model's `reading`; `options` override it."""
    batch = data if isinstance(data, Batch) else Batch.from_lists(data)
    if batch.cases is None:
        batch = replace(batch, cases=pa.array(np.arange(1, len(batch) + 1)).cast(pa.large_string()))
    with open_engine(engine, master, data) as chosen:
        yield Log(chosen, chosen.distribute(list(batch.pieces())), len(batch.codes))
