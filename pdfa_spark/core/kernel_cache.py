"""numba's disk cache, made safe across edits and processes, and quick to load."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from numba import config
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.types import BaseNamedTuple


@cache
def _helpers_digest() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return hashlib.sha256(b"".join(source for source in sources if b"\n@helper" in source)).hexdigest()


def _field_names(types: Any) -> tuple[Any, ...]:
    """The field names of every NamedTuple among some numba types, nested ones included."""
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
        # numba watches only the kernel's own file. It would run stale code after a change to a helper or a
        # NamedTuple in another file, and unchecked code when bounds checks are asked for.
        checked = bool(config.BOUNDSCHECK)  # type: ignore[attr-defined]
        return super()._index_key(sig, codegen), _helpers_digest(), _field_names(sig), checked

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first load its whole compiler, a third of a small job's time. Finished code that
        # allocates nothing needs none of it.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
