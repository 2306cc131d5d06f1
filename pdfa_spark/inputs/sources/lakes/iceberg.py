"""Iceberg tables, through `pyiceberg`."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import locate, shown
from pdfa_spark.inputs.columns.values import flattened
from pdfa_spark.inputs.columns.where import parse_where
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import HEAD_ROWS, Origin, Rows
from pdfa_spark.inputs.sources.lakes.iceberg_files import partition_columns, plan_files
from pdfa_spark.inputs.sources.lakes.iceberg_versions import metadata_file
from pdfa_spark.inputs.sources.lakes.table import LakeSource, first_rows, library
from pdfa_spark.inputs.sources.source import digest
from pdfa_spark.model.reading import Reading


@dataclass(frozen=True)
class IcebergFile:
    metadata: Any
    io: Any
    task: Any

    @property
    def name(self) -> str:
        return self.task.file.file_path

    @property
    def events(self) -> int:
        return self.task.file.record_count

    @property
    def fingerprint(self) -> str:
        return digest(self.name, sorted(file.file_path for file in self.task.delete_files))

    def read(self, columns: Sequence[str] | None) -> Iterator[Rows]:
        with library("iceberg", self.metadata.location):
            from pyiceberg.expressions import AlwaysTrue
            from pyiceberg.io.pyarrow import ArrowScan

            schema, number = self.metadata.schema(), 1
            schema, limit = (schema.select(*columns), None) if columns else (schema, HEAD_ROWS)
            scan = ArrowScan(self.metadata, self.io, schema, AlwaysTrue(), limit=limit)
            for batch in scan.to_record_batches([self.task]):
                yield Rows.starting(flattened(pa.table(batch)), Origin(self.name), number)
                number += len(batch)


def open_table(path: str, options: Options) -> LakeSource:
    """Open a folder, a metadata file, or catalog.namespace.table in a catalog that pyiceberg knows."""
    name, conditions, metadata = shown(path), parse_where(options.where), metadata_file(path)
    with library("iceberg", name):
        from pyiceberg.catalog import load_catalog
        from pyiceberg.table import StaticTable

        if metadata:
            table = StaticTable.from_metadata(
                metadata if "://" in metadata else locate(metadata)[1], _store()
            )
        elif re.fullmatch(r"[\w-]+(\.[\w-]+){2,}", path):
            catalog, _, identifier = path.partition(".")
            table = load_catalog(catalog).load_table(identifier)  # type: ignore[assignment]
        else:
            raise InputError(f"{name} is neither an Iceberg table's folder nor a name like catalog.db.table.")
        tasks, conditions = plan_files(table, conditions)
        # Snapshots are most of the metadata, and no executor needs them.
        slim = table.metadata.model_copy(update={"snapshots": [], "snapshot_log": [], "metadata_log": []})
    files = [IcebergFile(slim, table.io, task) for task in tasks]
    return LakeSource(
        name=name,
        head=first_rows(files, name, options.where),
        conditions=conditions,
        reading=Reading(format="iceberg"),
        partition_columns=partition_columns(table),
        identity=str(slim.table_uuid),
        files=files,
    )


def _store() -> dict[str, str]:
    """Make pyiceberg's settings for the object store, from the variables that other paths follow."""
    variables = {"s3.endpoint": "AWS_ENDPOINT_URL", "s3.region": "AWS_REGION"}
    settings = {
        setting: os.environ[variable] for setting, variable in variables.items() if variable in os.environ
    }
    return {**settings, "py-io-impl": "pyiceberg.io.pyarrow.PyArrowFileIO"}
