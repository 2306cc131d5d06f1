"""`model.json`: a model's format version, settings and summary, and where its tables are."""

import json
import posixpath
from typing import Any

import pyarrow.fs as pafs

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike, kind_of, locate, read_bytes, shown
from pdfa_spark.storage.swap import Manifest

FORMAT = "pdfa-spark"
FORMAT_VERSION = 3  # it only adds to 2, whose readers would pass over a query, a calendar or spans
MANIFEST = "model.json"
SECTIONS = ("settings", "summary", "reading")


def is_one_file(path: str) -> bool:
    return path.lower().endswith(".json")


def damaged(path: PathLike, cause: object) -> InputError:
    return InputError(f"The model {shown(path)} is damaged: {cause}. Restore a copy, or learn it again.")


def to_json(value: object, indent: int | None = None) -> str:
    """Strict JSON: NumPy values become plain ones, and what is not finite becomes null."""
    loose = json.dumps(value, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))
    return json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=indent)


def looks_like_manifest(text: bytes) -> bool:
    """Whether a file is, or was before some damage, a model's."""
    return f'"format":"{FORMAT}"'.encode() in b"".join(text[:4096].split())


def manifest_at(path: PathLike) -> Manifest:
    """Locate the `model.json` of a folder, or a model in one file. Neither need exist."""
    system, within = locate(path)
    kind = kind_of(system, within)
    is_file = is_one_file(within) if kind == pafs.FileType.NotFound else kind == pafs.FileType.File
    return Manifest(system, within if is_file else posixpath.join(within, MANIFEST))


def find_manifest(path: PathLike) -> tuple[pafs.FileSystem, str]:
    """Find the file that holds a model's manifest at this moment."""
    manifest = manifest_at(path)
    if kind_of(manifest.system, manifest.path) == pafs.FileType.File:
        return manifest.system, manifest.path
    if (current := manifest.read()).text:
        return manifest.system, current.path
    if kind_of(*locate(path)) == pafs.FileType.NotFound:
        raise InputError(f"There is no model at {shown(path)}. Make one with `pdfa-spark learn`.")
    raise InputError(f"{shown(path)} is not a model: it has no {MANIFEST}. Make one with `pdfa-spark learn`.")


def read_manifest(path: PathLike) -> dict[str, Any]:
    """The `model.json` of a folder, or all of a model in one file."""
    system, file = find_manifest(path)
    foreign = InputError(f"{shown(path)} is not a pdfa-spark model. Name one that `pdfa-spark learn` wrote.")
    if not is_one_file(file) and not looks_like_manifest(read_bytes(system, file, 4096)):
        raise foreign  # it may be a log of any size, given in the model's place
    try:
        manifest = json.loads(manifest_at(path).read().text)
    except ValueError as error:
        raise damaged(path, f"{posixpath.basename(file)} is not valid JSON ({error})") from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise foreign
    version = manifest.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise NewerModel(
            f"The model {shown(path)} has format version {version}, which is newer than this pdfa-spark "
            f"reads ({FORMAT_VERSION}). Upgrade pdfa-spark."
        )
    if version not in range(1, FORMAT_VERSION + 1):
        raise damaged(path, "it has no valid format version")
    for section in SECTIONS:
        if not isinstance(manifest.get(section), dict):
            raise damaged(path, f'it has no "{section}"')
    return manifest


class NewerModel(InputError):
    """A model in a format that only a later version reads."""
