"""Text that both the terminal and a summary need."""

from collections.abc import Mapping
from typing import Any

UNITS = (86_400, "day"), (3600, "hour"), (60, "minute"), (1, "second"), (1e-3, "millisecond")
TELLING = 0.05  # an attribute is useless if it can be judged at a smaller share of the events


def percent(probability: float) -> str:
    return f"{100 * probability:.3g}%"


def duration(seconds: float) -> str:
    """Write `seconds` in the largest unit that fits, such as "2.1 days"."""
    size, unit = next((each for each in UNITS if seconds >= each[0]), UNITS[-1] if seconds else (1, "second"))
    amount = seconds / size
    text = f"{amount:,.0f}" if amount >= 10 else f"{amount:.2g}"
    return f"{text} {unit}{'s' * (text != '1')}"


def untelling_columns(columns: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Warn of each attribute in which almost no value could be unusual."""
    return [
        f'The column "{name}" can flag almost nothing: it has too many different values for this number of '
        "cases. Leave it out, or group its values."
        for name, facts in columns.items()
        if facts["judged_share"] < TELLING
    ]
