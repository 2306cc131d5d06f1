"""The decorator of every function and method that users call."""

import difflib
import inspect
from collections.abc import Callable, Collection
from functools import wraps
from typing import Any, TypeVar, cast

import pyarrow as pa

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.html_tables import show_in_notebooks
from pdfa_spark.inputs.keywords import MEANINGS, InputOptions

F = TypeVar("F", bound=Callable[..., Any])


def public(function: F) -> F:
    """Refuse unknown keywords by name, and have notebooks show a returned Arrow table as a table.

    If `function` takes `**options`, its signature and its docstring list the input options one by one, so
    that `help()` and a notebook's `?` and Tab show them.
    """
    signature = inspect.signature(function)
    own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    shared = _INPUT_PARAMETERS if len(own) < len(signature.parameters) else []
    known = [each.name for each in (*own, *shared) if each.name != "self"]

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords:
            if name not in known:
                raise _unknown_option(name, function.__name__, known)
        result = function(*arguments, **keywords)
        if isinstance(result, pa.Table):
            show_in_notebooks(result)
        return result

    vars(checked)["__signature__"] = signature.replace(parameters=[*own, *shared])
    if shared and function.__doc__:
        checked.__doc__ = f"{inspect.cleandoc(function.__doc__)}\n\nInput options:\n{_INPUT_HELP}"
    return cast(F, checked)


_INPUT_PARAMETERS = [
    inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default="auto" if name == "engine" else None, annotation=kind
    )
    for name, kind in InputOptions.__annotations__.items()
]
_INPUT_HELP = "\n".join(f"    {name}: {meaning}" for name, meaning in MEANINGS.items())


def _unknown_option(name: str, function: str, known: Collection[str]) -> InputError:
    if name in ("state", "timeout", "redo"):
        return InputError(f"--{name} goes only with score and learn, which carry open cases from run to run.")
    hint = "".join(f' Did you mean "{close}"?' for close in difflib.get_close_matches(name, known, 1))
    listed = f"takes: {', '.join(known)}" if known else "takes none"
    return InputError(f'There is no option "{name}".{hint} {function} {listed}.')
