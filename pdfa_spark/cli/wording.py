"""Events and numbers as text."""

from collections.abc import Sequence

SHOWN = 12


def way(events: Sequence[str], empty: str = "<start>") -> str:
    """A prefix, with the middle of a long one left out."""
    if len(events) > SHOWN:
        events = [
            *events[: SHOWN // 3],
            f"({len(events) - SHOWN + 1:,} more)",
            *events[SHOWN // 3 - SHOWN + 1 :],
        ]
    return " -> ".join(events) if events else empty


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(probability: float) -> str:
    return f"{100 * probability:.3g}%"
