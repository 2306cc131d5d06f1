"""An interpolated Kneser-Ney n-gram with one discount for each order, from its counts of counts."""

import math
from collections import Counter, defaultdict

Traces = list[list[str]]
Gram = tuple[str | None, ...]  # None pads the start, and is the end

ORDERS = (2, 3, 4, 5, 6, 8, 10)


def _grams(traces: Traces, order: int) -> Counter[Gram]:
    padded = ((None,) * (order - 1) + tuple(trace) + (None,) for trace in traces)
    return Counter(trace[at : at + order] for trace in padded for at in range(len(trace) - order + 1))


class KneserNey:
    def __init__(self, traces: Traces, order: int) -> None:
        self.order, self.levels = order, []
        counts = _grams(traces, order)
        for _ in range(order):
            of_counts = Counter(counts.values())
            discount = (
                of_counts[1] / (of_counts[1] + 2 * of_counts[2]) if of_counts[1] and of_counts[2] else 0.5
            )
            rows: dict[Gram, list[int]] = defaultdict(lambda: [0, 0])
            for gram, count in counts.items():
                rows[gram[:-1]][0] += count
                rows[gram[:-1]][1] += 1
            self.levels.insert(0, (counts, dict(rows), discount))
            counts = Counter(gram[1:] for gram in counts)

    def log_prob(self, traces: Traces) -> float:
        total = 0.0
        for gram, times in _grams(traces, self.order).items():
            prob = 1 / (1 + len(self.levels[0][0]))
            for length, (counts, rows, discount) in enumerate(self.levels, 1):
                if row := rows.get(gram[-length:-1]):
                    prob = (max(0, counts[gram[-length:]] - discount) + discount * row[1] * prob) / row[0]
            total += times * math.log(prob)
        return total


def best_bits_per_event(seen: Traces, unseen: Traces) -> tuple[float, int]:
    """The fewest bits per event on `unseen`, and the order that gives them: chosen with hindsight."""
    events = sum(len(trace) + 1 for trace in unseen)
    return min((-KneserNey(seen, order).log_prob(unseen) / events / math.log(2), order) for order in ORDERS)
