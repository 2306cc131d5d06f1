"""Events and numbers as text."""

from collections.abc import Mapping, Sequence
from typing import Any

from pdfa_spark.core.wording import duration as duration
from pdfa_spark.core.wording import percent as percent

SHOWN = 12


def way(events: Sequence[str], empty: str = "<start>") -> str:
    """Join `events` with arrows, leaving out the middle of a long list. `empty` stands for none."""
    if len(events) > SHOWN:
        events = [
            *events[: SHOWN // 3],
            f"({len(events) - SHOWN + 1:,} more)",
            *events[SHOWN // 3 - SHOWN + 1 :],
        ]
    return " -> ".join(events) if events else empty


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def cut_cases(summary: Mapping[str, Any], treatment: str) -> list[str]:
    """Say how many cases began earlier or are still open, if any, followed by `treatment`."""
    first = "the state's first input" if "state" in summary else "the input"
    clauses = {"began_earlier": f"began before {first}", "open": "may still be open at its end"}
    told = [
        f"{counted(summary[key], 'case')} {clause}" for key, clause in clauses.items() if summary.get(key)
    ]
    if not summary.get("began_earlier") or "state" in summary:
        told = [clause.replace("its end", "the end of the input") for clause in told]
    return [f"{' and '.join(told)}. {treatment}"] if told else []


def held_cases(state: Mapping[str, Any]) -> str:
    """Say what a run did to its `--state`."""
    text = f"The state holds {counted(state['held'], 'case')}" + (
        f" at {state['now']}" if state["now"] else ""
    )
    text += f", and has released {state['left']:,}"
    if state["timed_out"]:
        text += f" ({state['timed_out']:,} with no end, after {duration(state['timeout'])} of silence)"
    if state.get("repeated_events"):
        text += f". Left out {counted(state['repeated_events'], 'event')} that an earlier run had read"
    return f"{text}."
