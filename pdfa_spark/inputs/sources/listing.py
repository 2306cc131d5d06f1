"""List the files that paths, folders and globs name."""

import glob
import json
import os
import posixpath
import re
from fnmatch import fnmatchcase
from urllib.parse import unquote

import pyarrow.fs as pafs

from pdfa_spark.core.errors import EmptyInput, InputError
from pdfa_spark.core.files import kind_of, locate, names_in, read_bytes, shown
from pdfa_spark.core.hadoop.system import handler_of
from pdfa_spark.core.progress import warn
from pdfa_spark.inputs.formats.file import COMPRESSIONS, ENDINGS, File, reading

_NOT_DATA = re.compile(
    r"(^|/)([._][^/=]*(/|$)|(readme|~\$)[^/]*$|[^/]*\.(md|_COPYING_)$|(thumbs\.db|desktop\.ini)$)",
    re.IGNORECASE,
)
_HIDDEN_TABLE = re.compile(  # one of those, outside hidden folders, whose ending says that it holds data
    rf"([^._][^/]*/)*(_|readme)[^/=]*\.({'|'.join(ENDINGS)})(\.({'|'.join(COMPRESSIONS)}))?", re.IGNORECASE
)
_PARTITION_VALUE = re.compile(
    r"(?<==).*|\d+|(?<![a-z])((mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|jan(uary)?|feb(ruary)?"
    r"|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|(sep(tem)?|oct(o)?|nov(em)?|dec(em)?)(ber)?)(?![a-z])",
    re.IGNORECASE,
)
_STREAM_LOG = re.compile(r"(.*/)_spark_metadata/(\d+)(\.compact)?")


def list_files(given: str) -> list[File]:
    """List every file that a path names, hidden ones too, with numbers in names sorted as numbers."""
    with reading(shown(given)):
        system, path = locate(given)
        found = system.get_file_info(path)
        if found.type == pafs.FileType.Unknown:
            raise InputError(f"{shown(given)} is a pipe or a device. Save what it gives to a file first.")
        if found.type == pafs.FileType.NotFound and glob.has_magic(path):
            root, infos = _matches(system, path)
        else:
            root, infos = path, [found] if found.is_file else _below(system, path)
    if not infos:
        problem = "holds no files" if found.type == pafs.FileType.Directory else "does not exist"
        advice = "Check the path."
        if (handler := handler_of(system)) and ":/" not in given:
            advice = f"To Spark it means {handler.url(path)}. A local path must start with file:/ here."
        with reading(shown(given)):
            kind = EmptyInput if _may_come_later(system, path) else InputError
        raise kind(f"{shown(given)} {'matches no file' if root != path else problem}. {advice}")
    start = shown(given).rstrip("/").removesuffix(path[len(root) :])
    files = []
    for info in sorted(infos, key=lambda info: _natural(info.path)):
        name = start + info.path[len(root) :] if start else info.path[len(root) + 1 :]
        files.append(File(system, info.path, name, info.size, _partition(info.path)))
    return files


def _may_come_later(system: pafs.FileSystem, path: str) -> bool:
    """Whether a path with no files is an empty folder, or a missing partition of something that exists.

    The first name in it that is missing must differ from one beside it only as partitions do, or be nothing
    but a period or a wildcard. Any other name may be misspelt.
    """
    folder, name = path, ""
    while kind_of(system, folder) == pafs.FileType.NotFound and "/" in folder.strip("/"):
        folder, name = posixpath.split(folder)
    if kind_of(system, folder) != pafs.FileType.Directory:
        return False
    if not name or not re.search(r"[^\W_]", _shape(name.partition(".")[0])):
        return True
    others = [other for other in names_in(system, folder) if not _NOT_DATA.search(other)]
    if not others:  # the first partition
        return _shape(name) != name or glob.has_magic(name)
    return any(fnmatchcase(_shape(other), _shape(name)) for other in others)


def _shape(name: str) -> str:
    """Blank out what differs between partitions: a column's value, numbers, weekdays and months."""
    return _PARTITION_VALUE.sub("#", name)


def _below(system: pafs.FileSystem, folder: str) -> list[pafs.FileInfo]:
    found = system.get_file_info(pafs.FileSelector(folder, recursive=True, allow_not_found=True))
    return [info for info in found if info.is_file]


def _matches(system: pafs.FileSystem, pattern: str) -> tuple[str, list[pafs.FileInfo]]:
    root = re.split(r"[*?\[]", pattern)[0].rpartition("/")[0]
    meanings = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    regex = ""
    for token in re.findall(r"\*\*/?|\[[^\]]+\]|.", pattern):
        is_set = token.startswith("[") and len(token) > 1
        regex += token.replace("[!", "[^") if is_set else meanings.get(token, re.escape(token))
    if system.type_name != "local":
        return root, [info for info in _below(system, root) if re.fullmatch(f"{regex}(/.*)?", info.path)]
    found = system.get_file_info([path.replace(os.sep, "/") for path in glob.glob(pattern, recursive=True)])
    infos = [each for info in found for each in ([info] if info.is_file else _below(system, info.path))]
    return root, list({info.path: info for info in infos}.values())


def _natural(path: str) -> list[str]:
    return [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", path)]


def _partition(path: str) -> dict[str, str | None]:
    pairs = re.findall(r"([^/=]+)=([^/]*)(?=/)", path)
    return {unquote(k): None if v == "__HIVE_DEFAULT_PARTITION__" else unquote(v) for k, v in pairs}


def data_files(found: list[File], given: str) -> list[File]:
    """Leave out empty files, and what a folder or a glob holds beside its data: hidden files and notes."""
    if len(found) == 1 and found[0].name == given:  # a file that is named is read, whatever its name
        return [file for file in found if file.size]
    folder = given.rstrip("/") + "/"
    glob_root = re.split(r"[*?\[]", given)[0].rstrip("/").rpartition("/")[0]

    def is_data(file: File) -> bool:
        relative = file.name[len(folder if file.name.startswith(folder) else glob_root) :]
        if file.size and _HIDDEN_TABLE.fullmatch(relative.lstrip("/")):
            warn("Passing over %s because of its name. To read it, name it as an input.", file.name)
        return bool(file.size) and not _NOT_DATA.search(relative)

    with reading(given):
        return list(filter(is_data, _committed(found)))


def _committed(found: list[File]) -> list[File]:
    """In a folder of Structured Streaming, keep only the files in its log: a failed batch leaves others."""
    logs: dict[str, dict[int, File]] = {}
    for file in found:
        if entry := _STREAM_LOG.fullmatch(file.path):
            logs.setdefault(entry[1], {})[int(entry[2])] = file
    for folder, batches in logs.items():
        names = _logged_names(batches)
        found = [
            file
            for file in found
            if not file.path.startswith(folder) or posixpath.basename(file.path) in names
        ]
    return found


def _logged_names(batches: dict[int, File]) -> set[str]:
    """Read the names of the files that a stream committed. A compacted batch lists all earlier ones."""
    start = max((number for number, file in batches.items() if file.path.endswith(".compact")), default=0)
    names = set()
    for file in (file for number, file in batches.items() if number >= start):
        _version, *lines = read_bytes(file.system, file.path).splitlines()
        names |= {unquote(posixpath.basename(json.loads(line)["path"])) for line in lines}
    return names
