"""Free text as events: Drain mines templates, and each message is matched to one."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.hashing import hash_texts
from pdfa_spark.inputs.values import TEXT

WILDCARD = "<*>"
SAMPLE_MESSAGES = 20_000  # distinct ones, after masking
MAX_WORDS = 100
SIMILARITY = 0.7

COLOURS = r"\x1b\[[0-9;]*m"
_MASKS = (
    (COLOURS, ""),
    (r"""[^\s=,;()\[\]{}"']*\d[^\s=,;()\[\]{}"']*""", WILDCARD),  # ids, addresses, sizes
    (r"<\*>(?:[\s,]+<\*>)+", WILDCARD),  # a list of any length is one value
)


def masked(messages: pa.Array) -> pa.Array:
    """Messages with a wildcard for each value that holds a digit. Few stay distinct."""
    for pattern, replacement in _MASKS:
        messages = pc.replace_substring_regex(messages, pattern, replacement)
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(messages))
    return pc.binary_join(pc.list_slice(words, 0, MAX_WORDS), pa.scalar(" ", TEXT))


def sampled(*messages: pa.Array) -> pa.Array:
    """The distinct messages with the lowest hashes: a bounded sample that depends on content alone."""
    distinct = pc.unique(pa.concat_arrays(messages))
    return distinct.take(np.argsort(hash_texts(distinct))[:SAMPLE_MESSAGES])


def mine(sample: pa.Array) -> list[str]:
    from drain3.drain import Drain

    drain = Drain(depth=4, sim_th=SIMILARITY)
    for message in sorted(sample.to_pylist()):
        drain.add_log_message(message)
    return sorted({cluster.get_template() for cluster in drain.clusters})


class Matcher:
    """Gives a message the template that fits it with the fewest wildcards, or leaves it as it is."""

    def __init__(self, templates: Sequence[str]) -> None:
        # Templates with wildcards in the same places are told apart by one look-up.
        shapes: dict[tuple[int, tuple[int, ...]], dict[tuple[str, ...], str]] = defaultdict(dict)
        for template in templates:
            words = template.split(" ")
            fixed = tuple(at for at, word in enumerate(words) if word != WILDCARD)
            shapes[len(words), fixed][tuple(words[at] for at in fixed)] = template
        self._by_length = defaultdict(list)
        for length, fixed in sorted(shapes, key=lambda shape: (-len(shape[1]), shape[1])):
            self._by_length[length].append((fixed, shapes[length, fixed]))

    def __call__(self, messages: pa.Array) -> pa.Array:
        return pa.array(map(self._match, messages.to_pylist()), TEXT)

    def _match(self, message: str) -> str:
        words = message.split(" ")
        for fixed, templates in self._by_length.get(len(words), ()):
            if template := templates.get(tuple(words[at] for at in fixed)):
                return template
        return message
