"""Write, read and remove the subfolders that hold a model's tables. Each save makes a new one."""

import hashlib
import json
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.fs as pafs

from pdfa_spark.core import files
from pdfa_spark.storage.manifest import MANIFEST, damaged, find_manifest, read_manifest
from pdfa_spark.storage.swap import Manifest

VERSION = re.compile(f"tables-{files.STAMP}")
# Written before the tables, so that even a half-written version says which files are its own.
OWN_FILES = "_files.txt"


def checksum(data: bytes | pa.Buffer) -> str:
    return hashlib.sha256(data).hexdigest()


def write_version(system: pafs.FileSystem, version: str, contents: Mapping[str, pa.Buffer]) -> None:
    """Write the files, with the permissions of the version that they will replace."""
    model = posixpath.dirname(version)
    current = current_version(system, model)
    earlier = f"{model}/{current}"
    earlier_names = files.names_in(system, earlier) if current else []
    files.make_folder(system, version)
    for name, data in {OWN_FILES: "\n".join(contents).encode(), **contents}.items():
        like = f"{earlier}/{name}" if name in earlier_names else f"{model}/{MANIFEST}"
        files.write_new(system, f"{version}/{name}", data, like)
    if current:
        files.copy_mode(system, earlier, version)


def read_current(path: files.PathLike) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Read a model's manifest, and check and read the files that it names. One in a single file has none."""
    manifest = read_manifest(path)
    while True:
        try:
            return manifest, {} if "tables" in manifest else _read_version(path, manifest)
        except OSError as error:
            earlier, manifest = manifest, read_manifest(path)
            if manifest != earlier:  # a writer replaced the model, and removed the old tables under us
                continue
            if isinstance(error, FileNotFoundError):
                raise damaged(path, f"a table is missing from {manifest['folder']}") from error
            raise


def _read_version(path: files.PathLike, manifest: dict[str, Any]) -> dict[str, bytes]:
    folder, checksums = manifest.get("folder"), manifest.get("sha256")
    if not isinstance(folder, str) or not isinstance(checksums, dict):
        raise damaged(path, 'it has no "folder" or no "sha256"')
    system, file = find_manifest(path)
    contents = {}
    for name, expected in checksums.items():
        contents[name] = files.read_bytes(system, posixpath.join(posixpath.dirname(file), folder, name))
        if checksum(contents[name]) != expected:
            raise damaged(path, f"{name} has changed since it was written")
    return contents


def current_version(system: pafs.FileSystem, folder: str) -> str | None:
    try:
        return json.loads(Manifest(system, f"{folder}/{MANIFEST}").read().text)["folder"]
    except (ValueError, LookupError, TypeError):
        return None


def remove_version(system: pafs.FileSystem, version: str) -> None:
    """Remove a version's own files, and its folder if that leaves it empty."""
    with suppress(OSError):
        present = files.names_in(system, version)
        if OWN_FILES in present:
            own = files.read_bytes(system, f"{version}/{OWN_FILES}").decode(errors="replace").splitlines()
            for name in [*set(own).intersection(present), OWN_FILES]:
                files.remove(system, f"{version}/{name}")
        if not files.names_in(system, version):
            files.remove(system, version)


def remove_old_versions(system: pafs.FileSystem, folder: str, replaced: str | None) -> None:
    """Remove the version just replaced, and what killed writers left long ago.

    `model.json` points to a version only once, so one that it no longer points to is finished with. A recent
    version that we never saw it point to may be another writer's, who is about to.
    """
    with suppress(OSError):
        current = current_version(system, folder)
        for name in files.names_in(system, folder):
            if VERSION.fullmatch(name) and name != current and (name == replaced or files.is_abandoned(name)):
                remove_version(system, f"{folder}/{name}")
