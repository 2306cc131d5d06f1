"""Decide how the secrets in each column of an input are masked."""

from dataclasses import dataclass

import pyarrow as pa

from pdfa_spark.inputs.columns.names import Roles, is_message_column
from pdfa_spark.inputs.columns.values import Coded
from pdfa_spark.inputs.format_1 import later_rules
from pdfa_spark.inputs.secrets import names_without_secrets, without_first_secrets, without_secrets
from pdfa_spark.model.reading import Reading


@dataclass(frozen=True)
class Privacy:
    """Masks the secrets in events, attributes and kept columns, as `reading` says."""

    reading: Reading = Reading()
    roles: Roles = Roles()

    def masked(self, texts: pa.Array, column: str = "") -> pa.Array:
        """Mask the cells of `column`. Unless it is known to hold free text, they are taken for names."""
        if column in self._free_text_columns():
            return self.masked_text(texts)
        is_masked = later_rules(self.reading).more_secrets and not self.reading.keep_secrets
        return names_without_secrets(texts) if is_masked else texts

    def masked_text(self, texts: pa.Array) -> pa.Array:
        if self.reading.keep_secrets:
            return texts
        is_current = later_rules(self.reading).more_secrets
        return without_secrets(texts) if is_current else without_first_secrets(texts)

    def masked_events(self, events: Coded, column: str = "") -> Coded:
        """Mask the names of `events`, and merge those that become equal."""
        names = self.masked(events.names, column)
        return events if names is events.names else Coded(names, events.codes).distinct()

    def _free_text_columns(self) -> set[str]:
        events = [field for field in self.roles.event if field.pattern or is_message_column(field.column)]
        return {"line", "message", *(field.column for field in (*events, *self.roles.message))}
