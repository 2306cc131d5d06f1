"""Mask passwords, keys, tokens and e-mail addresses in free text, before it is kept or shown."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

_NAMES = (
    r"(?:pass(?:words?|wd|phrase|code)|pwd|(?:\b|_)(?:pass|pw|sig)|(?-i:[a-z]Pass)|secrets?|token|credentials?"
    r"|(?:api|access|private|secret|account|auth|session|signing|encryption|master|licen[cs]e|subscription)"
    r"[-_. ]?key(?:_?id)?|signature|密码)(?:[-_]?(?:\d+|hash|confirm|confirmation|value|base))?"
)
_ASSIGNED = r"""\\?["']?\s*(?:=>|:=|[=:：]|%3[dD]| is:)\s*"""
_QUOTED = r"""\\"[^"]*"|"(?:\\.|[^"\\])*"|b?'[^']*'|\[[^\]]*\][^\s&]*"""
_TOKEN_PREFIXES = r"gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k_(?:live|test)_|sk-|AIza|A[KS]IA"
_LETTER = r"\w\x{c0}-\x{52f}"  # Latin, Greek and Cyrillic
_ADDRESS = rf"[{_LETTER}][{_LETTER}.+'-]*(?:@|%40)(?:[{_LETTER}-]+\.)+(?:[A-Za-z]{{2,}}\b|рф)"
_WEBHOOKS = (
    r"hooks\.(?:slack|zapier)\.com/\w+/|/services/T[A-Z\d]+/B[A-Z\d]+/|discord(?:app)?\.com/api/[v\d/]*webhooks/"
    r"|\.office(?:365)?\.com/webhook\w*/|ifttt\.com/\S*/key/"
)
_RANDOM = r"[A-Za-z\d]{20}|[\da-f]{8}-[\da-f-]{27}"  # too long for a word, or a UUID

# For each kind: the text before the secret, the secret, and the text after it.
_FIRST_KINDS = (
    ("", r"(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*)", ""),
    (r"://[^\s/:]*:", r"[^\s/]+|[^\s/\d]\S*", "@"),  # in a URL, where digits and a slash would be a port
    (
        rf"(?i:authorization){_ASSIGNED}",
        rf"{_QUOTED}|(?i:basic|token|negotiate|apikey) \S+|(?i:digest) .*",
        "",
    ),
    (rf"(?i:cookie){_ASSIGNED}", rf"{_QUOTED}|\S+=[^\s;]*(?:; \S+=[^\s;]*)*", ""),
    (r"""(?i:authorization["'], ?|identified by |with password )""", _QUOTED, ""),  # in a pair, or in SQL
    (rf"(?i:<[\w:]*{_NAMES}>)", "[^<]+", "</"),
    (r"\bcurl\b.* (?:-u|--user) ?[^\s:]+:", r"\S+", ""),
    (r"\bmysql(?:dump|admin)?\b.* -p", r"\S+", ""),
    (r"(?i:\bauth=|\bx-auth: ?|(?:jsession|phpsess)id=)", r"[^\s&;]+", ""),
    (r"(?i:\bbearer)\s+", r"[\w.~+/=-]+", ""),
    (rf"(?i:(?:{_NAMES}){_ASSIGNED}|--[\w-]*(?:{_NAMES})\s+|[?&]key=)", rf"{_QUOTED}|[^\s&]+", ""),
    ("", rf"\b(?:eyJ[\w-]{{8,}}\.[\w.-]+|(?:{_TOKEN_PREFIXES})[\w-]{{16,}})", ""),
    ("", _ADDRESS, ""),
)
_KINDS = (
    *_FIRST_KINDS[:-1],
    # Logins: Oracle's user/password@database, and user:password@host:port with no scheme.
    (
        r"""(?:^|[\s=:,"'(\[])[A-Za-z][\w$#]*/""",
        r'"[^"]*"|[^\s/]+',
        r"""@(?:[A-Za-z_/("']|\d+\.\d+\.\d+\.\d)""",
    ),
    (r"\b(?:sqlplus|sqlldr|expdp|impdp|rman target)(?: -\w+)* [\w$#]+/", r"[^\s@]+", ""),
    (r"""(?:^|[\s="'(])[\w.-]+:""", r"[^\s/]+", r"@(?:tcp\(|unix\(|[\w.-]+:\d+(?:[/\s]|$))"),
    (rf"(?i:authorization){_ASSIGNED}(?i:bearer) ", r"\S+", ""),
    (r"(?i:\bbasic) +", r"[A-Za-z\d+/]{8,}=*|[A-Za-z\d+/]+=+\B", ""),
    # URLs that let in whoever knows them.
    (_WEBHOOKS, r"""[^\s"']+""", ""),
    (r"(?i:hooks?)\b[^\s/]*/", rf"""[^\s"']*(?:{_RANDOM})[^\s"']*""", ""),
    (r"/bot", r"\d+:[\w-]+", ""),
    (r"(?i:[?&#](?:code|ticket|jwt)=)", r"[^\s&]{12,}", ""),
    _FIRST_KINDS[-1],  # addresses come last, since a login looks like one
)

# Text that only looks like a secret, in two groups. A mark parts them for a while, so that no kind fits.
_MARK = "\uffff"
_VERDICTS = "ok|valid|invalid|failed|expired|missing|accepted|rejected|denied|revoked|verified"
_STEPS = "(?i:[a-z]{2,}ed|reset|sent|new|change|create|update|check|request|refresh|start|done|error)"
_WORD = r"(?:[A-Z]+|[A-Z]?[a-z]+(?:[A-Z][a-z]{2,})*)"
_WORDS = rf"{_WORD}(?:[_.:/-]{_WORD})*(?:[.,;:)]?(?:\s|$))"
_FIRST_LOOKALIKES = (rf"(?i)({_NAMES})(\s*[:=]\s*(?:{_VERDICTS})[.,;]?(?:\s|$))",)  # signature: failed
_LOOKALIKES = (
    *_FIRST_LOOKALIKES,
    rf"((?i:\bbasic) +)({_WORDS})",  # Basic authentication
    r"(\w/[\w.-]+@)(v\d|sha\d+:|(?:main|master|latest|stable)(?:\s|$))",  # actions/checkout@v4
)
# To mask one of these would make two events one.
_LOOKALIKES_IN_NAMES = (
    *_LOOKALIKES,
    rf"((?i:{_NAMES}))(:{_WORDS}|\s*:\s*{_STEPS}(?:\s|$))",  # password:reset, Signature: requested
    rf"((?i:\bbearer) +)({_WORDS})",  # Bearer Setup
)
# Every secret has one of these. The search is many times quicker to prepare than that for the secrets.
_SIGNS = r"[=:：@%<'\"/-]|(?i:bearer|basic) |[\w.]{16}"


def without_secrets(texts: pa.Array) -> pa.Array:
    """Replace each secret in free text with <*>."""
    return _masked(texts, _KINDS, _LOOKALIKES)


def without_first_secrets(texts: pa.Array) -> pa.Array:
    """Replace the kinds of secret that the first edition of the rules knew."""
    return _masked(texts, _FIRST_KINDS, _FIRST_LOOKALIKES)


def names_without_secrets(names: pa.Array) -> pa.Array:
    """Replace each secret in values that are mostly plain names. One that is only an address stays."""
    is_doubtful = pc.match_substring_regex(names, _SIGNS)
    if not is_doubtful.true_count:
        return names
    is_address = pc.match_substring_regex(names, r"^[^\s/:=@]+@[\w.-]+$")
    return pc.if_else(is_address, names, _masked(names, _KINDS, _LOOKALIKES_IN_NAMES))


def _masked(texts: pa.Array, kinds: Sequence[tuple[str, str, str]], lookalikes: Sequence[str]) -> pa.Array:
    """Few texts have a secret, so those are picked out first."""
    any_kind = "|".join(f"(?:{before})(?:{secret})(?:{after})" for before, secret, after in kinds)
    has_secret = pc.match_substring_regex(texts, any_kind).fill_null(False)
    if not has_secret.true_count:
        return texts
    found = texts.filter(has_secret)
    for lookalike in lookalikes:
        found = pc.replace_substring_regex(found, lookalike, rf"\1{_MARK}\2")
    for before, secret, after in kinds:
        found = pc.replace_substring_regex(found, f"({before})(?:{secret})({after})", r"\1<*>\2")
    return pc.replace_with_mask(texts, has_secret, pc.replace_substring(found, _MARK, ""))
