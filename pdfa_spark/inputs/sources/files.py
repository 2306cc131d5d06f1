"""Files as a source: chosen, pruned by partition, and shared out among the engine's tasks."""

import io
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby, pairwise
from typing import NamedTuple

import pyarrow as pa

from pdfa_spark.core.arrow import TEXT
from pdfa_spark.core.errors import EmptyInput, InputError
from pdfa_spark.engines.dataset import Engine
from pdfa_spark.inputs import format_1
from pdfa_spark.inputs.columns.names import missing_column, spelled
from pdfa_spark.inputs.columns.where import parse_where
from pdfa_spark.inputs.formats import foreign, lines
from pdfa_spark.inputs.formats.dialect import DELIMITERS, given_columns
from pdfa_spark.inputs.formats.file import File, reading
from pdfa_spark.inputs.formats.parts import HEAD_BYTES, FilePart, LineBreaks, can_cut
from pdfa_spark.inputs.formats.readers import APPENDABLE, plan_parts, read_parts, reader_of
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import PartLines, RowCounts, Rows
from pdfa_spark.inputs.sources.fingerprints import Fingerprint, fingerprint_of
from pdfa_spark.inputs.sources.source import Scan, Source, emptiness, placed
from pdfa_spark.inputs.sources.splits import prune, share_out
from pdfa_spark.model.reading import Reading


class _ListedFile(NamedTuple):
    file: File
    options: Options  # with the format, encoding and delimiter of this file


@dataclass(frozen=True, kw_only=True, eq=False)
class FileSource(Source):
    has_files = True

    files: dict[str, _ListedFile]  # by name
    numbers_lines: bool = False
    summed: frozenset[str] = frozenset()  # the files whose CRCs are wanted

    def scan(self, engine: Engine, columns: Sequence[str]) -> Scan:
        parts = plan_parts(list(self.files.values()))
        if not any(options.format == "xes" for _, options in parts):
            return self._scan(parts, engine, columns)
        from pdfa_spark.inputs.sources.xes_parts import scan_with_xes

        return scan_with_xes(parts, engine.count_cores(), partial(self._scan, engine=engine, columns=columns))

    def _scan(self, parts: list[tuple[FilePart, Options]], engine: Engine, columns: Sequence[str]) -> Scan:
        cut = _cut_between_lines(parts) if self.numbers_lines else set()
        splits = share_out(list(enumerate(parts)), [part.events * part.cost for part, _ in parts], engine)
        rows = engine.distribute(splits).flat_map(
            partial(_read, columns=columns, counted=cut, summed=self.summed)
        )
        return Scan(
            rows, sum(part.events for part, _ in parts), counts_lines=bool(cut), has_crcs=bool(self.summed)
        )

    def numbering_lines(self) -> "FileSource":
        return replace(self, numbers_lines=True)

    def with_crcs(self, names: Collection[str]) -> "FileSource":
        return replace(self, summed=frozenset(names))

    def last_head(self) -> pa.Table | None:
        if list(self.files) in ([], [self.head_name]):
            return None
        file, options = next(reversed(self.files.values()))
        # What is wrong with a file is told when it is read.
        with suppress(InputError), reading(file.name):
            head = _with_partition(reader_of(options.format).head(file, options), file)
            return self.reshaping.of_head(head, file.name) if self.reshaping else head
        return pa.table({})

    def fingerprints(self) -> dict[str, Fingerprint]:
        with ThreadPoolExecutor(8) as threads:
            return dict(zip(self.files, threads.map(fingerprint_of, map(self.file, self.files)), strict=True))

    def narrowed(self, without: Collection[str], starts: Mapping[str, int]) -> "FileSource":
        files = {
            name: _ListedFile(replace(file, start=starts.get(name, 0)), options)
            for name, (file, options) in self.files.items()
            if name not in without
        }
        return replace(self, files=files)

    def file(self, name: str) -> File:
        return self.files[name].file

    def next_line(self, name: str, size: int) -> int | None:
        file, options = self.files[name]
        if not (can_cut(file, options) and options.format in APPENDABLE):
            raise InputError(
                f"{name} was appended to after the model learned from it, and only a plain UTF-8 file "
                "of lines can be read from the middle. Give the new rows as a file of their own, or learn "
                "from all of it without --from."
            )
        with reading(name), FilePart(file, 0, size - 1, file.size).open() as stream:
            rest = io.BufferedReader(stream)
            start = size - 1 + len(rest.readline())  # a line that was half written is not read again
            return start if any(line.strip() for line in rest) else None


def open_files(name: str, files: list[File], options: Options, remembered: Reading) -> FileSource:
    kept, conditions = prune([file.partition for file in files], parse_where(options.where))
    if not kept:
        raise EmptyInput(f"No partition of {name} meets --where {options.where}.")
    listed = [_ListedFile(files[at], _options_of(files[at], options, remembered)) for at in kept]
    headers, listed = _with_logs_settled(listed, remembered)
    entries = {entry.file.name: entry for entry in listed}
    head_name, head = _first_rows(entries.values(), name)
    used = entries[head_name].options
    return FileSource(
        name=name,
        head=head,
        head_name=head_name,
        conditions=conditions,
        reading=Reading(
            used.format,
            used.delimiter,
            named_format=files[kept[0]].named_format,
            columns=tuple(used.columns or ()),
            headers=headers,
        ),
        partition_columns=list(dict.fromkeys(column for file in files for column in file.partition)),
        files=entries,
    )


def _with_logs_settled(
    entries: list[_ListedFile], remembered: Reading
) -> tuple[tuple[str, ...], list[_ListedFile]]:
    """Learn the headers of the raw logs in `entries`. Returns them, and the files in order of reading."""
    logs = [entry for entry in entries if entry.options.format == "log"]
    if not logs:
        return remembered.headers, entries
    from pdfa_spark.inputs.sources import log_files

    headers = log_files.settle_headers(logs, remembered)
    options = replace(logs[0].options, header=headers)
    end = partial(log_files.without_half_line, options=options, templates=remembered.templates)
    with ThreadPoolExecutor(8) as threads:
        files = threads.map(end, log_files.oldest_first([entry.file for entry in logs]))
    return headers, [_ListedFile(next(files), options) if e.options.format == "log" else e for e in entries]


def _first_rows(entries: Iterable[_ListedFile], name: str) -> tuple[str, pa.Table]:
    """Find the first file that has rows, or else the first with a header. Returns its name and head."""
    header_only = None
    for file, options in entries:
        with reading(file.name):
            head = _with_partition(reader_of(options.format).head(file, options), file)
        if len(head) or options.format in lines.COLUMNS:
            return file.name, head
        if head.num_columns > len(file.partition):
            header_only = header_only or (file.name, head)
    if not header_only:
        raise EmptyInput(emptiness(name))
    return header_only


def _options_of(file: File, options: Options, remembered: Reading) -> Options:
    """Settle the options for one file. Its format is the option's, else its name's, else the model's."""
    known = None if remembered.format in ("delta", "iceberg", "table") else remembered.format
    # If the model's own files had this ending, its format wins: a .log file may have been read as JSON.
    by_name = file.named_format if file.named_format != remembered.named_format else None
    format = options.format or by_name or known or file.named_format
    if not options.format:
        foreign.check_ending(file.name)
    if format is None:
        _refuse_by_content(file)
        raise InputError(
            f"The name of {file.name} does not tell its format. Give --format: lines (a trace on each line), "
            "id-lines (case,event event ...), pautomac, abbadingo, log (raw log lines), csv, json, "
            "xes, excel, parquet, orc or avro."
        )
    same_format = remembered if format == known else Reading()
    # A usual delimiter is recognised anew in each file, which may have another.
    unusual_delimiter = None if same_format.delimiter in DELIMITERS else same_format.delimiter
    return replace(
        options,
        format=format,
        encoding=options.encoding or format_1.remembered_encoding(remembered, format),
        delimiter=options.delimiter or unusual_delimiter,
        columns=given_columns(options.columns or remembered.columns),
        rules=format_1.later_rules(remembered),
        # These only help to find the header.
        case=options.case or remembered.case or None,
        event=options.event or remembered.event or None,
        time=options.time or remembered.time or None,
    )


def _refuse_by_content(file: File) -> None:
    """Refuse a file of no known format with a precise message, if it is a zip archive or an OCEL log."""
    with reading(file.name), FilePart(file, 0).open() as stream:
        start = stream.read(HEAD_BYTES)
    if start.startswith(foreign.ZIP_MAGIC):
        raise foreign.refusal(file.name, "zip")
    foreign.check_not_ocel(file.name, start.decode("latin-1"))


def _cut_between_lines(parts: list[tuple[FilePart, Options]]) -> set[str]:
    """Find the files of which some part starts below the first line."""
    return {
        part.file.name for part, options in parts if part.start and options.format in (*APPENDABLE, "xes")
    }


def _read(
    split: list[tuple[int, tuple[FilePart, Options]]],
    columns: Sequence[str],
    counted: set[str],
    summed: frozenset[str],
) -> Iterator[Rows]:
    """Read the numbered parts of one task. Files in `counted` report lines, and those in `summed` CRCs."""
    for options, entries in groupby(split, key=lambda entry: entry[1][1]):
        parts = {
            number: replace(
                part,
                breaks=LineBreaks() if part.file.name in counted else None,
                crcs={} if part.file.name in summed else None,
            )
            for number, (part, _) in entries
        }
        blocks_by_part = read_parts([*parts.values()], columns, options)
        for (number, part), blocks in zip(parts.items(), blocks_by_part, strict=True):
            with reading(part.file.name):
                for rows in placed(_with_report(blocks, part, number), number):
                    yield _completed(rows, part.file, columns, options)


def _with_report(blocks: Iterator[Rows], part: FilePart, number: int) -> Iterator[Rows]:
    """Pass on the blocks of a part. The last one carries its line count and its CRCs, if it has any."""
    if part.breaks is None and part.crcs is None:
        yield from blocks
        return
    for rows, following in pairwise(chain(blocks, [None])):
        assert rows is not None
        yield rows if following is not None else replace(rows, dropped=rows.dropped + _report(part, number))


def _report(part: FilePart, number: int) -> RowCounts:
    name = part.file.name
    crcs = tuple(((name, *stretch), crc) for stretch, crc in (part.crcs or {}).items())
    if part.breaks is None:
        return RowCounts(crcs=crcs)
    unread = part.lines_before if part.start == part.file.start else 0
    return RowCounts(parts=(PartLines(number, name, unread, part.breaks.count),), crcs=crcs)


def _completed(rows: Rows, file: File, columns: Sequence[str], options: Options) -> Rows:
    """Add the partition columns to `rows`, and refuse them if one of `columns` is still missing."""
    table = _with_partition(rows.table, file, columns)
    present = table.column_names
    for name in (name for name in columns if not spelled(name, present)):
        names = reader_of(options.format).head(file, options).column_names
        raise missing_column(file.name, f'column "{name}"', names, "Every input must have it.")
    return replace(rows, table=table)


def _with_partition(table: pa.Table, file: File, wanted: Sequence[str] | None = None) -> pa.Table:
    for name, value in file.partition.items():
        if (wanted is None or name in wanted) and not spelled(name, table.column_names):
            table = table.append_column(name, pa.repeat(pa.scalar(value, TEXT), len(table)))
    return table
