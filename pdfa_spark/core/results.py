"""The base of typed results, which are also plain dicts."""

from typing import TYPE_CHECKING, Any

from pdfa_spark.core.html_tables import as_html


class Result(dict[str, Any]):
    """A dict whose keys are also attributes. A notebook shows it as a table.

    A subclass annotates each key with its type, so that editors complete it and mypy checks it.
    """

    if not TYPE_CHECKING:  # hidden from type checkers, so that they refuse a misspelt name

        def __getattr__(self, name: str) -> Any:
            if name not in self:
                raise AttributeError(f"{type(self).__name__} has no {name!r}. It has: {', '.join(self)}.")
            return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def _repr_html_(self) -> str:
        return as_html(self)
