"""Read XES files in parts, or whole if a cut proves wrong."""

from collections.abc import Callable

from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.formats import xes
from pdfa_spark.inputs.formats.file import reading
from pdfa_spark.inputs.formats.parts import FilePart
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.sources.source import Scan
from pdfa_spark.inputs.sources.xes_cases import with_traces_settled

Parts = list[tuple[FilePart, Options]]

MOST_GZIP_PARTS = 8  # with more, unpacking what comes before a part takes longer than parsing it


def scan_with_xes(parts: Parts, cores: int, scan: Callable[[Parts], Scan]) -> Scan:
    """Scan `parts`, of which some are XES. They are read at once, since their traces must be named."""

    def settled(chosen: Parts) -> Scan:
        found = scan(chosen)
        return found._replace(rows=with_traces_settled(found.rows), is_kept=True)

    parts = _with_gzip_cut(parts, min(cores // len(parts), MOST_GZIP_PARTS))
    try:
        return settled(parts)
    except InputError:
        if not any(part.start and options.format == "xes" for part, options in parts):
            raise
    # A cut may lie in a comment, say. If the file itself is at fault, this raises the error again.
    return settled(_with_xes_whole(parts))


def _with_gzip_cut(parts: Parts, pieces: int) -> Parts:
    """Cut each gzip file into `pieces` parts. Each unpacks it again, which pays only on idle cores."""
    found = []
    for part, options in parts:
        is_cut = pieces > 1 and options.format == "xes" and part.file.compression == "gzip"
        with reading(part.file.name):
            found += [(piece, options) for piece in (xes.cut(part.file, pieces) if is_cut else [part])]
    return found


def _with_xes_whole(parts: Parts) -> Parts:
    return [
        (xes.whole(part.file) if options.format == "xes" else part, options)
        for part, options in parts
        if not (part.start and options.format == "xes")
    ]
