"""Seeded synthetic logs, made on either engine."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike
from pdfa_spark.core.progress import phase
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.detectors.waits.sampled_times import SampledTimes
from pdfa_spark.engines.choice import open_engine
from pdfa_spark.engines.dataset import Dataset, Engine
from pdfa_spark.engines.shuffle import count_tasks
from pdfa_spark.inputs.columns.values import numerals
from pdfa_spark.model.analysis import expected_lengths
from pdfa_spark.model.automaton import START, Automaton
from pdfa_spark.model.record import Model
from pdfa_spark.model.sampling import sample_batches
from pdfa_spark.model.tuning import TUNING
from pdfa_spark.questions.traces import STEPS, TRACES, step_rows, trace_rows
from pdfa_spark.storage.outputs import write_rows
from pdfa_spark.traces.batch import Batch

_TIME = pa.timestamp("us", "UTC")
TIMED_STEPS = pa.schema({"case": pa.string(), "event": pa.string(), "time": _TIME})

_WHOLE_TRACES = "traces", "cases"  # `score` calls them cases
MAX_PARTITIONS = 10_000
_ROWS_BYTES = 1 << 26  # of text in one Arrow batch, unless one trace has more


def sample(
    model: Model,
    n: int,
    seed: int = 0,
    *,
    rows: str | None = None,
    times: bool = False,
    engine: str = "auto",
    master: str | None = None,
) -> Any:
    """Generate `n` traces. `Pdfa.sample` describes the arguments."""
    schema = _checked_schema(n, seed, rows or ("events" if times else "traces"), times)
    with open_engine(engine, master) as chosen:
        return _rows(chosen, model, n, seed, schema).to_native(schema)


def write_sample(
    model: Model,
    n: int,
    path: PathLike | None,
    seed: int = 0,
    *,
    rows: str | None = None,
    times: bool = False,
    engine: str = "auto",
    master: str | None = None,
) -> None:
    """Write a sample. By default JSON lines have a row for each trace, and Parquet and CSV for each event."""
    ending = os.path.splitext(path or "")[1].lower()
    if rows in _WHOLE_TRACES and ending == ".csv":
        raise InputError("A CSV file holds a row for each event. For whole traces write .jsonl or .parquet.")
    usual_rows = "events" if times or ending in (".csv", ".parquet") else "traces"
    schema = _checked_schema(n, seed, rows or usual_rows, times)
    with open_engine(engine, master) as chosen, phase("Sampling"):
        write_rows(_rows(chosen, model, n, seed, schema), schema, path)


def _checked_schema(n: Any, seed: Any, rows: str, times: bool) -> pa.Schema:
    if not isinstance(n, int | np.integer) or not 0 <= n < 2**62:
        raise InputError(f"Cannot sample {n!r} traces. Ask for a whole number from 0 to 2^62.")
    if not isinstance(seed, int | np.integer):
        raise InputError(f"The seed is {seed!r}. Give a whole number.")
    if rows not in (*_WHOLE_TRACES, "events"):
        raise InputError(f'There are no rows of "{rows}". Choose traces or events.')
    if times and rows in _WHOLE_TRACES:
        raise InputError(f"Times need a row for each event. Leave out --rows {rows}, or --times.")
    return TRACES if rows in _WHOLE_TRACES else TIMED_STEPS if times else STEPS


def _rows(engine: Engine, model: Model, n: int, seed: int, schema: pa.Schema) -> Dataset[pa.RecordBatch]:
    automaton, times = model.automaton, _sampled_times(model) if schema == TIMED_STEPS else None
    n, seed = int(n), int(seed)  # NumPy's integers overflow
    events = int(n * (1 + expected_lengths(automaton)[START]))
    partitions = max(1, min(n, MAX_PARTITIONS, count_tasks(events, engine.count_cores())))
    shares = [range(n * part // partitions, n * (part + 1) // partitions) for part in range(partitions)]
    return engine.distribute(shares).flat_map(partial(_sampled_rows, automaton, times, seed, schema))


def _sampled_times(model: Model) -> SampledTimes:
    if (waits := model.part(Waits)) is None:
        raise InputError(
            "The model knows no waits. Learn it from a log with times, or sample without --times."
        )
    return SampledTimes(model.automaton, waits)


def _sampled_rows(
    automaton: Automaton, times: SampledTimes | None, seed: int, schema: pa.Schema, numbers: range
) -> Iterator[pa.RecordBatch]:
    first, longest = numbers.start, max(map(len, automaton.alphabet.events), default=0)
    for batch in sample_batches(automaton, len(numbers), seed, first=first):
        if batch.lengths.max() >= TUNING.max_sampled_length:
            raise InputError(
                f"The model makes traces of more than {TUNING.max_sampled_length:,} events, "
                "too long to sample. Learn it with --gap or --window."
            )
        for piece in batch.pieces(_ROWS_BYTES // (16 + longest)):
            named = replace(piece, cases=numerals(first + 1 + np.arange(len(piece))))
            if times:
                yield _timed_rows(times.added_to(named, first, seed))
            else:
                yield trace_rows(named) if schema == TRACES else step_rows(named)
            first += len(piece)


def _timed_rows(batch: Batch) -> pa.RecordBatch:
    """A row for each event, with its time. An empty trace has no time, and so no row."""
    rows = step_rows(batch.take(np.flatnonzero(batch.lengths)))
    return pa.record_batch([rows["case"], rows["event"], pa.array(batch.times, _TIME)], schema=TIMED_STEPS)
