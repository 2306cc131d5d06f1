"""Settle the order of the files of a raw log, their headers and where they end, on the driver."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from json import loads

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, whole
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import warn
from pdfa_spark.inputs.columns.names import group_names, listed_names, with_groups
from pdfa_spark.inputs.formats import log_headers, raw_log
from pdfa_spark.inputs.formats.file import COMPRESSIONS, File, reading
from pdfa_spark.inputs.formats.log_envelopes import ENVELOPES, ends_an_entry, envelope_of
from pdfa_spark.inputs.formats.log_records import RECORDS
from pdfa_spark.inputs.formats.parts import HEAD_BYTES, as_lines, can_cut
from pdfa_spark.inputs.messages.masks import MASKING, masked
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import Origin, Rows
from pdfa_spark.inputs.tuning import TUNING
from pdfa_spark.model.reading import Reading

_ROTATED = re.compile(
    rf"(?P<family>.*?)(?:\.(?P<age>\d{{1,3}})|[.-](?P<date>\d{{4}}-?\d\d-?\d\d[\d_.-]*?))?"
    rf"(?P<ending>\.log)?(?:\.(?:{'|'.join(COMPRESSIONS)}))?",
    re.DOTALL,
)


def oldest_first(files: Sequence[File]) -> list[File]:
    """Sort the files of each rotated log in the order in which they were written: a.log.1, a.log."""
    families = defaultdict(list)
    for place, file in enumerate(files):
        name = _ROTATED.fullmatch(file.path)
        assert name is not None
        # A number before the ending, as in a.1.log, counts up with time as often as down.
        age = int(name["age"] or 0) if not name["ending"] else 0
        is_current = not (name["age"] or name["date"])
        families[name["family"].removesuffix(".log")].append(((is_current, -age, name["date"] or ""), place))
    ordered = list(files)
    for members in families.values():
        for (_, place), (_, source) in zip(members, sorted(members), strict=True):
            ordered[place] = files[source]
    return ordered


def settle_headers(entries: Sequence[tuple[File, Options]], remembered: Reading) -> tuple[str, ...]:
    """Return the headers of `--header`, or else the model's and any that a sample of the files adds."""
    if given := listed_names(entries[0][1].header):
        return tuple(_checked(header) for header in given)
    envelopes = [header for header in remembered.headers if header in ENVELOPES]
    headers = known = [header for header in remembered.headers if header not in ENVELOPES]
    for at in np.unique(np.linspace(0, len(entries) - 1, TUNING.header_files).astype(int)):
        file, options = entries[at]
        with reading(file.name):
            first = raw_log.first_rows(file, options)
        lines = whole(first.table["line"])
        # A model whose own headers fit the envelopes has learned its events with them.
        is_known = 2 * (raw_log.header_numbers(lines, known) >= 0).sum() > len(lines)
        if envelope := envelope_of(lines, envelopes if is_known else ENVELOPES):
            own = raw_log.own_lines(first, envelope)
            lines = whole(own.only(~raw_log.is_continuation(own)).table["line"])
            envelopes.append(envelope)
        headers = log_headers.extended(headers, lines, follow_a_time=bool(envelope))
    return (*dict.fromkeys(envelopes), *headers)


def _checked(header: str) -> str:
    if header in RECORDS or header in ENVELOPES:
        return header
    pattern = "^" if header == "none" else f"^(?:{header})"
    try:
        pc.extract_regex(pa.array([""]), with_groups(pattern, group_names(pattern)))
    except pa.ArrowInvalid as error:
        raise InputError(f"--header {header} is not an RE2 pattern: {error}") from error
    return pattern


def without_half_line(file: File, options: Options, templates: Sequence[str]) -> File:
    """End `file` before its last line if that is still being written. An update then reads it whole."""
    if not can_cut(file, options):
        return file
    with reading(file.name), file.system.open_input_file(file.path) as stream:
        if stream.read_at(1, file.size - 1) in b"\r\n":
            return file
        length = min(file.size, HEAD_BYTES)
        earlier, newline, last = stream.read_at(length, file.size - length).rpartition(b"\n")
    lines = [line.strip() for line in (earlier + newline + last).decode("utf-8-sig", "replace").split("\n")]
    if not (newline and lines[-1] and _is_half(lines, listed_names(options.header), templates)):
        return file
    warn("The last line of %s is left out: it looks half written, and has no line break.", file.name)
    return replace(file, size=file.size - len(last))


def _is_half(texts: list[str], headers: Sequence[str], templates: Sequence[str]) -> bool:
    """Whether the last line lacks the header of the others, or its message is the start of a known one."""
    lines = raw_log.plain_lines(pa.array(texts, TEXT))
    if envelope := envelope_of(lines, headers):
        if not ends_an_entry(texts[-1].encode(), envelope):
            return True
        own = raw_log.own_lines(Rows.starting(as_lines(lines), Origin("")), envelope)
        if own.dropped.bad or not len(own):
            return True
        lines = whole(own.table["line"])
    headers = [header for header in headers if header not in ENVELOPES]
    numbers = raw_log.header_numbers(lines, headers)
    if numbers[-1] < 0:
        if (numbers >= 0).any():
            return True
    elif headers[numbers[-1]] == "json":
        with suppress(ValueError, RecursionError):
            return not isinstance(loads(lines[-1].as_py()), dict)
        return True
    patterns = [header for header in headers if header not in RECORDS]
    messages = raw_log.split_lines(lines, patterns, ["message"])["message"]
    *others, last = masked(messages, MASKING).to_pylist()
    if last in others or last in templates:
        return False
    # A line may end within its header or within a value, so whole lines are compared too.
    *shapes, shape = pc.replace_substring_regex(lines, r"\d+", "0").to_pylist()
    return any(text.startswith(last) for text in (*others, *templates)) or any(
        text.startswith(shape) for text in shapes
    )
