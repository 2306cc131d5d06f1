"""Saving and loading models. `docs/reference/model-format.md` describes the files."""

import base64
import json
from typing import Any

import pyarrow as pa
import pyarrow.fs as pafs
import pyarrow.parquet as pq

from pdfa_spark.core import files
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike
from pdfa_spark.detectors.waits import histograms as waits
from pdfa_spark.model.parts import Parts
from pdfa_spark.model.reading import Reading
from pdfa_spark.model.record import Model, sizes
from pdfa_spark.model.tables import SCHEMAS, automaton_of, schema_of, tables_of
from pdfa_spark.storage import versions
from pdfa_spark.storage.checkpoints import CHECKPOINT
from pdfa_spark.storage.guard import OutputKind, check_output
from pdfa_spark.storage.manifest import (
    FORMAT,
    FORMAT_VERSION,
    MANIFEST,
    NewerModel,
    damaged,
    is_one_file,
    looks_like_manifest,
    manifest_at,
    read_manifest,
    to_json,
)
from pdfa_spark.storage.migrations import migrated, migrated_reading
from pdfa_spark.storage.swap import Manifest

EXTRA = "extra_"  # begins the file name of each table whose columns are not documented


def _plain_schema(name: str) -> pa.Schema | None:
    """The schema of a documented table, or None for any other."""
    return waits.SCHEMA if name == waits.TABLE else schema_of(name)


def _holds_model(path: PathLike) -> bool:
    try:
        read_manifest(path)
    except NewerModel:
        raise
    except InputError:
        return _holds_only_remains(*files.locate(path))
    return True


MODEL_OUTPUT = OutputKind(
    "a model",
    _holds_model,
    types=lambda name: [pafs.FileType.File if is_one_file(name) else pafs.FileType.Directory],
    type_advice="A model is a folder, or one file whose name ends in .json. Choose another path.",
)


def _holds_only_remains(system: pafs.FileSystem, path: str) -> bool:
    """Whether a path is empty, or holds a damaged or unfinished model."""
    if is_one_file(path):
        start = files.read_bytes(system, path, 4096)
        return not start or looks_like_manifest(start)
    names = files.names_in(system, path)
    if MANIFEST in names:
        return any(map(versions.VERSION.fullmatch, names)) or _holds_only_remains(
            system, f"{path}/{MANIFEST}"
        )
    return all(
        any(own.fullmatch(name) for own in (versions.VERSION, files.DRAFT, CHECKPOINT)) for name in names
    )


def revision_of(path: PathLike) -> bytes:
    """Read the manifest at `path`, by which `save_model` notices a later write. Empty if there is none."""
    check_output(path, MODEL_OUTPUT)
    return manifest_at(path).read().text


def save_model(model: Model, path: PathLike, replaces: bytes | None = None) -> None:
    """Write a model so that a reader, at any moment, finds all of the old one or all of the new one.

    With `replaces`, from `revision_of`, it raises `Conflict` if another model has been written there since.
    """
    check_output(path, MODEL_OUTPUT)
    system, within = files.locate(path)
    if is_one_file(within):
        Manifest(system, within).commit(model_as_json(model), replaces)
    else:
        _save_folder(system, within, _manifest_of(model), _named_tables(model), replaces)


def model_as_json(model: Model) -> bytes:
    """Serialise the whole model as one file."""
    inline = {
        name: base64.b64encode(_parquet(table)).decode() if name.startswith(EXTRA) else table.to_pydict()
        for name, table in _named_tables(model).items()
    }
    return f"{json.dumps(json.loads(to_json(_manifest_of(model))) | {'tables': inline})}\n".encode()


def model_from_json(text: bytes) -> Model:
    manifest = json.loads(text)
    return _model_of(manifest, _tables(manifest, {}))


def _manifest_of(model: Model) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "settings": model.settings,
        "summary": sizes(model.automaton) | model.summary,
        "reading": model.reading.to_json(),
    }


def _named_tables(model: Model) -> dict[str, pa.Table]:
    """All the tables of a model by the names of their files, the documented ones first."""
    tables = {**tables_of(model.automaton), **model.parts.tables}
    plain = {name: table for name, table in tables.items() if _plain_schema(name)}
    return plain | {EXTRA + name: table for name, table in tables.items() if name not in plain}


def _save_folder(
    system: pafs.FileSystem,
    folder: str,
    manifest: dict[str, Any],
    tables: dict[str, pa.Table],
    replaces: bytes | None,
) -> None:
    contents = {f"{name}.parquet": _parquet(table) for name, table in tables.items()}
    version = f"tables-{files.stamp()}"
    manifest |= {
        "folder": version,
        "sha256": {name: versions.checksum(data) for name, data in contents.items()},
    }
    try:
        versions.write_version(system, f"{folder}/{version}", contents)
        text = f"{to_json(manifest, indent=2)}\n".encode()
        replaced = versions.current_version(system, folder)
        Manifest(system, f"{folder}/{MANIFEST}").commit(text, replaces)
    except BaseException:
        if versions.current_version(system, folder) != version:
            versions.remove_version(system, f"{folder}/{version}")
        raise
    versions.remove_old_versions(system, folder, replaced)


def load_model(path: PathLike) -> Model:
    manifest, contents = versions.read_current(path)
    try:
        return _model_of(manifest, _tables(manifest, contents))
    except KeyError as error:
        raise damaged(path, f"{error} is missing") from error
    except (ValueError, TypeError, AttributeError, OverflowError, pa.ArrowException) as error:
        raise damaged(path, str(error).rstrip(".")) from error


def _tables(manifest: dict[str, Any], contents: dict[str, bytes]) -> dict[str, pa.Table]:
    if "tables" not in manifest:
        return {name.removesuffix(".parquet"): _table(data) for name, data in contents.items()}
    return {
        name: _table(base64.b64decode(held))
        if name.startswith(EXTRA)
        else pa.table(held, schema=_plain_schema(name))
        for name, held in manifest["tables"].items()
    }


def _model_of(manifest: dict[str, Any], tables: dict[str, pa.Table]) -> Model:
    others = {name.removeprefix(EXTRA): table for name, table in tables.items() if name not in SCHEMAS}
    parts = Parts(migrated(others, manifest["format_version"]))
    reading = migrated_reading(Reading.from_json(manifest["reading"]), manifest["format_version"])
    return Model(automaton_of(tables), manifest["settings"], manifest["summary"], reading, parts)


def _parquet(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
    return sink.getvalue()


def _table(data: bytes) -> pa.Table:
    try:
        # On this thread alone: one of Arrow's that lets go of `data` while Python exits aborts the process.
        file = pq.ParquetFile(pa.BufferReader(data), pre_buffer=False, page_checksum_verification=True)
        return file.read(use_threads=False)
    except OSError as error:  # how Arrow reports bad Parquet, even in memory
        raise ValueError("one of its tables is not valid Parquet") from error
