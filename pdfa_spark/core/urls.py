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
_DATABASE = re.compile(
    r"\s*(jdbc:(?P<jdbc>\w+):|(?P<kind>postgres|postgresql|mysql|mariadb|mssql|oracle|redshift|snowflake"
    r"|clickhouse|sqlite|duckdb)(\+\w+)?:(?=/))",
    re.IGNORECASE,
)
# People paste passwords as they are. So the login ends at the first @ that the rest of a URL can follow.
_SERVER = re.compile(
    r"""
    //(?P<login>.*?@)??
    (?P<authority>(?:(?:[\w.%-]*|\[[\w:.%]*\])(?::\d+)?)(?:,(?:[\w.%-]*|\[[\w:.%]*\])(?::\d+)?)*)
    (?P<path>/[^?@=]*)?
    (?P<parameters>\?\w+=.*)?
    """,
    re.VERBOSE | re.DOTALL,
)
_KEYWORDS = re.compile(r"(^|[\s;])(password|pwd)\s*=", re.IGNORECASE)  # as in "host=db password=..."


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


class DatabaseUrl(NamedTuple):
    kind: str  # such as postgresql; empty for a connection string that is no URL
    parts: Url | None  # None if they cannot be told apart

    @property
    def name(self) -> str:
        """Spell it with nothing that could be a password."""
        if self.parts:
            return f"{self.kind}://{self.parts.authority}{self.parts.path}"
        return f"{self.kind}://..." if self.kind else "the connection string"


def parse_database_url(text: str) -> DatabaseUrl | None:
    """Split the address of a database, also as JDBC and SQLAlchemy spell it. None for any other text."""
    if not (start := _DATABASE.match(text)):
        return DatabaseUrl("", None) if _KEYWORDS.search(text) else None
    kind = re.sub("^postgres$", "postgresql", (start["jdbc"] or start["kind"]).lower())
    found = _SERVER.fullmatch(text[start.end() :].strip())
    return DatabaseUrl(kind, Url(kind, *found.groups("")) if found else None)


def locate_by_arrow(url: Url) -> tuple[pafs.FileSystem, str]:
    """Open Arrow's own file system for `url`. Returns it, and the path within it."""
    if not url.authority and url.scheme != "hdfs":
        raise pa.ArrowInvalid("The URL names no host or bucket")
    scheme = "s3" if url.scheme == "s3a" else url.scheme
    escaped = f"{scheme}://{url.login}{url.authority}{quote(url.path)}{url.parameters}"
    system, within = pafs.FileSystem.from_uri(escaped)
    return system, within.rstrip("/") or within
