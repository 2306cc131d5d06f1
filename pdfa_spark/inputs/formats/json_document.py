"""JSON that is not a record on each line: an array, an object that holds one, or values in a row."""

import json
import re
from collections.abc import Generator, Iterator

from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.columns.names import listed_names, roles_of
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.formats.parts import FilePart
from pdfa_spark.inputs.options import Options

_SPACE = re.compile(r"[\s\x1e]*")  # 1E starts each value of a JSON text sequence
_AFTER_ITEM = re.compile(r"\s*([,\]}:])\s*")
_ARRAY_OF_OBJECTS = re.compile(r"\[\s*\{")
# Only where a value ends matters, so no object is kept.
_decode = json.JSONDecoder(object_pairs_hook=len, parse_int=str, parse_float=str).raw_decode


def is_document(lines: list[str], is_one_line: bool) -> bool:
    """Whether a file that starts with these lines is anything but a record on each line.

    `is_one_line` says that the first is the only one.
    """
    start = lines[0] if lines else ""
    if re.match(r"\[\s*($|[{\[])|{$|\x1e", start) or (is_one_line and re.fullmatch(r"\[\s*]", start)):
        return True
    if not start.startswith("{"):
        return False
    if is_one_line and _ARRAY_OF_OBJECTS.search(start):
        return True
    text = "\n".join(lines)
    try:
        _, end = _decode(text)
    except json.JSONDecodeError as error:
        return error.lineno > 2  # after a broken line of its own, the next record is already a fault
    except RecursionError:
        return False
    return end > len(start) or start[end:].lstrip().startswith("{")


def read_text(file: File, options: Options) -> str:
    with FilePart(file, 0).open_text(options) as stream:
        text = stream.read(limits.MAX_LINE)
    if len(text) == limits.MAX_LINE:
        raise InputError(
            f"{file.name} is not JSON lines, and is longer than the limit of {limits.MAX_LINE:,} characters. "
            "Save it with a record on each line."
        )
    return text


def records(file: File, options: Options) -> Iterator[str]:
    """Yield the text of each record, as it is written."""
    text = read_text(file, options)
    try:
        at = _skip_space(text, 0)
        if text.startswith("{", at) and (inner := _wrapped_array(text, at, options)):
            yield from _items(text, inner)
            return
        while at < len(text):
            if text[at] == "[":
                end = yield from _items(text, at)
            else:
                _, end = _decode(text, at)
                yield text[at:end]
            at = _skip_space(text, end)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{file.name} is neither JSON lines nor JSON: {error}. Repair it, or give its --format."
        ) from error
    except RecursionError:
        raise limits.too_deep(file.name) from None


def _skip_space(text: str, at: int) -> int:
    return _SPACE.match(text, at).end()  # type: ignore[union-attr]


def _mark(text: str, at: int, expected: str) -> tuple[str, int]:
    """Read the next punctuation, one of `expected`. Returns it, and where the value after it starts."""
    found = _AFTER_ITEM.match(text, at)
    if not found or found[1] not in expected:
        raise json.JSONDecodeError(f"Expecting {' or '.join(map(repr, expected))}", text, at)
    return found[1], found.end()


def _items(text: str, start: int) -> Generator[str, None, int]:
    """Yield each item of the array at `start`, and return where the array ends."""
    mark, at = ",", _skip_space(text, start + 1)
    if text.startswith("]", at):
        return at + 1
    while mark == ",":
        _, end = _decode(text, at)
        yield text[at:end]
        mark, at = _mark(text, end, ",]")
    return at


def _wrapped_array(text: str, start: int, options: Options) -> int | None:
    """Find where the records start, if the file is one object that wraps one array of objects."""
    arrays, others = [], []
    mark, at = ",", _skip_space(text, start + 1)
    while mark == "," and text.startswith('"', at):
        name, at = _decode(text, at)
        _, at = _mark(text, at, ":")
        is_unnested = options.query and re.search(rf"(?i)(?<![\w.]){re.escape(name)}\b", options.query)
        if _ARRAY_OF_OBJECTS.match(text, at) and not is_unnested:
            arrays.append(at)
        else:
            others.append(name)
        _, end = _decode(text, at)
        mark, at = _mark(text, end, ",}")
    asked = [*listed_names(options.case), *listed_names(options.event)]
    nested = [name for name in asked if name.partition(".")[0] in others]
    is_record = {"case", "event"} <= roles_of([*others, *nested], options)
    return arrays[0] if len(arrays) == 1 and at == len(text) and not is_record else None
