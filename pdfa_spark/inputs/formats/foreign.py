"""Refuse the kinds of file that are not read, and say what to do with each."""

import re

from pdfa_spark.core.errors import InputError

ZIP_MAGIC = b"PK\x03\x04"

_KINDS = {
    "zip": "a zip archive. Unpack it, and give the files or the folder that it holds.",
    "tar": "an archive. Unpack it, and give the files or the folder that it holds.",
    "ocel": "an object-centric event log (OCEL), whose events have objects of several types and no one case. "
    "Flatten it by one object type to CSV or XES, as pm4py's ocel_flattening does.",
    "sheet": "a workbook of a kind that is not read. Save it as .xlsx or as CSV.",
}
_ENDINGS = {
    "zip": r"zip",
    "tar": r"tar(\.\w+)?|tgz|7z|rar",
    "ocel": r"((json|xml)?ocel|ocel2?\.(sqlite|xml))(\.gz)?",
    "sheet": r"xls|xlsb|ods",
}
_OCEL_MARKS = (  # each starts with plain text, which is quick to search for
    r'"ocel:(global-\w+|events|objects)"\s*:\s*\{',
    r'"objectTypes"\s*:\s*\[\s*\{',
    r"<object-types>",
    r'<list key="omap"',
)


def refusal(name: str, kind: str) -> InputError:
    return InputError(f"{name} is {_KINDS[kind]}")


def check_ending(name: str) -> None:
    """Refuse a file whose ending names an archive, an OCEL log or an old workbook."""
    for kind, ending in _ENDINGS.items():
        if re.search(rf"\.({ending})$", name, re.IGNORECASE):
            raise refusal(name, kind)


def check_not_ocel(name: str, start: str) -> None:
    """Refuse JSON or XML whose first text has the keys or elements of OCEL 1 or 2."""
    if any(re.search(mark, start) for mark in _OCEL_MARKS):
        raise refusal(name, "ocel")
