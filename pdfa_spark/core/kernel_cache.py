"""numba's disk cache, made safe across edits and processes, and quick to load."""

import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import config
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.types import BaseNamedTuple


def _compiled_in(value: Any, seen: set[FunctionType]) -> Iterator[Any]:
    """Yield what numba builds into a kernel that uses `value`: a constant, or a helper and all it uses."""
    value = getattr(value, "py_func", value)  # another kernel
    if isinstance(value, FunctionType) and value not in seen:
        seen.add(value)
        for used in (value.__code__, value.__defaults__, *_globals_used(value, value.__code__)):
            yield from _compiled_in(used, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        yield from _compiled_in(value.co_consts, seen)
    elif isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _compiled_in(item, seen)
    elif isinstance(value, np.ndarray | np.generic):
        yield value.dtype.str, value.shape, value.tobytes()
    elif isinstance(value, int | float | str | bytes):
        yield value
    elif isinstance(value, type):
        yield value.__name__, getattr(value, "_fields", None)


def _globals_used(function: FunctionType, code: CodeType) -> Iterator[Any]:
    """Yield the values of the global names in `code`, also those within a module of the same package."""
    package = function.__module__.partition(".")[0]
    for name in code.co_names:
        value = function.__globals__.get(name)
        if isinstance(value, ModuleType) and value.__name__.partition(".")[0] == package:
            yield from (getattr(value, member, None) for member in code.co_names)
        else:
            yield value
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_used(function, inner)


def _field_names(types: Any) -> tuple[Any, ...]:
    """List the field names of every NamedTuple among some numba `types`, nested ones included."""
    named: list[Any] = [each for each in types if isinstance(each, BaseNamedTuple)]
    return tuple((each.fields, _field_names(each.types)) for each in named)


class _FilesNamedByKey(IndexDataCacheFile):
    """numba numbers a kernel's files, so two processes that compile it at once for different types can take
    the same number. The index then points at the wrong code for good. Here the worst is to compile again."""

    def save(self, key: Any, data: Any) -> None:
        name = self._data_name(int(hashlib.sha256(repr(key).encode()).hexdigest()[:12], 16))
        self._save_data(name, data)
        self._save_index(self._load_index() | {key: name})


class KernelCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _FilesNamedByKey(self._cache_path, self._impl.filename_base, stamp)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # numba watches only the kernel's own file. It would run stale code after a change to a helper, a
        # constant or a NamedTuple in another file, and unchecked code when bounds checks are asked for.
        checked = bool(config.BOUNDSCHECK)  # type: ignore[attr-defined]
        content = hashlib.sha256(repr([*_compiled_in(self._py_func, set())]).encode()).hexdigest()
        return super()._index_key(sig, codegen), content, _field_names(sig), checked

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first load its whole compiler, a third of a small job's time. Finished code that
        # allocates nothing needs none of it.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
