"""Tell whether an input is a database, and open its table."""

from contextlib import suppress

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import locate, read_bytes, shown
from pdfa_spark.core.urls import parse_database_url
from pdfa_spark.inputs.formats import foreign
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.sources.source import Source


def kind_of_database(path: str, options: Options) -> str | None:
    """Go by the URL, or by the first bytes of a file whose format nothing else tells."""
    if url := parse_database_url(path):
        return url.kind or "other"
    if options.format:
        return None
    with suppress(OSError):  # as for a folder
        system, within = locate(path)
        is_unnamed = options.table or not File(system, within, path, 0).named_format
        if is_unnamed and system.get_file_info(within).is_file:
            start = read_bytes(system, within, 16)
            return "sqlite" if start == b"SQLite format 3\0" else "duckdb" if start[8:12] == b"DUCK" else None
    return None


def open_database(path: str, kind: str, options: Options) -> Source:
    from pdfa_spark.inputs.sources.databases import local, postgres
    from pdfa_spark.inputs.sources.databases.table import open_table

    if url := parse_database_url(path):
        if kind != "postgresql":
            raise InputError(
                f"Cannot read {url.name}. Give a URL such as postgresql://USER@HOST/DATABASE, or the path of "
                "a SQLite or DuckDB file. For any other database, pass a DataFrame that Spark reads by JDBC."
            )
        return open_table(postgres.find_table(url, options.table), options)
    foreign.check_ending(shown(path))
    system, within = locate(path)
    if system.type_name != "local":
        raise InputError(f"{shown(path)} is a database, which can be read only from a disk. Copy it to one.")
    find = local.SqliteTable.find if kind == "sqlite" else local.DuckDbTable.find
    return open_table(find(within, shown(path), options.table), options)
