"""Paths on local disks and object stores, and files that appear whole or not at all."""

import errno
import os
import posixpath
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import quote

import pyarrow as pa
import pyarrow.fs as pafs

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.hadoop import jvm
from pdfa_spark.core.hadoop.system import handler_of, locate_in
from pdfa_spark.core.urls import locate_by_arrow, parse_database_url, parse_url

PathLike = str | os.PathLike[str]

# What a killed writer left cannot be told from what a live one is still writing, except by its age.
ABANDONED_SECONDS = 24 * 3600
STAMP = r"(\d{10})-[0-9a-f]{12}"
DRAFT = re.compile(rf"\.(.+)\.{STAMP}\.draft")
# Arrow's names for the stores where a folder is only the start of its files' names.
_OBJECT_STORES = ("s3", "gcs", "abfs")
_WITHOUT_HADOOP = (
    "A URL that only Hadoop opens needs spark-submit or --master. Spark Connect gives no access to Hadoop: "
    "there, pass a DataFrame or a table, and write the DataFrame that comes back."
)


def locate(path: PathLike) -> tuple[pafs.FileSystem, str]:
    """Find the file system that a path or URL names, and the path within it, with forward slashes.

    While Spark runs, a path means what it means to Spark, and Hadoop opens it. Arrow opens local files, URLs
    that Hadoop has no jar for or that carry their own credentials, and everything when there is no Spark.
    """
    text = os.fspath(path)
    if parse_database_url(text):
        raise InputError(f"Cannot open {shown(path)} as a file. A database can only be the input.")
    url = parse_url(text)
    if url and url.scheme == "file":
        if url.authority not in ("", "localhost"):
            raise InputError(f"Cannot open {shown(path)}. A local file's URL starts with file:/ or file:///.")
        return pafs.LocalFileSystem(), _local(re.sub(r"^/(?=[A-Za-z]:/)", "", url.path + url.parameters))
    if not url and (text.startswith("~") or jvm.default_is_local()):
        return pafs.LocalFileSystem(), _local(os.path.expanduser(text))
    hadoop = jvm.of_driver()
    try:
        if hadoop and not url:
            return locate_in(hadoop, None, "", text)
        assert url
        if hadoop and not (url.login or url.parameters) and hadoop.knows(url.scheme):
            return locate_in(hadoop, url.scheme, url.authority, url.path or "/")
        return locate_by_arrow(url)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        advice = "Give Spark the jar of its file system, with --packages." if hadoop else _WITHOUT_HADOOP
        raise InputError(
            f"Cannot open {shown(path)}. Give a local path, or a URL such as s3://. {advice}"
        ) from error
    except OSError as error:
        needs_hadoop = not hadoop and url and url.scheme in ("hdfs", "viewfs")
        reason = str(error).splitlines()[0].rstrip(".")
        raise OSError(
            f"Cannot open {shown(path)}: {reason}. {_WITHOUT_HADOOP if needs_hadoop else ''}".strip()
        ) from error


def _local(path: str) -> str:
    return os.path.abspath(path).replace(os.sep, "/")


def local_url(path: PathLike) -> str:
    """Make a URL that means `path` on this machine, whatever Spark's default file system is."""
    return f"file:/{_local(os.fspath(path)).lstrip('/')}"


def escaped_url(path: PathLike) -> str:
    """Make an absolute, percent-encoded URL, for a library that decodes it."""
    name = full_name(path)
    return quote(name if parse_url(name) else f"file:///{name.lstrip('/')}", safe=":/@=")


def shown(path: PathLike) -> str:
    """Spell a path for messages and summaries. A URL loses its password and its parameters."""
    text = os.fspath(path)
    if database := parse_database_url(text):
        return database.name
    url = parse_url(text)
    if not url or url.scheme == "file":
        return text
    return text.replace(url.login, "", 1).removesuffix(url.parameters)


def full_name(path: PathLike) -> str:
    """Make the canonical name of a path, whatever the working folder, links and Hadoop's defaults."""
    if parse_database_url(os.fspath(path)):
        return shown(path)
    url = parse_url(os.fspath(path))
    if not url or url.scheme == "file" or not url.authority:
        system, within = locate(path)
        if system.type_name == "local":
            return _local(os.path.realpath(within))
        if handler := handler_of(system):
            path = handler.url(within)
    return re.sub("^s3a://", "s3://", shown(path)).rstrip("/")


def lies_in(name: str, folder: str) -> bool:
    """Whether a path is the folder or anything below it. Both are spelled by `full_name`."""
    return f"{name}/".startswith(f"{folder}/")


def stamp() -> str:
    """Make a unique part of a file name, which starts with the current time."""
    return f"{int(time.time())}-{uuid.uuid4().hex[:12]}"


def is_abandoned(name: str) -> bool:
    return time.time() - int(re.findall(STAMP, name)[-1]) > ABANDONED_SECONDS


def kind_of(system: pafs.FileSystem, path: str) -> pafs.FileType:
    return system.get_file_info(path).type


def names_in(system: pafs.FileSystem, folder: str) -> list[str]:
    found = system.get_file_info(pafs.FileSelector(folder, allow_not_found=True))
    return sorted(info.base_name for info in found)


def read_bytes(system: pafs.FileSystem, path: str, limit: int | None = None) -> bytes:
    with system.open_input_stream(path, compression=None) as stream:
        return stream.read(limit)


def remove(system: pafs.FileSystem, path: str) -> None:
    """Remove a file or folder of our own. A failure costs only room, so it does not end the run."""
    with suppress(OSError):
        if kind_of(system, path) == pafs.FileType.Directory:
            system.delete_dir(path)
        else:
            system.delete_file(path)


def make_folder(system: pafs.FileSystem, folder: str) -> None:
    """Make a folder, except on an object store, where a role for one prefix may not touch the bucket."""
    if system.type_name not in _OBJECT_STORES and kind_of(system, folder) != pafs.FileType.Directory:
        system.create_dir(folder)


def check_writable(path: PathLike, is_folder: bool = False) -> None:
    """Refuse, before the work is done, a path at which nothing can be written."""
    system, within = locate(path)
    if system.type_name != "local":  # only a trial tells
        trial = draft_name(f"{within}/trial" if is_folder else f"{within}.trial")
        try:
            write_new(system, trial, b"")
            system.delete_file(trial)
        except OSError as error:
            raise InputError(
                f"Cannot write {shown(path)}: {str(error).rstrip('.')}. Check the path and its permissions."
            ) from error
        return
    folder = within if os.path.isdir(within) else os.path.dirname(within)
    while not os.path.exists(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    if os.path.isfile(folder):
        raise InputError(f"Cannot write {path}: {folder} is a file, not a folder. Choose another path.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}: no permission to write in {folder}. Choose another path.")


def write_new(system: pafs.FileSystem, path: str, data: bytes | pa.Buffer, like: str | None = None) -> None:
    """Write a file that nothing points to yet, with the permissions of the file `like` if that exists."""
    with system.open_output_stream(path, compression=None) as stream:
        if like:
            copy_mode(system, like, path)
        stream.write(data)
    _sync(system, path)


def copy_mode(system: pafs.FileSystem, source: str, target: str) -> None:
    """Give `target` the permissions of `source`, if that exists, so that a private file stays private."""
    if handler := handler_of(system):
        handler.copy_mode(source, target)
    elif system.type_name == "local" and os.name != "nt":  # on Windows they come from the folder
        with suppress(OSError):  # some mounts refuse it, and give all their files the same
            shutil.copymode(source, target)
        with suppress(OSError):  # only a member may give a file to a group
            os.chown(target, -1, os.stat(source).st_gid)


def write_atomically(path: PathLike, data: bytes) -> None:
    """Replace a file in one step."""
    system, within = locate(path)
    if kind_of(system, within) == pafs.FileType.Directory:
        raise InputError(f"{shown(path)} is a folder. Name a file to write.")
    with drafting(system, within) as draft:
        write_new(system, draft, data, like=within)


@contextmanager
def drafting(system: pafs.FileSystem, path: str, aside: str | None = None) -> Iterator[str]:
    """Yield a hidden path beside `path`. What is written there replaces `path` if the block succeeds.

    If that takes two steps, the old content is meanwhile at `aside`, or else at another hidden path.
    """
    if system.type_name == "local":
        path = _local(os.path.realpath(path))  # a link keeps pointing at the result
    make_folder(system, posixpath.dirname(path))
    draft = draft_name(path)
    try:
        yield draft
        _publish(system, draft, path, aside or draft_name(path))
    except BaseException:
        remove(system, draft)
        raise
    with suppress(OSError):
        for other in filter(is_abandoned, drafts_of(system, path)):
            remove(system, other)


def drafts_of(system: pafs.FileSystem, *paths: str) -> list[str]:
    """List the drafts of some paths of one folder."""
    folder, names = posixpath.dirname(paths[0]), set(map(posixpath.basename, paths))
    drafts = filter(None, map(DRAFT.fullmatch, names_in(system, folder)))
    return [posixpath.join(folder, draft[0]) for draft in drafts if draft[1] in names]


def draft_name(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.join(folder, f".{name}.{stamp()}.draft")


def _publish(system: pafs.FileSystem, draft: str, path: str, aside: str) -> None:
    old, new = kind_of(system, path), kind_of(system, draft)
    _sync(system, draft)
    if old == new:
        copy_mode(system, path, draft)
    if old == pafs.FileType.NotFound:
        move(system, draft, path)
        return
    if old == new == pafs.FileType.File and system.type_name != "hdfs":  # Arrow's HDFS never renames over one
        with suppress(FileExistsError):  # nor do some of Hadoop's stores
            move(system, draft, path)
            return
    _replace_in_two_steps(system, draft, path, aside)


def _replace_in_two_steps(system: pafs.FileSystem, draft: str, path: str, aside: str) -> None:
    """Move the old result aside and the new one in. If that fails or is interrupted, the old one returns."""
    is_aside = False
    was_marked = kind_of(system, path) == pafs.FileType.Directory and "_SUCCESS" in names_in(system, path)
    try:
        move(system, path, aside)
        is_aside = True
        move(system, draft, path)
    except BaseException:
        if is_aside:
            remove(system, path)
        elif kind_of(system, path) == pafs.FileType.File:  # it has not left, and its copy may be cut short
            remove(system, aside)
            raise
        if kind_of(system, aside) != pafs.FileType.NotFound:
            move(system, aside, path)
        elif was_marked:
            write_new(system, f"{path}/_SUCCESS", b"")
        raise
    remove(system, aside)


def move(system: pafs.FileSystem, source: str, target: str) -> None:
    """Rename a file, or a folder of parts."""
    if system.type_name in ("local", "hdfs"):
        system.move(source, target)
    elif kind_of(system, source) == pafs.FileType.File:
        try:
            system.move(source, target)
        except pa.ArrowNotImplementedError:  # Azure without a hierarchical namespace
            system.copy_file(source, target)
            system.delete_file(source)
    else:
        # A store may move a file at a time, so `_SUCCESS` leaves first and arrives last.
        remove(system, f"{source}/_SUCCESS")
        if handler_of(system) and kind_of(system, target) == pafs.FileType.NotFound:
            system.move(source, target)
        else:
            for name in names_in(system, source):
                move(system, f"{source}/{name}", f"{target}/{name}")
        write_new(system, f"{target}/_SUCCESS", b"")
        remove(system, source)


def _sync(system: pafs.FileSystem, path: str) -> None:
    if system.type_name == "local" and os.path.isfile(path):
        with open(path, "r+b" if os.name == "nt" else "rb") as file:  # Windows syncs only what may be written
            try:
                os.fsync(file)
            except OSError as error:
                if error.errno not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):  # a mount without it
                    raise
