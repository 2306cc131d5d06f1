"""Shares and durations as text."""

UNITS = (86_400, "day"), (3600, "hour"), (60, "minute"), (1, "second"), (1e-3, "millisecond")


def percent(probability: float) -> str:
    return f"{100 * probability:.3g}%"


def duration(seconds: float) -> str:
    """Write `seconds` in the largest unit that fits, such as "2.1 days"."""
    size, unit = next((each for each in UNITS if seconds >= each[0]), UNITS[-1] if seconds else (1, "second"))
    amount = seconds / size
    text = f"{amount:,.0f}" if amount >= 10 else f"{amount:.2g}"
    return f"{text} {unit}{'s' * (text != '1')}"
