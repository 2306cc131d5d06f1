"""DuckDB over Arrow tables in memory, with no reach beyond them."""

import threading
from collections.abc import Sequence
from typing import Any

import duckdb
import pyarrow as pa

from pdfa_spark.core.errors import InputError

_SETTINGS: dict[str, Any] = {
    "threads": 1,  # the engine runs the threads
    "arrow_large_buffer_size": True,
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_FILE_MEMORY = "1GiB"  # DuckDB would else keep what it has read of a file, in up to 80% of all memory
_local = threading.local()


def connect(path: str | None = None) -> duckdb.DuckDBPyConnection:
    """Open an empty database, or the one in a file for reading."""
    settings = _SETTINGS | {"memory_limit": _FILE_MEMORY} if path else _SETTINGS
    connection = duckdb.connect(path or ":memory:", read_only=bool(path), config=settings)
    connection.execute("SET TimeZone = 'UTC'").fetchall()
    return connection


def query(sql: str, rows: pa.Table | None = None, parameters: Sequence[Any] = (), *, blame: str) -> pa.Table:
    """Run a query over the table `rows`. A failure is laid on `blame`."""
    if not hasattr(_local, "connection"):
        _local.connection = connect()
        _local.connection.execute("SET lock_configuration = true").fetchall()
    connection = _local.connection
    try:
        if rows is not None:
            connection.register("rows", rows)
        return pa.table(connection.sql(sql, params=list(parameters) or None))
    except duckdb.Error as error:
        raise InputError(f"Cannot use {blame}: {str(error).splitlines()[0]}") from error
    finally:
        connection.unregister("rows")
