"""Turn the name of a span into its template: `GET /orders/1042` becomes `GET /orders/<*>`.

The masks of a raw log would hide the whole path, which in a span is what tells one operation from another.
"""

import pyarrow.compute as pc

from pdfa_spark.inputs.columns.shapes import with_zeros
from pdfa_spark.inputs.columns.values import Coded
from pdfa_spark.inputs.messages.masks import WILDCARD

_EDGE = r"""\s/=:,;()\[\]{}"'|.#"""  # parts the words of a name
_WORD = f"[^{_EDGE}]*"
_IDS = (
    r"\d+",
    rf"{_WORD}\d{_WORD}\d{_WORD}",  # one digit is part of a name, as in v1, s3 or oauth2
    rf"{_WORD}[-_]\d",
    r"[A-Z]{5,}\d[A-Z]*|[A-Z]{0,4}\d[A-Z]{4,}|[a-f]{8,}|[a-f]*\d[a-f]{7,}|[a-f]{7,}\d[a-f]*",
)
_QUERY = r"([?&][^\s=&]+=)[^\s&]+"  # a value in the query of a URL
_ID = rf"(^|[{_EDGE}])(?:{'|'.join(_IDS)})($|[{_EDGE}])"
_LIST = r"<\*>(?:[\s,.:]+<\*>)+"  # of any length


def templated(operations: Coded) -> Coded:
    """Replace each id in `operations` with a wildcard, and merge the names that become equal."""
    names = operations.names
    has_id = pc.match_substring_regex(with_zeros(names).names, f"{_QUERY}|{_ID}")
    if not has_id.true_count:
        return operations
    names = pc.replace_substring_regex(names, _QUERY, rf"\1{WILDCARD}")
    for _ in range(2):  # two ids in a row share the sign between them, and one pass finds only the first
        names = pc.replace_substring_regex(names, _ID, rf"\1{WILDCARD}\2")
    return Coded(pc.replace_substring_regex(names, _LIST, WILDCARD), operations.codes).distinct()
