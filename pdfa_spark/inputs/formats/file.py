"""A file to read, what its name tells about it, and the errors of reading it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import pyarrow as pa
import pyarrow.fs as pafs

from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.formats.streams import LZ4_MAGIC

COMPRESSIONS = {
    "gz": "gzip", "gzip": "gzip", "bz2": "bz2", "zst": "zstd", "lz4": "lz4",
    "deflate": "gzip", "snappy": "hadoop-snappy",  # Arrow's gzip reads zlib streams too
}  # fmt: skip
ENDINGS = {
    "csv": "csv", "tsv": "csv", "tab": "csv", "psv": "csv", "parquet": "parquet", "parq": "parquet",
    "pq": "parquet", "json": "json", "jsonl": "json", "ndjson": "json", "xes": "xes", "log": "log",
    "pautomac": "pautomac", "abbadingo": "abbadingo", "xlsx": "excel", "xlsm": "excel",
    "orc": "orc", "avro": "avro",
}  # fmt: skip


@dataclass(frozen=True)
class File:
    system: pafs.FileSystem
    path: str
    name: str  # as messages show it
    size: int
    partition: dict[str, str | None] = field(default_factory=dict)
    start: int = 0  # the byte at which reading starts
    content: bytes | None = field(default=None, repr=False)  # as it is stored, if it has been loaded

    def open(self) -> pa.NativeFile:
        """Open the stored bytes for reading at any offset."""
        return (
            self.system.open_input_file(self.path) if self.content is None else pa.BufferReader(self.content)
        )

    def loaded(self) -> "File":
        """Read a small file into memory, so that a look at its start takes no further request."""
        with reading(self.name), self.open() as stream:
            return replace(self, content=stream.read(self.size))

    @cached_property
    def signature(self) -> bytes:
        """The first four bytes, as they are stored."""
        with reading(self.name), self.open() as stream:
            return stream.read(4)

    @property
    def compression(self) -> str | None:
        named = COMPRESSIONS.get(self.path.rpartition(".")[2].lower())
        return "hadoop-lz4" if named == "lz4" and self.signature != LZ4_MAGIC else named

    @cached_property
    def named_format(self) -> str | None:
        """The format that the name tells, as in a.csv.gz, app.log.1 or 1.pautomac.train."""
        endings = re.split(r"[.-]", self.path.rpartition("/")[2].lower().partition(".")[2])
        return next((ENDINGS[ending] for ending in reversed(endings) if ending in ENDINGS), None)

    @property
    def address(self) -> str:
        """A name that does not depend on the working folder."""
        return os.path.realpath(self.path) if self.system.type_name == "local" else self.name


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn what the libraries raise about the input `name` into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except (UnicodeError, OSError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise InputError(
                f"{name} is not text in the expected encoding. Save it as UTF-8, or name its encoding with "
                "--encoding, such as cp1252 or utf-16."
            ) from error
        raise InputError(f"Cannot read {name}: {str(error).strip().splitlines()[0]}") from error


@contextmanager
def library(extra: str, what: str) -> Iterator[None]:
    """Turn any error of a library from the `extra` into an `InputError`. Its errors share no base class."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"Cannot read {what}, since its library is not installed. Run: pip install 'pdfa-spark[{extra}]'"
        ) from error
    except (InputError, MemoryError):
        raise
    except Exception as error:
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise InputError(f"Cannot read {what}: {reason}") from error
