"""Section 5.2 of the paper, written as it reads, on lists of strings."""

from collections import Counter, defaultdict
from math import log, sqrt


def prefix_counts(strings, whole=True):
    """A whole string is its prefix followed by None."""
    return Counter((*x, None)[:cut] for x in strings for cut in range(1, len(x) + 1 + whole))


def distance(first, second, whole=True):
    p, q = prefix_counts(first, whole), prefix_counts(second, whole)
    return max((abs(p[x] / len(first) - q[x] / len(second)) for x in p | q), default=0)


def distinct(first, second, delta_0):
    prefixes = sum(len(x) + 1 for x in first + second)
    return distance(first, second) > sqrt(2 / min(len(first), len(second)) * log(8 * prefixes / delta_0))


def adact(sample, n, delta):
    """Gives (node, event, next node, size of the candidate) for each stage, and the nodes' multisets."""
    symbols = len({event for x in sample for event in x})
    delta_0 = delta / (n * (n * symbols + symbols + 1))
    safe, arcs, stages = [sample], {}, []
    while len(arcs) < n * symbols:
        candidates = defaultdict(list)
        for x in sample:
            node = 0
            for at, event in enumerate(x):
                if (node, event) not in arcs:
                    candidates[node, event].append(x[at + 1 :])
                    break
                node = arcs[node, event]
        if not candidates:
            break
        arc = max(sorted(candidates), key=lambda arc: len(candidates[arc]))
        alike = (node for node, strings in enumerate(safe) if not distinct(candidates[arc], strings, delta_0))
        arcs[arc] = next(alike, len(safe))
        if arcs[arc] == len(safe):
            safe.append(candidates[arc])
        stages.append((*arc, arcs[arc], len(candidates[arc])))
    return stages, safe
