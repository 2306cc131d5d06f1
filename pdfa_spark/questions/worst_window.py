"""One verdict for a trace that is scored in windows: that of its worst window."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.detectors.judge import Judge
from pdfa_spark.inputs.columns.values import numerals
from pdfa_spark.inputs.grouping.cutting import Cutting
from pdfa_spark.scoring.scores import score_batch
from pdfa_spark.traces.batch import Batch


def score_worst_windows(judge: Judge, batch: Batch, cutting: Cutting) -> pa.RecordBatch:
    """For each trace the row of its first window with the highest deviation, and its number as `window`."""
    numbered = replace(batch, cases=numerals(np.arange(len(batch))))
    windows = pa.Table.from_batches([score_batch(judge, part) for part in cutting.cut(numbered, None)])
    # A window is named like 7#2. A trace with no events has no windows, and keeps its name.
    names = pc.extract_regex(windows["case"], r"^(?P<trace>\d+)#?(?P<window>\d*)$").combine_chunks()
    owners = np.asarray(names.field("trace").cast(pa.int64()))
    numbers = pc.utf8_lpad(names.field("window"), 1, "1").cast(pa.int64())
    order = np.lexsort((-np.asarray(windows["deviation"]), owners))
    worst = order[np.unique(owners[order], return_index=True)[1]]
    return windows.append_column("window", numbers).take(worst).combine_chunks().to_batches()[0]
