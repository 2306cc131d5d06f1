"""Read-only transactions on a PostgreSQL server. Its password stays in this module."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

import pyarrow as pa

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.urls import DatabaseUrl
from pdfa_spark.inputs.formats.file import library

# A server that has gone silent is noticed within two minutes. The URL may say otherwise.
_DEFAULTS = {
    "application_name": "pdfa-spark", "connect_timeout": "30",
    "keepalives_idle": "60", "keepalives_interval": "10", "keepalives_count": "6",
}  # fmt: skip
# Executors do not have the driver's environment.
_VARIABLES = {"user": "PGUSER", "password": "PGPASSWORD"}
_SETTINGS = {
    "client_encoding": "UTF8", "standard_conforming_strings": "on", "TimeZone": "UTC", "DateStyle": "ISO",
    "synchronize_seqscans": "off", "max_parallel_workers_per_gather": "0",  # either would vary the order
    "lock_timeout": "60s",  # a part could else wait for an ALTER TABLE, which waits for our snapshot
    "idle_in_transaction_session_timeout": "0",  # the connection that holds a snapshot is idle
}  # fmt: skip


@dataclass(frozen=True)
class Transaction:
    connection: Any

    def begin(self, snapshot: str | None = None) -> None:
        self.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        if snapshot:
            self.run(f"SET TRANSACTION SNAPSHOT '{snapshot}'")
        for setting, value in _SETTINGS.items():
            self.run(f"SET LOCAL {setting} = '{value}'")

    def run(self, sql: str) -> None:
        with self.connection.cursor() as cursor:
            cursor.executescript(sql)

    def stream(self, sql: str) -> Iterator[pa.Table]:
        with self.connection.cursor() as cursor:
            cursor.execute(sql)
            yield from map(pa.table, cursor.fetch_record_batch())

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        columns = ([column.to_pylist() for column in block.columns] for block in self.stream(sql))
        return [row for block in columns for row in zip(*block, strict=True)]


@dataclass(frozen=True)
class Server:
    uri: str = field(repr=False)
    secret: str = field(repr=False)  # all of the URL that may be part of a password

    @staticmethod
    def of(url: DatabaseUrl) -> "Server":
        """Spell `url` for libpq, with whatever should have been escaped in it escaped."""
        if not url.parts:
            raise InputError("Cannot tell the parts of the URL. Give postgresql://USER@HOST:PORT/DATABASE.")
        _, login, authority, path, parameters = url.parts
        user, _, password = login.removesuffix("@").partition(":")
        settings = _DEFAULTS | {
            key: os.environ[name] for key, name in _VARIABLES.items() if name in os.environ
        }
        given = [
            ("user", user),
            ("password", password),
            *(each.partition("=")[::2] for each in parameters[1:].split("&")),
        ]
        settings |= {key: unquote(value) for key, value in given if value}
        escaped = "&".join(f"{quote(key)}={quote(value, safe='')}" for key, value in settings.items())
        secret = " ".join([password, parameters.partition("password=")[2]])
        return Server(f"postgresql://{authority}{path}?{escaped}", f"{secret} {unquote(secret)}")

    @contextmanager
    def transaction(self, name: str, snapshot: str | None = None) -> Iterator[Transaction]:
        """Connect, and see the database as it is now, or as in `snapshot`. Errors speak of `name`."""
        with library("databases", name), closing(self._connect(name)) as connection:
            transaction = Transaction(connection)
            transaction.begin(snapshot)
            yield transaction

    @contextmanager
    def snapshot(self, name: str, table: str) -> Iterator[str]:
        """Give the id of a snapshot, in which other connections can read `table` as it is now."""
        with ExitStack() as stack:
            with library("databases", name):  # not around the `yield`: the caller's errors are its own
                transaction = Transaction(stack.enter_context(closing(self._connect(name))))
                transaction.begin()
                # No snapshot outlasts a TRUNCATE or a rewrite of the table. The lock keeps them off.
                transaction.run(f"LOCK TABLE {table} IN ACCESS SHARE MODE")
                [(snapshot,)] = transaction.rows("SELECT pg_export_snapshot()")
            yield snapshot

    def _connect(self, name: str) -> Any:
        from adbc_driver_postgresql import dbapi

        try:
            return dbapi.connect(self.uri, autocommit=True)
        except dbapi.Error as error:
            reason = str(error).splitlines()[0].rpartition("Failed to connect: ")[2]
        # libpq quotes what it cannot parse. Raised out here, the error has no link to the one that did.
        reason = re.sub(r'"([^"]+)"', lambda found: '"..."' if found[1] in self.secret else found[0], reason)
        raise InputError(f"Cannot connect to {name}: {reason}")
