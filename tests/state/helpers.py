import json

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.state import moment


def rows_of(*events):
    """From (case, event, day)."""
    cases, names, moments = zip(*events, strict=True)
    return pa.table({"case": cases, "event": names, "time": [moment(day) for day in moments]})


def manifest_of(state):
    [manifest] = state.glob("_state.*json")
    return manifest


def held_events(state):
    """The case and the time of each event that a state holds."""
    parts = json.loads(manifest_of(state).read_text())["current"]["parts"]
    rows = [row for part in parts for row in pq.read_table(state / part).to_pylist()]
    return {(row["case"], row["time"]) for row in rows if row["event"]}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
