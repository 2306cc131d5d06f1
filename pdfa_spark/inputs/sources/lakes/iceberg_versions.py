"""Find the current metadata file in the folder of an Iceberg table."""

import gzip
import json
import posixpath
import re
from collections import Counter

import pyarrow.fs as pafs

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import kind_of, locate, names_in, read_bytes, shown

_METADATA = re.compile(r"v?(\d+)\b.*\.metadata\.json(\.gz)?")
_HINT = "version-hint.text"


def metadata_file(path: str) -> str | None:
    """Find the highest-numbered metadata file, if there is any. Refuse if another may be current."""
    if _METADATA.fullmatch(posixpath.basename(path)):
        return path
    system, root = locate(path)
    folder = f"{root}/metadata"
    if kind_of(system, folder) != pafs.FileType.Directory:
        return None
    names = names_in(system, folder)
    versions = {name: int(found[1]) for name in sorted(names) if (found := _METADATA.fullmatch(name))}
    if not versions:
        return None
    highest = max(versions.values())
    candidates = [name for name, version in versions.items() if version == highest]
    hinted = _hinted(read_bytes(system, f"{folder}/{_HINT}"), versions) if _HINT in names else []
    if hinted:
        candidates = hinted if set(hinted) <= set(candidates) else [*hinted, *candidates]
    else:
        candidates += _of_other_tables(system, folder, versions, candidates[0])
    if len(set(candidates)) > 1:
        raise InputError(
            f"Only its catalog knows which version of {shown(path)} is current. Give the table's name with "
            f"--format iceberg, or the path of one of: {', '.join(dict.fromkeys(candidates))}."
        )
    return f"{path.rstrip('/')}/metadata/{candidates[0]}"


def _hinted(hint: bytes, versions: dict[str, int]) -> list[str]:
    """Find the files that a version hint names, by their number or by the start of their name."""
    text = hint.decode(errors="replace").strip()
    if text.isdecimal():
        return [name for name, version in versions.items() if version == int(text)]
    return [name for name in versions if text and name.startswith(text)]


def _of_other_tables(
    system: pafs.FileSystem, folder: str, versions: dict[str, int], latest: str
) -> list[str]:
    """Find the latest metadata file of each other table that was made in `folder`.

    Every table counts from the start, so another one has the lowest number or shares a number with this one.
    """

    def table_of(name: str) -> str | None:
        data = read_bytes(system, f"{folder}/{name}")
        try:
            return json.loads(gzip.decompress(data) if ".gz" in name else data).get("table-uuid")
        except (ValueError, OSError, EOFError):  # what a failed commit left
            return None

    uses, lowest = Counter(versions.values()), min(versions.values())
    telling = [name for name, version in versions.items() if uses[version] > 1 or version == lowest]
    own = table_of(latest)
    if all(table_of(name) in (own, None) for name in telling):
        return []
    latest_of = {table_of(name): name for name in sorted(versions, key=versions.__getitem__)}
    return [name for table, name in latest_of.items() if table not in (own, None)]
