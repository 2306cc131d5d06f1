"""What a model holds beside its automaton: typed parts, each of which saves and loads itself."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pyarrow as pa

from pdfa_spark.core.errors import InputError
from pdfa_spark.model.automaton import Automaton

Tables = Mapping[str, pa.Table]
P = TypeVar("P", bound="Part")


class Part(ABC):
    """Something that a model keeps beside its automaton, such as a detector. It is saved as named tables."""

    @abstractmethod
    def to_tables(self) -> Tables: ...

    @classmethod
    @abstractmethod
    def from_tables(cls: type[P], tables: Tables, automaton: Automaton) -> P | None:
        """Decode the part from a model's `tables`. Returns None if the model has no such part."""


@dataclass(frozen=True, eq=False)
class Parts:
    """The parts of one model, held as tables and decoded on first use.

    So scoring does not pay for what only an update needs, and a new model equals its saved copy.
    """

    tables: Tables = field(default_factory=dict)
    _decoded: dict[type, Any] = field(default_factory=dict, init=False, repr=False)

    def adding(self, *parts: Part) -> "Parts":
        """Return a copy with `parts` added. Each replaces an earlier part of its kind."""
        added = {name: table for part in parts for name, table in part.to_tables().items()}
        return Parts({**self.tables, **added})

    def get(self, kind: type[P], automaton: Automaton) -> P | None:
        if kind not in self._decoded:
            try:
                self._decoded[kind] = kind.from_tables(self.tables, automaton)
            except (KeyError, ValueError) as error:
                cause = f"{error} is missing" if isinstance(error, KeyError) else error
                raise InputError(
                    f"The model is damaged: {cause}. Restore a copy, or learn it again."
                ) from error
        return self._decoded[kind]
