"""Mask the values in a message, such as ids, addresses and sizes, and leave the words for outcomes."""

import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, may_hold
from pdfa_spark.inputs.columns.date_formats import MONTHS, WEEKDAYS
from pdfa_spark.inputs.columns.values import encode
from pdfa_spark.inputs.tuning import TUNING
from pdfa_spark.model.reading import Masking

WILDCARD = "<*>"
COLOURS = r"\x1b\[[0-9;]*m"

# Scripts that put no space around a number: Thai and Lao, Burmese, Khmer, Chinese and Japanese, and Korean.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uff00-\uffef\uac00-\ud7af"
_SEPARATORS = rf"""\s=:,;()\[\]{{}}"'|{_UNSPACED}"""
UNITS = r"(?:B|(?i:[kmgt]i?b|bytes?|[mnu]s|secs?|seconds?))"
_DOMAINS = "com|org|net|edu|gov|io|local|internal|au|br|cn|de|eu|fr|hk|jp|kr|nl|pl|ru|tw|uk"
_HOST = rf"(?:[a-z][a-z-]*\.)+(?:{_DOMAINS}|[a-z]+:<\*>)"  # or any dotted name with a port
_PACKAGE = r"(?:com|org)(?:\.[a-z]+){2,}"
_PATH = rf"""(?:\b[a-z]+://|\B/[^/{_SEPARATORS}]+/|\b[A-Z]:\\)[^\s,;()\[\]{{}}"'|{_UNSPACED}]*"""

_OUTCOMES = """
    ok okay success successful successfully fail fails failure failing error errors fatal panic crash abort
    timeout warn warning critical true false yes no not never cannot on off up down open shut start stop
    begin end done complete incomplete valid invalid unknown missing pending running waiting starting
    stopping ready busy idle active inactive online offline available unavailable unreachable healthy
    unhealthy alive dead died lost found full empty good bad broken corrupt stolen paid unpaid sent allow
    deny accept reject forbidden high low
"""
_OUTCOME_WORD = rf"(?i:{'|'.join(_OUTCOMES.split())}|[a-z]{{4,}}ed)"  # and past participles
# No wildcard stands for punctuation either, or for a character of the Chinese words for an outcome.
_OUTCOME = rf"{_OUTCOME_WORD}[.!]*|\W|[成功失败错误超拒绝取消未不]"

_MASKS = (
    (rf"(\d[-_.>]+)({_OUTCOME_WORD})\b", r"\1 \2"),  # an outcome is no part of an id, as in job_7_failed
    (rf"((?:\b|_){_OUTCOME_WORD})[/#](\d)", r"\1 \2"),  # or of a code, as in TCP_DENIED/403
    (rf"{_PATH}|[^{_SEPARATORS}]*\d[^{_SEPARATORS}]*", WILDCARD),  # a path, or a word with a digit
    (rf"\b(?:{_HOST}|{_PACKAGE})($|[{_SEPARATORS}])", rf"{WILDCARD}\1"),  # a dotted name
    (r"\b[a-f]{8,}\b|(?:(?:\b[a-fA-F]{2}|<\*>):){3,}(?:[a-fA-F]{2}\b|<\*>)", WILDCARD),  # hexadecimal
    (rf"\b(?i:(?:{'|'.join(WEEKDAYS)}),? +(?:<\*> )?(?:{'|'.join(MONTHS)}))\b", WILDCARD),  # a date
    (rf"<\*> {UNITS}($|[\s,;.)\]])", rf"{WILDCARD}\1"),  # a size is one value, whatever its unit
    (r"<\*>(?:[\s,:]+<\*>| ?\((?:<\*>)?\))+", WILDCARD),  # so is a list of any length
)

MASKING = Masking(
    _MASKS, word=rf"<\*>|[^<{_SEPARATORS}]+|\S", outcome=_OUTCOME, longest=TUNING.message_characters
)


def without_colours(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, COLOURS, "") if may_hold(texts, "\x1b") else texts


def masked(messages: pa.Array, masking: Masking) -> pa.Array:
    """Replace each value in `messages` with a wildcard, and leave one space between words."""
    if masking.longest and (pc.max(pc.binary_length(messages)).as_py() or 0) > masking.longest:
        messages = pc.utf8_slice_codeunits(messages, 0, masking.longest)
    texts, codes = encode(messages)
    for pattern, replacement in masking.masks:
        texts, recode = encode(pc.replace_substring_regex(texts, pattern, replacement))
        codes = recode[codes]
    words = pc.list_slice(pc.utf8_split_whitespace(pc.utf8_trim_whitespace(texts)), 0, TUNING.message_words)
    return pc.binary_join(words, pa.scalar(" ", TEXT)).take(codes)
