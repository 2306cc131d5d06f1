"""The base of typed results, which are also plain dicts."""

from inspect import get_annotations
from typing import TYPE_CHECKING, Any, TypeVar

from pdfa_spark.core.html_tables import as_html

R = TypeVar("R", bound="Result")


class Result(dict[str, Any]):
    """A dict whose keys are also attributes. A notebook shows it as a table.

    A subclass annotates each key with its type, so that editors complete it and mypy checks it. An annotated
    key that is absent reads as None. The methods of a dict keep their meaning, so a key such as `values` can
    be read only with brackets, and must not be annotated.
    """

    if not TYPE_CHECKING:  # hidden from type checkers, so that they refuse a misspelt name

        def __getattr__(self, name: str) -> Any:
            if name in self or any(name in get_annotations(kind) for kind in type(self).__mro__):
                return self.get(name)
            raise AttributeError(f"{type(self).__name__} has no {name!r}. It has: {', '.join(self)}.")

        def __setattr__(self, name: str, value: Any) -> None:
            self[name] = value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def copy(self: R) -> R:
        return type(self)(self)

    def _repr_html_(self) -> str:
        return as_html(self)
