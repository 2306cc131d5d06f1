"""Mask passwords, keys, tokens and e-mail addresses in free text, before it is kept or shown."""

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

# For each kind: the text before the secret, the secret, and the text after it.
_KINDS = (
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
    ("", rf"[{_LETTER}][{_LETTER}.+'-]*(?:@|%40)(?:[{_LETTER}-]+\.)+(?:[A-Za-z]{{2,}}\b|рф)", ""),
)
_ANY = "|".join(f"(?:{before})(?:{secret})(?:{after})" for before, secret, after in _KINDS)
# In `check of signature: failed`, the word after the name is the outcome. A mark parts the two for a while.
_VERDICTS = "ok|valid|invalid|failed|expired|missing|accepted|rejected|denied|revoked|verified"
_NAME_AND_VERDICT = rf"(?i)({_NAMES})(\s*[:=]\s*(?:{_VERDICTS})[.,;]?(?:\s|$))"
_MARK = "\uffff"


def without_secrets(texts: pa.Array) -> pa.Array:
    """Replace each secret with <*>. Few texts have any, so those are picked out first."""
    has_secret = pc.match_substring_regex(texts, _ANY).fill_null(False)
    if not has_secret.true_count:
        return texts
    found = pc.replace_substring_regex(texts.filter(has_secret), _NAME_AND_VERDICT, rf"\1{_MARK}\2")
    for before, secret, after in _KINDS:
        found = pc.replace_substring_regex(found, f"({before})(?:{secret})({after})", r"\1<*>\2")
    return pc.replace_with_mask(texts, has_secret, pc.replace_substring(found, _MARK, ""))
