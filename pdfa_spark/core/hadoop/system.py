"""One of Hadoop's file systems, in the form that Arrow and the rest of this package use."""

import io
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.fs as pafs

from pdfa_spark.core.hadoop.jvm import Hadoop, java_errors
from pdfa_spark.core.hadoop.streams import InputStream, OutputStream

_READ_BYTES, _WRITE_BYTES = 1 << 20, 8 << 20
# An upload to such a store appears only when it is closed, and then whole.
_ABORTABLE = "fs.capability.outputstream.abortable"


def locate_in(hadoop: Hadoop, scheme: str | None, authority: str, path: str) -> tuple[pafs.FileSystem, str]:
    """Find the file system and the absolute path, with Hadoop's defaults for what is left out."""
    with java_errors():
        given = hadoop.java("org.apache.hadoop.fs.Path")(scheme, authority or None, path)
        full = given.getFileSystem(hadoop.configuration).makeQualified(given).toUri()
        return pafs.PyFileSystem(HadoopHandler(hadoop, full.getScheme(), full.getAuthority())), full.getPath()


def handler_of(system: pafs.FileSystem) -> "HadoopHandler | None":
    """Return the Hadoop handler behind `system`. None for a file system of Arrow's own."""
    handler = getattr(system, "handler", None)
    return handler if isinstance(handler, HadoopHandler) else None


class HadoopHandler(pafs.FileSystemHandler):
    """Lets Arrow use a Hadoop file system. See `pyarrow.fs.FileSystemHandler` for the methods."""

    def __init__(self, hadoop: Hadoop, scheme: str, authority: str | None) -> None:
        self._hadoop, self._scheme, self._authority = hadoop, scheme, authority

    def __reduce__(self) -> tuple[Any, ...]:
        return HadoopHandler, (self._hadoop, self._scheme, self._authority)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HadoopHandler) and self.url("/") == other.url("/")

    def url(self, path: str) -> str:
        """Spell `path` as Spark's own readers take it."""
        return f"{self._scheme}://{self._authority or ''}{path}"

    def get_type_name(self) -> str:
        return "hadoop"

    def normalize_path(self, path: str) -> str:
        return path

    @java_errors()
    def get_file_info(self, paths: list[str]) -> list[pafs.FileInfo]:
        return [self._info(path) for path in paths]

    @java_errors()
    def get_file_info_selector(self, selector: pafs.FileSelector) -> list[pafs.FileInfo]:
        kind = self._info(selector.base_dir).type
        if kind == pafs.FileType.NotFound and selector.allow_not_found:
            return []
        if kind != pafs.FileType.Directory:
            raise NotADirectoryError(f"{self.url(selector.base_dir)} is not a folder")
        return list(self._below(selector.base_dir, selector.recursive))

    @java_errors()
    def create_dir(self, path: str, recursive: bool) -> None:
        if not self._system.mkdirs(self._path(path)):
            raise OSError(f"Cannot make the folder {self.url(path)}")

    @java_errors()
    def delete_dir(self, path: str) -> None:
        self._system.delete(self._path(path), True)

    @java_errors()
    def delete_dir_contents(self, path: str, missing_dir_ok: bool = False) -> None:
        for info in self.get_file_info_selector(pafs.FileSelector(path, allow_not_found=missing_dir_ok)):
            self.delete_dir(info.path)

    def delete_root_dir_contents(self) -> None:
        raise PermissionError(f"{self.url('/')} is never emptied")

    @java_errors()
    def delete_file(self, path: str) -> None:
        self._system.delete(self._path(path), False)

    @java_errors()
    def move(self, src: str, dest: str) -> None:
        """Rename a file. Raises `FileExistsError` if `dest` exists and cannot be replaced in one step."""
        source, target = self._path(src), self._path(dest)
        if not self._system.exists(target):
            if not self._system.rename(source, target):
                raise OSError(f"Cannot rename {self.url(src)} to {self.url(dest)}")
            return
        source, target = self._system.resolvePath(source), self._system.resolvePath(target)  # through a mount
        store = target.getFileSystem(self._hadoop.configuration)
        if store.getUri().getScheme() == "hdfs":
            overwrite = self._hadoop.java("org.apache.hadoop.fs.Options$Rename").OVERWRITE
            options = self._hadoop.java("java.lang.reflect.Array").newInstance(overwrite.getClass(), 1)
            options[0] = overwrite
            store.rename(source, target, options)
        elif store.hasPathCapability(target, _ABORTABLE):
            self._upload(store, source, target)
            store.delete(source, False)
        else:
            raise FileExistsError(self.url(dest))

    @java_errors()
    def copy_file(self, src: str, dest: str) -> None:
        self._hadoop.java("org.apache.hadoop.fs.FileUtil").copy(
            self._system, self._path(src), self._system, self._path(dest), False, self._hadoop.configuration
        )

    def copy_mode(self, source: str, target: str) -> None:
        """Give `target` the permissions of `source`, on a store that has any."""
        with suppress(OSError), java_errors():
            permission = self._system.getFileStatus(self._path(source)).getPermission()
            self._system.setPermission(self._path(target), permission)

    @java_errors()
    def open_input_file(self, path: str) -> pa.NativeFile:
        file = self._path(path)
        size = self._system.getFileStatus(file).getLen()
        reader = InputStream(self._hadoop, self._system.open(file), size)
        return pa.PythonFile(io.BufferedReader(reader, _READ_BYTES), mode="r")

    open_input_stream = open_input_file

    @java_errors()
    def open_output_stream(self, path: str, metadata: Any) -> pa.NativeFile:
        writer = OutputStream(self._hadoop, self._system.create(self._path(path), True))
        return pa.PythonFile(io.BufferedWriter(writer, _WRITE_BYTES), mode="w")

    @java_errors()
    def open_append_stream(self, path: str, metadata: Any) -> pa.NativeFile:
        writer = OutputStream(self._hadoop, self._system.append(self._path(path)))
        return pa.PythonFile(io.BufferedWriter(writer, _WRITE_BYTES), mode="w")

    @cached_property
    def _system(self) -> Any:
        return self._path("/").getFileSystem(self._hadoop.configuration)

    def _path(self, path: str) -> Any:
        return self._hadoop.java("org.apache.hadoop.fs.Path")(self._scheme, self._authority, path or "/")

    def _info(self, path: str) -> pafs.FileInfo:
        try:
            with java_errors():
                return _described(path, self._system.getFileStatus(self._path(path)))
        except FileNotFoundError:
            return pafs.FileInfo(path, pafs.FileType.NotFound)

    def _below(self, folder: str, recursive: bool) -> Iterator[pafs.FileInfo]:
        for status in self._system.listStatus(self._path(folder)):
            info = _described(posixpath.join(folder or "/", status.getPath().getName()), status)
            yield info
            if recursive and not info.is_file:
                with suppress(FileNotFoundError), java_errors():  # such as a `_temporary` that has just gone
                    yield from self._below(info.path, recursive)

    def _upload(self, store: Any, source: Any, target: Any) -> None:
        data, upload = store.open(source), store.create(target, True)
        try:
            self._hadoop.java("org.apache.commons.io.IOUtils").copyLarge(data, upload)
            upload.close()
        except BaseException:
            upload.abort()
            raise
        finally:
            data.close()


def _described(path: str, status: Any) -> pafs.FileInfo:
    if status.isDirectory():
        return pafs.FileInfo(path, pafs.FileType.Directory)
    changed = status.getModificationTime() * 1_000_000
    return pafs.FileInfo(path, pafs.FileType.File, size=status.getLen(), mtime_ns=changed)
