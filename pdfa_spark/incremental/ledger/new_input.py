"""Open an input to learn from, without the part that the model has learned already."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from pdfa_spark.core.errors import EmptyInput
from pdfa_spark.incremental.ledger.comparison import Suspects, compare, find_suspects
from pdfa_spark.incremental.ledger.content import survey
from pdfa_spark.incremental.ledger.history import History, SourceRecord, Sources
from pdfa_spark.incremental.ledger.learned_files import find_overlap, new_files, without_learned
from pdfa_spark.incremental.ledger.repeated_rows import RowSampler
from pdfa_spark.inputs.columns.where import joined
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.read import Input, open_empty_log, open_input, open_log, read_log
from pdfa_spark.inputs.sources.fingerprints import Fingerprint
from pdfa_spark.model.reading import Reading
from pdfa_spark.traces.batch import Batch


@contextmanager
def open_new_input(
    data: Any,
    reading: Reading | None,
    history: History,
    with_times: bool = True,
    uncut: bool = False,
    **options: Any,
) -> Iterator[tuple[Log, Sources]]:
    """Like `open_log`, but yields the log with its sources, which `History` checks and records.

    Files in the history are left out, and so is the old part of one that has grown. If that would leave
    nothing, the log is the whole input, and the sources say `all_learned`.
    """
    with ExitStack() as stack:
        sources, suspects, sampler = Sources(), Suspects(), None
        try:
            if isinstance(data, Batch):
                log = stack.enter_context(open_log(data, reading, **options))
            else:
                whole = stack.enter_context(open_input(data, reading, uncut=uncut, **options))
                log, sources, suspects, sampler = _read_new(whole, history)
        except EmptyInput as error:
            log = stack.enter_context(open_empty_log(error, data, reading, **options))
        if not (sources.all_learned or log.is_empty):
            witnesses = [each for run in history.runs.values() for each in run.witnesses]
            log, content = survey(log, witnesses, with_times, uncut)
            if sampler:
                records, found = sampler.result()
                sources, suspects = replace(sources, records=records), suspects._replace(found=found)
            sources = compare(history, sources, content, suspects)
        yield log, sources


def _read_new(whole: Input, history: History) -> tuple[Log, Sources, Suspects, RowSampler | None]:
    fingerprints = _fingerprints(whole)
    overlap = find_overlap(whole, fingerprints, history.records)
    if fingerprints and len(overlap.learned) == len(fingerprints):
        records = tuple(SourceRecord(**vars(each)) for each in fingerprints.values())
        return read_log(whole), Sources(records, all_learned=True), Suspects(), None
    new = replace(whole, source=without_learned(whole.source, overlap, len(fingerprints)))
    files = new_files(whole, fingerprints, overlap)
    suspects = find_suspects(history, files, overlap)
    sampler = RowSampler(new, files, [*suspects.related, *suspects.of_format_1])
    return read_log(new, tap=sampler.tap), Sources(left_out=overlap.left_out), suspects, sampler


def _fingerprints(opened: Input) -> dict[str, Fingerprint]:
    """Those of the source, each with the filter under which it is read."""
    row_filter = joined(opened.plan.conditions)
    found = opened.source.fingerprints(opened.plan.roles.columns)
    of_cases = f"a row of the case has {joined(cases)}" if (cases := opened.plan.choice.cases_where) else ""
    return {
        name: replace(each, filter=" AND ".join(filter(None, [each.filter or row_filter, of_cases])))
        for name, each in found.items()
    }
