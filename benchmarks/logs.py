"""Generated logs. Each is made once in the work folder, from a fixed seed."""

import gzip
import random
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.traces.batch import Batch

FILE_EVENTS = 5_000_000
HDFS_BLOCK = r"blk_-?\d+"


def by_activity(path: object) -> dict[str, Any]:
    """The options that name the events of an XES log by activity alone, as published figures do."""
    return {"event": "concept:name"} if ".xes" in str(path) else {}


def made(path: Path, write: Callable[[Path], object]) -> Path:
    if not path.exists():
        draft = path.with_name("draft-" + path.name)
        write(draft)
        draft.rename(path)
    return path


def batches(source: Automaton, events: int, seed: int = 0) -> Iterator[Batch]:
    """So many events in all, to within a trace."""
    first, mean = 0, sample_batch(source, 2000).lengths.mean()
    for start in range(0, events, FILE_EVENTS):
        wanted = min(FILE_EVENTS, events - start)
        batch = sample_batch(source, int(1.2 * wanted / mean), seed, first=first)
        batch = batch.take(np.flatnonzero(batch.offsets[:-1] < wanted))
        first += len(batch)
        yield batch


def event_rows(batch: Batch, number: int = 0) -> pa.Table:
    """Rows in order of time, with thousands of cases open at once, as a system would log them."""
    owners = np.repeat(np.arange(len(batch)), batch.lengths) + number * FILE_EVENTS
    steps = np.arange(len(owners)) - np.repeat(batch.offsets[:-1], batch.lengths)
    times = (
        1_700_000_000_000
        + 50 * owners
        + 60_000 * steps
        + np.random.default_rng(number).integers(60_000, size=len(owners))
    )
    order = np.argsort(times, kind="stable")
    return pa.table(
        {
            "case": pc.binary_join_element_wise("case-", pa.array(owners[order]).cast(pa.string()), ""),
            "event": batch.names.cast(pa.string()).take(batch.codes[order]),
            "time": pa.array(times[order], pa.timestamp("ms")),
        }
    )


def write_event_table(parts: Iterator[Batch], folder: Path, first: int = 0) -> None:
    folder.mkdir(exist_ok=True)
    for number, batch in enumerate(parts, first):
        pq.write_table(event_rows(batch, number), folder / f"part-{number:03}.parquet")


def seventy_states() -> Automaton:
    return random_pdfa(70, 20, branching=5, mean_length=11, seed=70)


def event_table(work: Path, events: int, day: int = 0) -> Path:
    """A folder of Parquet files from a 70-state source."""
    parts = batches(seventy_states(), events, day)
    return made(work / f"events-{events}-{day}", lambda folder: write_event_table(parts, folder, 1000 * day))


def event_files(work: Path, events: int) -> list[Path]:
    """Such files for a large log: compressed, made two at a time, and shared by logs of all sizes."""
    paths = [work / "large" / f"part-{number:03}.parquet" for number in range(events // FILE_EVENTS)]
    paths[0].parent.mkdir(exist_ok=True)
    with ThreadPoolExecutor(2) as threads:
        return list(threads.map(_event_file, paths, range(len(paths))))


def _event_file(path: Path, number: int) -> Path:
    def write(draft: Path) -> None:
        [batch] = batches(seventy_states(), FILE_EVENTS, seed=number)
        pq.write_table(event_rows(batch, number), draft, compression="zstd")

    return made(path, write)


def unpacked(work: Path, packed: Path) -> Path:
    """A copy of a gzip file that is not compressed."""
    return made(work / packed.stem, lambda draft: draft.write_bytes(gzip.decompress(packed.read_bytes())))


def write_hdfs_lines(sample: Path, count: int, path: Path) -> None:
    """50 lines a second and 20 a block, with 200 blocks open at once. Each address is drawn anew too."""
    draw = random.Random(0)
    messages = [line.split(" ", 3)[3] for line in sample.read_text().splitlines() if line.count("blk_") <= 2]
    forms = [re.sub(r"10\.25\d\.\d+\.\d+", "{}", re.sub(HDFS_BLOCK, "{block}", each)) for each in messages]
    hosts = [f"10.251.{draw.randrange(256)}.{draw.randrange(256)}" for _ in range(200)]
    blocks = [f"blk_{draw.randint(-(2**63), 2**63)}" for _ in range(count // 20 + 200)]
    with path.open("w") as file:
        for at in range(count):
            stamp = time.strftime("%y%m%d %H%M%S", time.gmtime(1_226_260_800 + at // 50))
            form, block = draw.choice(forms), blocks[at // 20 + draw.randrange(200)]
            message = form.format(*draw.choices(hosts, k=form.count("{}")), block=block)
            file.write(f"{stamp} {draw.randint(1, 30_000)} {message}\n")


def write_abbadingo(batch: Batch, path: Path) -> None:
    traces = np.split(batch.codes, batch.offsets[1:-1])
    lines = (" ".join(map(str, [1, len(trace), *trace.tolist()])) for trace in traces)
    path.write_text("\n".join([f"{len(batch)} {len(batch.names)}", *lines, ""]))
