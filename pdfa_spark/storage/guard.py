"""The one rule for what may be overwritten: an output replaces only an earlier output of its own kind."""

import glob
import os
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from pyarrow.fs import FileInfo, FileType

from pdfa_spark.core import files
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike, shown

_SIGNATURE_BYTES = 200


@dataclass(frozen=True)
class OutputKind:
    description: str  # for messages, as in "an earlier diff"
    is_earlier: Callable[[PathLike], bool]  # whether an existing path holds an output of this kind
    endings: tuple[str, ...] = ()  # one of which the name must have; with none, any name will do
    types: Callable[[str], Collection[FileType]] = lambda name: [FileType.File]  # file or folder
    type_advice: str = "Name a file to write."


def check_output(path: PathLike | None, kind: OutputKind, inputs: Any = ()) -> None:
    """Refuse, before any work, a path that has the wrong ending, cannot be written, or holds other data.

    None stands for standard output. For `inputs`, see `check_not_input`.
    """
    if path is None:
        return
    system, within = files.locate(path)
    if kind.endings and not within.lower().endswith(kind.endings):
        *others, last = kind.endings
        endings = f"{', '.join(others)} or {last}" if others else last
        raise InputError(f"Cannot tell how to write {shown(path)}. Give a name that ends in {endings}.")
    check_not_input(path, inputs)
    try:
        _check_replaceable(path, system.get_file_info(within), kind)
    except OSError:  # the store cannot be listed, and a trial write gives the clearer error
        files.check_writable(path)
        raise
    files.check_writable(path, is_folder=FileType.File not in kind.types(within))


def _check_replaceable(path: PathLike, found: FileInfo, kind: OutputKind) -> None:
    if found.type == FileType.NotFound:
        return
    if found.type not in kind.types(found.path):
        what = {FileType.Directory: "a folder", FileType.File: "a file"}.get(found.type, "a pipe or a device")
        raise InputError(f"{shown(path)} is {what}, so it is left as it is. {kind.type_advice}")
    if found.size != 0 and not kind.is_earlier(path):
        raise InputError(
            f"{shown(path)} holds something that is not {kind.description}, so it is left as it is. "
            "Choose another path, or remove it first."
        )


def has_signature(pattern: bytes) -> Callable[[PathLike], bool]:
    """Make an `is_earlier` that looks for the regular expression `pattern` in the first bytes of a file."""
    return lambda path: bool(re.search(pattern, files.read_bytes(*files.locate(path), _SIGNATURE_BYTES)))


def check_not_input(path: PathLike, inputs: Any) -> None:
    """Refuse to write over an input. `inputs` is a path or several; data of any other kind is ignored."""
    sources: Iterable[Any] = inputs if isinstance(inputs, list | tuple) else [inputs]
    target = files.full_name(path)
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            return
        for match in [source, *glob.glob(os.fspath(source), recursive=True)]:
            read = files.full_name(match)
            # Inside an input folder, a new file harms nothing, but one that is there would be read.
            if files.lies_in(read, target) or (files.lies_in(target, read) and _exists(path)):
                raise InputError(f"{shown(path)} is an input, and would be lost. Choose another output path.")


def check_outside_input(path: PathLike, watched: PathLike) -> None:
    """Refuse to write into a folder that a stream watches, where even a new file would be read."""
    if files.lies_in(files.full_name(path), files.full_name(watched)):
        raise InputError(f"{shown(path)} lies in the input, so it would be read. Choose another path.")


def _exists(path: PathLike) -> bool:
    return files.kind_of(*files.locate(path)) != FileType.NotFound
