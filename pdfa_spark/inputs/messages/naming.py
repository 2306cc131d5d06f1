"""Name an event that is a message: a label, such as its level, and then its template.

Templates can be mined only once all messages are masked. Until then an event has a draft name: the part that
is settled, a line break, and the masked message.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, plain
from pdfa_spark.inputs.columns.names import Roles
from pdfa_spark.inputs.columns.privacy import Privacy
from pdfa_spark.inputs.columns.shapes import with_zeros
from pdfa_spark.inputs.columns.values import JOINER, Coded, as_text, combine, encode, join
from pdfa_spark.inputs.messages.corrections import first_fitting
from pdfa_spark.inputs.messages.masks import masked, without_colours
from pdfa_spark.inputs.messages.operations import templated
from pdfa_spark.inputs.messages.templates import Matcher
from pdfa_spark.model.reading import Reading

LEVELS = {
    "": "trace trc debug dbg dbug verbose vrb fine finer finest config info inf information informational "
    "notice note log v d i 5 6 7 10 20 30",
    "WARN": "warn warning wrn w 40",
    "ERROR": "error err eror severe failure e 50",
    "FATAL": "fatal ftl critical crit alert emerg emergency panic f 60",
}  # the spellings of each label, with pino's numbers and syslog's ordinary ones, which have no label
_LABELS = {word: label for label, words in LEVELS.items() for word in words.split()}


def event_names(table: pa.Table, roles: Roles, reading: Reading) -> list[Coded]:
    """Compute the parts of each row's event name. A message has one part, its draft name."""
    if roles.message:
        return [_draft_names(table, roles, reading)]
    privacy = Privacy(reading, roles)
    parts = [privacy.masked_events(encode(field.of(table)), field.column) for field in roles.event]
    if reading.spans:  # the first of several parts is the service
        operation = min(1, len(parts) - 1)
        parts[operation] = templated(parts[operation])
    return parts


def _draft_names(table: pa.Table, roles: Roles, reading: Reading) -> Coded:
    """Compute the draft name of each row's event. It is blank if the message is."""
    assert reading.masking is not None
    messages = combine([_texts(field.of(table)) for field in roles.message])
    labels = _labels(table, roles, reading)
    texts, codes = with_zeros(messages.names)  # no mask tells digits apart
    texts = without_colours(texts)
    texts = masked(Privacy(reading).masked_text(texts), reading.masking)
    names, recode = encode(join([pa.repeat(pa.scalar("", TEXT), len(texts)), texts], "\n"))
    codes = recode[codes]
    if reading.corrections:
        fitting = first_fitting(without_colours(messages.names), reading.corrections)
        codes = np.where(fitting < 0, codes, len(names) + fitting)
        names = pa.concat_arrays([names, pa.array([f"{each}\n" for each in reading.corrections], TEXT)])
    pairs, kinds = np.unique(labels.codes.astype(np.int64) * len(names) + codes[messages.codes], False, True)
    label_of, name_of = np.divmod(pairs, max(len(names), 1))
    names = names.take(name_of)
    drafts = pc.if_else(pc.equal(names, "\n"), names, join([labels.names.take(label_of), names], ""))
    return Coded(drafts, kinds.astype(np.int32)).distinct()


def _texts(column: pa.Array | pa.ChunkedArray) -> Coded:
    """Convert a column to text. Messages seldom repeat, so equal ones are not merged."""
    texts = as_text(plain(column)).fill_null("")
    return Coded(texts, np.arange(len(texts), dtype=np.int32))


def _labels(table: pa.Table, roles: Roles, reading: Reading) -> Coded:
    """Compute what comes before the template: the other columns of `--event`, or a level above INFO."""
    if roles.event:
        names, codes = combine([encode(field.of(table)) for field in roles.event])
        names = join([names.fill_null(""), pa.repeat(pa.scalar("", TEXT), len(names))], JOINER)
        return Coded(Privacy(reading).masked_text(names), codes)
    if reading.level:
        levels, codes = encode(table[reading.level])
        spellings = pc.utf8_trim_whitespace(levels.fill_null("")).to_pylist()
        labels = [_LABELS.get(level.lower(), level) for level in spellings]  # an unknown one may be an error
        return Coded(pa.array([label and label + JOINER for label in labels], TEXT), codes)
    return Coded(pa.array([""], TEXT), np.zeros(len(table), np.int32))


def split_drafts(drafts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Split each draft name into its settled part and its masked message."""
    parts = pc.split_pattern(drafts, "\n", max_splits=1, reverse=True)
    return pc.list_element(parts, 0), pc.list_element(parts, 1)


def final_names(drafts: pa.Array, match: Matcher) -> pa.Array:
    settled, messages = split_drafts(drafts)
    return join([settled, match(messages)], "")
