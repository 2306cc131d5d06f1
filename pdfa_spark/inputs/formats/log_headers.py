"""Learn the header of log lines from what most lines of a sample have in common.

A header is a row of fields. Its time stamp is found first, and then its level, or the host and program of
syslog. Threads, loggers and numbers that follow on most lines belong to it too. The result is an RE2 pattern
whose named groups are columns.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.inputs.columns.date_formats import MONTHS, STAMP
from pdfa_spark.inputs.formats.log_records import RECORDS
from pdfa_spark.inputs.messages.masks import MASKING, masked
from pdfa_spark.inputs.messages.naming import LEVELS
from pdfa_spark.inputs.tuning import TUNING

NO_MORE_COLUMNS = "(?:){0}"  # matches nothing; in a header, all that follows it is optional and unnamed

_GAP = r"(?:\s*\|\s*|\s+(?:-+\s+)?)"
_BRACKETS = r"\[(?:[^\[\]]|\[[^\[\]]*\])*\]"
_FIELD = rf"(?:{_BRACKETS}{_GAP}?|[^\s|]+{_GAP})"
_LEVEL_WORDS = "|".join(re.findall("[a-z]{2,}", " ".join(LEVELS.values())))
_CAPITALS, _ANY_CASE = _LEVEL_WORDS.upper(), f"(?i:{_LEVEL_WORDS})"
# The usual spellings, surest first, each with those of a rare level. F alone is never usual.
_LEVELS = {_CAPITALS: _ANY_CASE, _ANY_CASE: _ANY_CASE, "[VDIWE]": "[VDIWEF]"}
_STAMPS = (STAMP, r"1\d{9}(?:\d{3}|\.\d+)?")
_PROGRAM = r"[^\s\[:]+(?: [A-Z\d][\w.]*){0,3}"
_SYSLOG = rf"(?P<host>\S*[^\s:]) +(?P<program>{_PROGRAM})(?:\[(?P<pid>\d+)\](?: \(\S+\))?)?:\s+"
# RFC 5424. A dash is a field with no value. Structured data with no text after it is the message.
_SYSLOG_5424 = (
    r"^(?:\d+ )?<\d{1,3}>1 (?:-|(?P<time>\S+)) (?:-|(?P<host>\S+)) (?:-|(?P<program>\S+)) (?:-|(?P<pid>\S+)) "
    r'(?:-|(?P<msgid>\S+)) (?:(?:-|(?P<data>(?:\[[^\s\]]+(?: [^\s=]+="(?:\\.|[^"\\])*")*\])+)) +\x{feff}?)?'
)
_GLOG = r"^(?P<level>[IWEF])(?P<time>\d{4} \d\d:\d\d:\d\d\.\d+) +(?P<pid>\d+) \S+\] +"
_LOGCAT = (
    r"(?P<pid>\d+) +\d+ (?P<level>[VDIWEF]) (?P<program>[^:]*?) *: +",
    r"(?P<level>[VDIWEF])/(?P<program>[^(]*?) *\( *(?P<pid>\d+)\): +",
)
_LOGGER = r"\w[\w$-]*(?:\.[\w$-]+)+(?::\d+)?"
_TAG = rf"{_LOGGER}\s*:\s+"
# What may stand between the level and the message. A plain word may not: `login:` can be the event itself.
_TRAILING = (
    rf"-?\d+{_GAP}",
    rf"{_BRACKETS}:?{_GAP}?",
    rf"\([^()]*\):?{_GAP}",
    r"[^\s|]+\|\d+\|\s*",
    _TAG,
    rf"{_LOGGER}(?:(?: \S+)? +- +|\s*\|\s*)",
    rf"{_LOGGER} +{_BRACKETS}{_GAP}",
)
_WORDS_BEFORE_A_DATE = r"(?i:\b(?:at|on|since|until|from|to|by|is|was|for|of)|:)\s+"


def header_pattern(header: str) -> str:
    """Return the pattern that a line with `header` matches."""
    return RECORDS.get(header, header)


def extended(headers: Sequence[str], lines: pa.Array, follow_a_time: bool = False) -> list[str]:
    """Add learned headers to `headers`, if those leave most of `lines` without one."""
    # The stamp alone fits the lines of most formats, so where it only backs up a header, it counts last.
    backups = [one for one in headers if any(other != one and other.startswith(one) for other in headers)]
    full, rest = [header for header in headers if header not in backups], lines
    for header in full:
        rest = rest.filter(pc.invert(pc.match_substring_regex(rest, header_pattern(header))))
    if len(rest) <= len(lines) / 2:
        return list(headers)
    return list(dict.fromkeys([*full, *learn_headers(rest, follow_a_time), *backups]))


def learn_headers(lines: pa.Array, follow_a_time: bool = False) -> list[str]:
    """Learn the header of most lines, followed by looser ones for the lines that differ.

    Lines that `follow_a_time`, that of their envelope, may start with a level in small letters.
    """
    for name, pattern in (*RECORDS.items(), (_GLOG, _GLOG), (_SYSLOG_5424, _SYSLOG_5424)):
        if _share(lines, pattern) >= TUNING.usual_share:
            return [name]
    stamp = _up_to_stamp(lines)
    if stamp is None:
        level = _level(
            lines, most_fields=0, spellings=[_CAPITALS, _ANY_CASE] if follow_a_time else [_CAPITALS]
        )
        return [f"^{level}"] if level else []
    rests = _after(lines, stamp)
    header = ""
    if "<level>" not in stamp:
        header = _first_usual(rests, _LOGCAT) or _level(rests, 1) or _syslog(lines, stamp, rests)
        header = header or _level(rests, TUNING.header_fields)
    backups = [stamp] if header else []
    if header not in (*_LOGCAT, _SYSLOG):
        header += NO_MORE_COLUMNS + _trailing_fields(_after(rests, f"^{header}"))
    return list(dict.fromkeys([_narrowed(stamp, lines) + header, stamp + header, *backups]))


def _trailing_fields(rests: pa.Array) -> str:
    """Learn the pattern of the fields between the level and the message. Each is optional."""
    pattern = ""
    for _ in range(TUNING.header_fields):
        field = _first_usual(rests, _TRAILING)
        if not field or _tells_an_outcome(rests, field) or (field == _TAG and _tags_name_the_events(rests)):
            break
        pattern, rests = f"{pattern}(?:{field})?", _after(rests, f"^{field}")
    return pattern


def _narrowed(stamp: str, lines: pa.Array) -> str:
    """Narrow `stamp` to the spelling of time that `lines` share, which matches several times quicker."""
    times = _captured(lines, stamp, "time").to_pylist()
    spellings = {"".join(map(_any_like, re.findall(r"[A-Za-z]+|[0-9]+| +|.", time))) for time in times}
    return stamp.replace(STAMP, spellings.pop()) if len(spellings) == 1 else stamp


def _any_like(piece: str) -> str:
    """Make the pattern for a piece of a time. A long number, such as 240301, keeps its length."""
    if piece.isdigit():
        return rf"\d{{{len(piece)}}}" if len(piece) in (6, 8) else r"\d+"
    return " +" if piece.isspace() else "[A-Za-z]+" if len(piece) > 1 else re.escape(piece)


def _captured(lines: pa.Array, pattern: str, name: str) -> pa.Array:
    return pc.extract_regex(lines, pattern).drop_null().field(name)


def _up_to_stamp(lines: pa.Array) -> str | None:
    """Learn the pattern of a line up to the end of its time stamp. None if it has no regular place."""
    for stamp in _STAMPS:
        time = rf"[\[(]?(?P<time>{stamp})(?:[\])]?[,;:]?{_GAP}|[\])][,;:]?|[,;:])"
        for count in range(TUNING.header_fields + 1):
            before = f"^{_FIELD}{{{count}}}" if count else r"^(?:<\d+>\d? ?)?"  # syslog's priority
            if _share(lines, rf"{before}{time}\S") < (TUNING.usual_share if count else TUNING.stamped_share):
                continue
            if count and _share(lines, f"^{_FIELD}{{{count - 1}}}\\S*{_WORDS_BEFORE_A_DATE}{time}") > 0.5:
                return None  # it is part of a sentence
            level = _level(lines, 0) if count == 1 else ""
            return (f"^{level}" if level else before) + time
    return None


def _level(lines: pa.Array, most_fields: int, spellings: Iterable[str] = _LEVELS) -> str:
    """Learn the pattern up to a level that most lines have after the same number of fields, or ""."""
    ending = rf"(?:\s*\]:?\s*(?:-\s+)?|/[^\s\]]+\]\s*|[,;:]\s*|{_GAP})"
    for count in range(most_fields + 1):
        fields = f"{_FIELD}{{{count}}}" if count else ""
        for spelling in spellings:
            channel = r"|\w+\." if spelling == _CAPITALS else ""  # as in shop.ERROR
            start = rf"{fields}(?:\[(?:\w*:)?\s*{channel})?"
            # After other words, a small `error` is a level only if punctuation sets it off.
            end = r"\s*[\]:;|]" if count and spelling == _ANY_CASE else ending
            if _share(lines, f"^{start}(?:{spelling}){end}") >= TUNING.usual_share:
                return f"{start}(?P<level>{_LEVELS[spelling]}){ending}"
    return ""


def _syslog(lines: pa.Array, stamp: str, rests: pa.Array) -> str:
    """Match syslog's host and program, if there are process ids or its dates: any `a b:` looks alike."""
    has_pids = _share(rests, r"^\S+ [^:]+\[\d+\]:") > TUNING.process_id_share
    times = _captured(lines, stamp, "time")
    has_its_dates = _share(times, rf"(?i)^(?:{'|'.join(MONTHS)}) +\d\d? \d\d:") >= TUNING.usual_share
    return _first_usual(rests, [_SYSLOG]) if has_pids or has_its_dates else ""


def _tells_an_outcome(lines: pa.Array, field: str) -> bool:
    """Whether the field is ever a word such as [OK] or [FAILED], which belongs to the message."""
    values = _captured(lines, f"^(?P<field>{field})", "field").unique().to_pylist()
    return any(
        re.fullmatch(str(MASKING.outcome), value.strip("[]()|: -")) for value in values if value[1:2] != "-"
    )


def _tags_name_the_events(lines: pa.Array) -> bool:
    """Whether most messages come under several tags, as `user 7` does under `auth.in:` and `auth.out:`."""
    tags = masked(_captured(lines, f"^(?P<tag>{_TAG})", "tag"), MASKING).to_pylist()
    messages = masked(_after(lines, f"^{_TAG}"), MASKING).to_pylist()
    tag_counts = Counter(message for message, _ in set(zip(messages, tags, strict=True)))
    return sum(tag_counts[message] > 1 for message in messages) >= TUNING.usual_share * len(messages)


def _first_usual(lines: pa.Array, patterns: Iterable[str]) -> str:
    return next(
        (pattern for pattern in patterns if _share(lines, rf"^{pattern}\S") >= TUNING.usual_share), ""
    )


def _share(lines: pa.Array, pattern: str) -> float:
    return float(pc.mean(pc.match_substring_regex(lines, pattern)).as_py() or 0)


def _after(lines: pa.Array, pattern: str) -> pa.Array:
    """Return what follows `pattern`, in the lines that start with it."""
    matching = lines.filter(pc.match_substring_regex(lines, pattern))
    return pc.replace_substring_regex(matching, pattern, "")
