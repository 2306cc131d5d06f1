"""What a further column of the input, such as the user, holds at each event."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.traces.codes import recoded, renumbered

MISSING = ""  # the value of an empty cell


class Values(NamedTuple):
    """Event i has the value `names[codes[i]]`.

    A null name means that the value is not known: a state has held the event since before the column was
    asked for. Such a value is neither counted nor judged.
    """

    names: pa.Array  # large_string, distinct; may hold names that no event uses
    codes: Array  # int32

    @staticmethod
    def of(texts: pa.Array) -> "Values":
        encoded = pc.dictionary_encode(texts.cast(pa.large_string()), null_encoding="encode")
        return Values(encoded.dictionary, np.array(encoded.indices, np.int32))

    @staticmethod
    def concat(parts: Sequence["Values"]) -> "Values":
        names, recode = Values.of(pa.concat_arrays([part.names for part in parts]))
        codes, row, first = np.empty(sum(len(part.codes) for part in parts), np.int32), 0, 0
        for part in parts:
            recoded(part.codes, recode[first:], out=codes[row : row + len(part.codes)])
            row, first = row + len(part.codes), first + len(part.names)
        return Values(names, codes)

    @property
    def nbytes(self) -> int:
        return self.names.nbytes + self.codes.nbytes

    def take(self, events: Array) -> "Values":
        return Values(self.names, self.codes[events])

    def trimmed(self) -> "Values":
        """The same values, with only the names that they use."""
        if len(self.codes) < len(self.names):  # then it is quicker to look at the codes alone
            used, codes = np.unique(self.codes, return_inverse=True)
            return Values(self.names.take(used), codes.astype(np.int32))
        used, codes = renumbered(self.codes, len(self.names))
        return self if len(used) == len(self.names) else Values(self.names.take(used), codes)

    def texts(self) -> pa.Array:
        return self.names.take(self.codes)


Attributes = dict[str, Values]  # by the name of the column


def concat_attributes(parts: Sequence[Attributes]) -> Attributes:
    """Join the columns that all of the parts have."""
    shared = [column for column in (parts[0] if parts else ()) if all(column in part for part in parts)]
    return {column: Values.concat([part[column] for part in parts]) for column in shared}


def attributes_at(attributes: Attributes, events: Array) -> Attributes:
    """The values of these events, with only the names that they use."""
    return {column: values.take(events).trimmed() for column, values in attributes.items()}
