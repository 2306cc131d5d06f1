"""Open an input to learn from, without the files and lines that the model has learned."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from pdfa_spark.core.errors import EmptyInput
from pdfa_spark.incremental.ledger.comparison import Arrival
from pdfa_spark.incremental.ledger.content import read_content
from pdfa_spark.incremental.ledger.entry import FileRecord
from pdfa_spark.incremental.ledger.known_files import match_files, new_checksums
from pdfa_spark.incremental.ledger.ledger import Ledger
from pdfa_spark.incremental.ledger.row_samples import RowSampler
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.read import Input, open_empty_log, open_input, open_log, read_log
from pdfa_spark.model.reading import Reading
from pdfa_spark.traces.batch import Batch


@contextmanager
def open_new_input(
    data: Any,
    reading: Reading | None,
    ledger: Ledger,
    with_times: bool = True,
    state_events: Sequence[int] | None = None,
    **options: Any,
) -> Iterator[tuple[Log, Arrival]]:
    """Like `open_log`, but leave out the files that the ledger lists, read the rest, and describe it.

    With `state_events`, the sampled events of a state's inputs, it looks for those too and cuts no case.
    """
    for_state = state_events is not None
    arrival, sampler = Arrival(), None
    with ExitStack() as stack:
        try:
            if isinstance(data, Batch):
                log = stack.enter_context(open_log(data, reading, **options))
            else:
                whole = stack.enter_context(open_input(data, reading, uncut=for_state, **options))
                log, arrival, sampler = _open_new_files(whole, ledger)
        except EmptyInput as error:
            log = stack.enter_context(open_empty_log(error, data, reading, **options))
        # A state must see even known files, to tell its last input from an older one.
        if not log.is_empty and (for_state or not arrival.has_only_known_files):
            sought = [*ledger.sampled_events, *(state_events or ())]
            log, content = read_content(log, sought, with_times, for_state)
            arrival = replace(arrival, content=content)
        if sampler:
            files, found_rows = sampler.result(new_checksums(whole, log, sampler.files))
            arrival = replace(arrival, files=files, found_rows=found_rows)
        yield log, arrival


def _open_new_files(whole: Input, ledger: Ledger) -> tuple[Log, Arrival, RowSampler | None]:
    """The log of the new files, as yet unread, and the sampler that will see its rows."""
    matches = match_files(whole, ledger.files)
    if matches.fingerprints and matches.known == matches.fingerprints.keys():
        files = tuple(FileRecord(**vars(each)) for each in matches.fingerprints.values())
        return read_log(whole), Arrival(files=files, has_only_known_files=True), None
    new, fingerprints = matches.new_part(whole)
    tables = {each.table for each in fingerprints.values() if each.table}
    unread = [(entry, old) for entry in ledger.entries for old in entry.files if old not in matches.skipped]
    related = {old for _, old in unread if old in matches.read_again or old.table in tables}
    # A model of format 1 has no digest of cases and no sketch, so only rows can show an overlap.
    of_format_1 = {old for entry, old in unread if entry.digests and entry.digests.cases is None}
    sampler = RowSampler(new, fingerprints, related | of_format_1)
    return read_log(new, tap=sampler.tap), Arrival(left_out=matches.left_out, related=related), sampler
