"""Event tables to learn from."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.sampling import sample_batch

TARGET = random_pdfa(12, seed=3)
BUDGET = 30_000  # events: small enough that learning `write_log`'s default takes several stages


def write_events(batch, folder, parts=2):
    """One row for each event. A case's events are spread over the files, and their times give the order."""
    table = pa.table(
        {
            "case": np.repeat(np.arange(len(batch)), batch.lengths),
            "event": batch.names.take(batch.codes),
            "time": np.arange(len(batch.codes)),
        }
    )
    folder.mkdir(exist_ok=True)
    for part in range(parts):
        pq.write_table(table.take(np.arange(part, len(table), parts)), folder / f"part-{part}.parquet")
    return folder


def write_log(folder, traces=20_000, seed=0):
    return write_events(sample_batch(TARGET, traces, seed), folder)
