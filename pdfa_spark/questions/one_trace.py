"""One trace as a Python caller gives it, told apart from a log of many."""

import os
from numbers import Real
from typing import Any, cast

import numpy as np

from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.columns.values import spell
from pdfa_spark.traces.alphabet import UNKNOWN, Alphabet


def one_trace(events: Any) -> list[str] | None:
    """Spell a list, tuple or array of events as a log would (1.0 is "1"). Returns None for anything else."""
    if hasattr(events, "tolist"):
        events = events.tolist()
    if not isinstance(events, list | tuple):
        return None
    if not all(isinstance(event, str | Real | np.bool_) for event in events):
        return None
    names = spell(events)
    return None if None in names else cast(list[str], names)


def named_events(events: Any, option: str) -> list[str]:
    """Spell the one event or the several that an option names. None names no event."""
    names = one_trace([] if events is None else events)
    if names is None and (names := one_trace([events])) is None:
        raise InputError(f"{option} takes names of events, not {events!r}.")
    return names


def one_prefix(events: Any, alphabet: Alphabet) -> list[str] | None:
    """Like `one_trace`, but also None for a list of paths that all exist and are no events of `alphabet`."""
    names = one_trace(events)
    if not names or (alphabet.encode(names) != UNKNOWN).any():
        return names
    paths = list(map(os.path.expanduser, names))
    if not all(map(os.path.exists, paths)):
        return names
    # The pages of a web site, such as "/" and "/home", are events that name folders by chance.
    if folder := next(filter(os.path.isdir, paths), None):
        raise InputError(
            f'"{folder}" is a folder, and no event of the model. To read folders as a log, give each as a '
            "pathlib.Path."
        )
    return None
