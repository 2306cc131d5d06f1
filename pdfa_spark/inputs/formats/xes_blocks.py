"""An XES file as a run of small XML documents, each with some whole traces.

The text is cut before what looks like a trace's start tag. Each block is given the file's own opening and
the root's end tag, and lxml checks that. A cut in a comment, in CDATA or inside another element leaves
something unclosed, so a block that is well-formed proves that it was cut between two traces.
"""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from xml.parsers import expat

from lxml import etree

from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.formats import foreign
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.formats.parts import HEAD_BYTES, FilePart
from pdfa_spark.inputs.formats.xml_elements import Elements

PART_BYTES = 8 << 20
BLOCK_CHARACTERS = 512 << 10
_MOST_LEVELS = 256  # as in libxml2

_TRACE_START = re.compile(r"<(?:[\w.-]{1,64}:)?trace[\s/>]", re.ASCII)
_BYTES = "latin-1"  # a character for each byte, which leaves the decoding to the parser
_UTF16_STARTS = {b"\xff\xfe": "utf-16-le", b"<\0": "utf-16-le", b"\xfe\xff": "utf-16-be", b"\0<": "utf-16-be"}


@dataclass(frozen=True)
class Envelope:
    """The text around a block that makes it an XML document."""

    codec: str  # in which tags can be searched for
    opening: str  # all that comes before the root's first child
    closing: str
    encoding: str | None = None  # as the file declares it; None for UTF-8


class XmlBlock(NamedTuple):
    elements: Elements  # below the root
    first_line: int  # in the part


def unreadable(file: File, reason: object) -> InputError:
    return InputError(f"{file.name} cannot be read as XES: {reason}.")


def _too_deep(file: File, line: int) -> InputError:
    return unreadable(file, f"it is nested more than {_MOST_LEVELS} levels deep, on line {line}")


class _NoTree:
    """A target for lxml that wants nothing, so that it only checks the text."""

    def close(self) -> None:
        pass


class _FirstChild(Exception):
    """The opening has been read."""


def envelope_of(file: File) -> Envelope:
    """Read the file's opening. It must declare no entities."""
    with FilePart(file, 0).open() as stream:
        start = stream.read(HEAD_BYTES)
    if start.startswith(foreign.ZIP_MAGIC):
        raise foreign.refusal(file.name, "zip")
    foreign.check_not_ocel(file.name, start.decode(_BYTES))
    codec = _UTF16_STARTS.get(start[:2], _BYTES)
    parser, tags, offsets, data = expat.ParserCreate(), [], [], b""

    def on_start(tag: str, _: object) -> None:
        tags.append(tag)
        offsets.append(parser.CurrentByteIndex)
        if len(tags) == 2:
            raise _FirstChild

    def on_other(token: str) -> None:
        if token == "<!ENTITY":
            raise ValueError("it declares an entity, and XES has no use for entities")

    declared: list[str | None] = [None]
    parser.XmlDeclHandler = lambda _version, encoding, _standalone: declared.append(encoding)
    parser.StartElementHandler, parser.DefaultHandler = on_start, on_other
    parser.CharacterDataHandler = len  # so that text is not taken for a token
    with FilePart(file, 0).open() as stream:
        try:
            while more := stream.read(max(HEAD_BYTES, len(data))):
                data += more
                parser.Parse(more, False)
                if len(data) > 2 * limits.MAX_XML_TAG:
                    raise _too_long(file, parser.CurrentLineNumber)
            parser.Parse(b"", True)
        except _FirstChild:
            opening = io.TextIOWrapper(io.BytesIO(data[: offsets[1]]), codec).read()
            is_utf8 = (
                start.startswith(codecs.BOM_UTF8) or codecs.lookup(declared[-1] or "utf-8").name == "utf-8"
            )
            return Envelope(codec, opening, f"</{tags[0]}>", None if is_utf8 else declared[-1])
        except InputError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:
            raise unreadable(file, error) from error
    return Envelope(codec, "", "")  # the root is empty


def _too_long(file: File, line: int) -> InputError:
    return InputError(
        f"Line {line} of {file.name} has a tag longer than the limit of {limits.MAX_XML_TAG:,} bytes. "
        "Remove that attribute, or close its quote."
    )


def find_cuts(file: File) -> list[int]:
    """Find offsets about PART_BYTES apart at which traces seem to start, and then the unpacked size.

    A wrong cut makes reading the part before it fail. Nothing matches in UTF-16, which so stays whole.
    """
    cuts, size = set(), file.size

    def search(offset: int, text: bytes) -> None:
        if offset and (found := _TRACE_START.search(text[:HEAD_BYTES].decode(_BYTES))):
            cuts.add(offset + found.start())

    if file.compression:
        with FilePart(file, 0).open() as stream:
            size = 0
            while chunk := stream.read(PART_BYTES):
                search(size, chunk)
                size += len(chunk)
    else:
        with file.system.open_input_file(file.path) as whole:
            for offset in range(PART_BYTES, size - PART_BYTES // 2, PART_BYTES):
                search(offset, whole.read_at(HEAD_BYTES, offset))
    return sorted({*cuts, size})


def read_blocks(part: FilePart, envelope: Envelope, is_last: bool = True) -> Iterator[XmlBlock]:
    """Parse the blocks of a part, in order. Only the last part of a file holds the root's end tag."""
    opening_lines = envelope.opening.count("\n")
    document = _Document(part, envelope, -opening_lines if part.start else 0)
    document.feed(envelope.opening if part.start else "")
    least_size = len(envelope.opening)  # of a document that is worth closing
    with part.open() as stream:
        characters = io.TextIOWrapper(stream, envelope.codec)
        while text := characters.read(BLOCK_CHARACTERS):
            if cut := _TRACE_START.search(text, max(0, least_size - document.size)):
                document.feed(text[: cut.start()])
                text, so_far = text[cut.start() :], document.text()
                if block := document.try_to_close():
                    yield block
                    lines_before = document.lines_before + so_far.count("\n") - opening_lines
                    so_far = envelope.opening
                else:
                    lines_before = document.lines_before
                least_size = 2 * len(so_far)  # so that text is parsed again only a few times
                document = _Document(part, envelope, lines_before)
                document.feed(so_far)
            document.feed(text)
    yield document.close("" if is_last else envelope.closing)


class _Document:
    """A block that is being parsed."""

    def __init__(self, part: FilePart, envelope: Envelope, lines_before: int) -> None:
        self._part, self._envelope, self.lines_before = part, envelope, lines_before
        self._pieces: list[str] = []
        self.size = self._last_tag = 0  # in characters
        # With `recover`, lxml lets an undeclared prefix pass. `_check` still refuses what is not XML.
        self._parser = etree.XMLParser(target=_NoTree(), recover=True, resolve_entities=False)

    def text(self) -> str:
        return "".join(self._pieces)

    def feed(self, text: str) -> None:
        self._pieces.append(text)
        if "<" in text:
            self._last_tag = self.size + text.rindex("<")
        self.size += len(text)
        if self.size - self._last_tag > limits.MAX_XML_TAG:  # the parser would wait for its end for ever
            raise _too_long(
                self._part.file, self.lines_before + 1 + self.text().count("\n", 0, self._last_tag)
            )
        for start in range(0, len(text), BLOCK_CHARACTERS):  # libxml2 limits what it is given at once
            self._parser.feed(text[start : start + BLOCK_CHARACTERS].encode(self._envelope.codec))
            self._check()

    def close(self, closing: str) -> XmlBlock:
        self.feed(closing)
        elements = Elements(self._content(), ("key", "value"))
        first_line = self.lines_before + 1 + self._envelope.opening.count("\n")
        if (is_too_deep := elements.depths >= _MOST_LEVELS).any():
            raise _too_deep(self._part.file, first_line + elements.lines[is_too_deep.argmax()])
        self._parser.close()
        self._check()
        return XmlBlock(elements, first_line)

    def _content(self) -> bytes:
        """Encode what follows the opening in UTF-8."""
        opening, codec, encoding = self._envelope.opening, self._envelope.codec, self._envelope.encoding
        text = self.text()[len(opening) :] if opening else ""
        if codec != _BYTES:
            return text.encode()
        return text.encode(codec).decode(encoding, "replace").encode() if encoding else text.encode(codec)

    def try_to_close(self) -> XmlBlock | None:
        """Close the block. None if the text so far does not end between two children of the root."""
        try:
            return self.close(self._envelope.closing)
        except InputError:
            return None

    def _check(self) -> None:
        for error in self._parser.feed_error_log.filter_from_fatals():
            file, line = self._part.file, self.lines_before + error.line
            if "Excessive depth" in error.message:
                raise _too_deep(file, line)
            if "XML_PARSE_HUGE" in error.message:
                raise _too_long(file, line)
            # Lines that the message itself names would be those of the block.
            reason = re.sub(r" line \d+", "", error.message.strip().splitlines()[0])
            raise unreadable(file, f"{reason}, on line {line}")
