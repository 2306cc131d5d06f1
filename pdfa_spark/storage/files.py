"""Paths on local disks and object stores."""

import os

import pyarrow.fs as pafs

PathLike = str | os.PathLike[str]


def locate(path: PathLike) -> tuple[pafs.FileSystem, str]:
    """The file system that a path or URL names, and the path within it."""
    text = os.fspath(path)
    if "://" in text:
        return pafs.FileSystem.from_uri(text)
    return pafs.LocalFileSystem(), os.path.abspath(os.path.expanduser(text))
