"""An automaton as three plain tables: symbols, states and transitions."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.model.automaton import KIND_NAMES, NOWHERE, Automaton
from pdfa_spark.traces.alphabet import END, FIRST_EVENT, Alphabet

SCHEMAS = {
    "symbols": pa.schema({"symbol": pa.int32(), "event": pa.string()}),
    "states": pa.schema(
        {
            "state": pa.int32(),
            "kind": pa.string(),
            "home": pa.int32(),
            "backoff_state": pa.int32(),
            "backoff_weight": pa.float64(),
        }
    ),
    "transitions": pa.schema(
        {
            "state": pa.int32(),
            "symbol": pa.int32(),
            "event": pa.string(),
            "next_state": pa.int32(),
            "probability": pa.float64(),
            "count": pa.float64(),
        }
    ),
}


COUNT = "count_"  # the prefix of the tables of the second automaton, which `--counts` learns


def schema_of(name: str) -> pa.Schema | None:
    """Give the schema of the table `name` if it belongs to an automaton, and otherwise None."""
    return SCHEMAS.get(name.removeprefix(COUNT))


def tables_of(automaton: Automaton) -> dict[str, pa.Table]:
    names = automaton.alphabet.names
    columns = {
        "symbols": [np.arange(len(names)), names],
        "states": [
            np.arange(automaton.size),
            pa.array(KIND_NAMES).take(automaton.kinds),
            automaton.homes,
            pa.array(automaton.backoffs, mask=automaton.backoffs == NOWHERE),
            automaton.backoff_weights,
        ],
        "transitions": [
            automaton.sources,
            automaton.symbols,
            names.take(automaton.symbols),
            pa.array(automaton.targets, mask=automaton.targets == NOWHERE),
            automaton.probs,
            automaton.counts,
        ],
    }
    return {name: pa.table(columns[name], schema=schema) for name, schema in SCHEMAS.items()}


def automaton_of(tables: Mapping[str, pa.Table]) -> Automaton:
    """Build the automaton from its tables. Raises ValueError if they are not valid."""
    symbols, states, arcs = (
        tables[name].select(schema.names).cast(schema) for name, schema in SCHEMAS.items()
    )
    events = symbols["event"][FIRST_EVENT:]
    _require(pc.count_distinct(events).as_py() == len(events), "its events are not distinct")
    kinds = pc.index_in(states["kind"], value_set=pa.array(KIND_NAMES))
    _require(len(states) > 0 and kinds.null_count == 0, "it has no states, or one of an unknown kind")
    automaton = Automaton(
        Alphabet(tuple(events.to_pylist())),
        _filled(arcs["state"]),
        _filled(arcs["symbol"]),
        _filled(arcs["next_state"]),
        _filled(arcs["probability"]),
        _filled(arcs["count"]),
        _filled(states["backoff_state"]),
        _filled(states["backoff_weight"]),
        _filled(kinds).astype(np.uint8),
        _filled(states["home"]),
    )
    _check(automaton)
    return automaton


def _filled(column: pa.ChunkedArray) -> Array:
    return column.fill_null(NOWHERE).to_numpy().copy()


def _check(automaton: Automaton) -> None:
    """Check every index and probability, since kernels check no bounds."""
    last, symbols = automaton.size - 1, automaton.alphabet.size
    for name, values, low, high in (
        ("state", automaton.sources, 0, last),
        ("symbol", automaton.symbols, 0, symbols - 1),
        ("next_state", automaton.targets, NOWHERE, last),
        ("next_state", automaton.targets[automaton.symbols != END], 0, last),
        ("home", automaton.homes, 0, last),
        ("backoff_state", automaton.backoffs, NOWHERE, last),
        ("probability", automaton.probs, 0, 1 + 1e-9),
        ("backoff_weight", automaton.backoff_weights, 0, np.finfo(float).max),
    ):
        _require(np.all((low <= values) & (values <= high)), f"a {name} is out of range")
    order = automaton.sources.astype(np.int64) * symbols + automaton.symbols
    _require(np.all(np.diff(order) > 0), "its transitions are repeated or out of order")
    ends = np.append(automaton.backoffs, NOWHERE)  # NOWHERE is -1, so it leads to itself
    for _ in range(automaton.size.bit_length()):
        ends = ends[ends]
    _require(np.all(ends == NOWHERE), "its back-off states form a loop")


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
