"""A multiset with its summary, as the learner, the oracles and `compare` give it to a test."""

from typing import NamedTuple

from pdfa_spark.theory.multisets import Multisets
from pdfa_spark.theory.prefixes import Pair, Prefixes
from pdfa_spark.theory.similarity import SimilarityTest, Sketch
from pdfa_spark.theory.suffixes import Multiset


class Node(NamedTuple):
    multiset: Multiset
    prefixes: Prefixes


def summarised(
    data: Multisets, multiset: Multiset, test: SimilarityTest, known: Prefixes | None = None
) -> Node:
    """Summarise `multiset` as `test` needs it, unless that is `known`. A sketch takes one more pass."""
    prefixes = known or data.summary(multiset, sizes_only=isinstance(test, Sketch))
    if isinstance(test, Sketch):
        prefixes = data.sketch(multiset, test.counters(prefixes.strings, prefixes.size))
    return Node(multiset, prefixes)


def exact_pairs(data: Multisets, node: Node, others: list[Node], whole: bool) -> list[Pair]:
    """Pair `node` with each of `others`, with exact counts of the prefixes that are heavy in either."""
    nodes = [node, *others]
    rows = Prefixes.total([each.prefixes for each in nodes]).rows
    own, *counts = data.recount([each.multiset for each in nodes], rows)
    return [
        Pair.listed(node.prefixes, other.prefixes, whole=whole).settled(rows, own, theirs)
        for other, theirs in zip(others, counts, strict=True)
    ]
