"""Checks on the papers' parameters, which name the option that is wrong."""

from numbers import Integral

from pdfa_spark.core.errors import InputError


def share(name: str, value: float, *, zero: bool = False, one: bool = False) -> float:
    """Check that `value` lies between 0 and 1. `zero` and `one` allow those ends."""
    if not (0 < value < 1 or (zero and value == 0) or (one and value == 1)):
        low, high = "at least" if zero else "above", "at most" if one else "below"
        raise InputError(f"{name} must be {low} 0 and {high} 1, not {value}.")
    return float(value)


def count(name: str, value: int) -> int:
    if not isinstance(value, Integral) or value < 1:
        raise InputError(f"{name} must be a whole number of 1 or more, not {value}.")
    return int(value)
