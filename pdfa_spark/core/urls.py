"""The parts of a URL. Its path is taken as it stands, as Spark takes it: `%3A` is three characters."""

import re
from typing import NamedTuple
from urllib.parse import quote

import pyarrow as pa
import pyarrow.fs as pafs

_URL = re.compile(
    r"""
    (?P<scheme>[a-z][a-z0-9+.-]+):(?=/)            # one letter would be a drive on Windows
    (?://
        (?P<login>[^/@:\[]*:(?!\d*/)[^@]*@)?       # a password may hold a slash, but host:8020/ is no login
        (?P<authority>[^/?]*)
    )?
    (?P<path>.*?)
    (?P<parameters>\?[a-z_]+=.*)?                  # any other question mark is a wildcard
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


class Url(NamedTuple):
    scheme: str
    login: str  # user:password@
    authority: str
    path: str
    parameters: str  # ?name=value


def parse_url(text: str) -> Url | None:
    """Split a URL into its parts. None for a plain path."""
    found = _URL.fullmatch(text)
    return Url(*found.groups(""))._replace(scheme=found["scheme"].lower()) if found else None


def locate_by_arrow(url: Url) -> tuple[pafs.FileSystem, str]:
    """Open Arrow's own file system for `url`. Returns it, and the path within it."""
    if not url.authority and url.scheme != "hdfs":
        raise pa.ArrowInvalid("The URL names no host or bucket")
    scheme = "s3" if url.scheme == "s3a" else url.scheme
    escaped = f"{scheme}://{url.login}{url.authority}{quote(url.path)}{url.parameters}"
    system, within = pafs.FileSystem.from_uri(escaped)
    return system, within.rstrip("/") or within
