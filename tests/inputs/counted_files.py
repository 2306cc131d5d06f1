"""Local files that note each byte read from them, in this process or in a Spark worker."""

import io
from pathlib import Path

import pyarrow as pa
import pyarrow.fs as pafs
from fsspec.implementations.local import LocalFileSystem
from pyiceberg.io.pyarrow import PyArrowFileIO


class _NotingFile(io.FileIO):
    def read(self, size=-1):
        data = super().read(size)
        with open(_notes_of(self.name), "a") as notes:
            notes.write(f"{len(data)}\n")
        return data


class _NotingHandler(pafs.FSSpecHandler):
    def open_input_file(self, path):
        return pa.PythonFile(_NotingFile(path), mode="r")

    open_input_stream = open_input_file


def noting_system():
    return pafs.PyFileSystem(_NotingHandler(LocalFileSystem()))


class NotingIcebergIO(PyArrowFileIO):
    def _initialize_fs(self, scheme, netloc=None):
        return noting_system()


def _notes_of(path):
    return Path(path).with_name(f".{Path(path).name}.reads")


def take_times_read(paths):
    """The bytes read from these files since the last call, as a multiple of their size."""
    notes = [each for each in map(_notes_of, paths) if each.exists()]
    total = sum(int(line) for each in notes for line in each.read_text().split())
    for each in notes:
        each.unlink()
    return total / sum(path.stat().st_size for path in paths)
