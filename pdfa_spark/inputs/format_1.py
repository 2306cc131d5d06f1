"""What a model of an earlier release needs: its inputs are read without the rules that came later.

Those rules would rename or reorder its events. Its `Reading` has an earlier edition and, in format 1, marks
from `storage/migrations.py`. Only this module interprets them.
"""

from dataclasses import replace
from typing import NamedTuple

from pdfa_spark.model.reading import TURNED_OFF, Reading


class LaterRules(NamedTuple):
    """The rules of reading that came after format 1. All hold unless a model says otherwise."""

    spark_quotes: bool = True  # in CSV, a backslash can escape a quote
    numbers_as_written: bool = True  # in JSON, 1.10 is not 1.1
    late_case_lists: bool = True  # in JSON, a case can be an array though it is none in the first records
    newest_first: bool = True  # the ties of a file whose times fall are read from the bottom
    every_case: bool = True  # a line that names several cases belongs to each
    lifecycle: bool = True  # transitions and classifiers are part of an event's name
    # Since edition 2.
    number_dates: bool = True  # numbers such as 20250513095830 and 46023.0113 are dates
    more_secrets: bool = True  # secrets are masked in every column, and of more kinds
    hex_ids: bool = True  # the ids of spans are hexadecimal, even if the file has them in base64
    dumps: bool = True  # in CSV and Excel, \N and #N/A are no value, a rule is no row, and _x000D_ is decoded
    roles_by_values: bool = True  # a column with a usual name can give way to one whose values fit better


def later_rules(reading: Reading) -> LaterRules:
    """Find the rules that hold under `reading`."""
    return LaterRules(
        spark_quotes=not reading.as_parsed,
        numbers_as_written=not reading.as_parsed,
        late_case_lists=not reading.as_parsed,
        newest_first=not reading.ties_from_top,
        every_case=not reading.first_case_only,
        lifecycle=reading.lifecycle != TURNED_OFF,
        number_dates=reading.edition > 1,
        more_secrets=reading.edition > 1,
        hex_ids=reading.edition > 1,
        dumps=reading.edition > 1,
        roles_by_values=reading.edition > 1,
    )


def remembered_encoding(remembered: Reading, format: str | None) -> str | None:
    """Return the model's encoding for files of `format`. Later formats keep none."""
    return remembered.encoding if format == remembered.format else None


def with_marks(reading: Reading, remembered: Reading, asked_encoding: str | None) -> Reading:
    """Copy the marks of the model's reading to that of a new input, so that an update keeps them."""
    return replace(
        reading,
        edition=remembered.edition,
        encoding=None if asked_encoding else remembered_encoding(remembered, reading.format),
        as_parsed=remembered.as_parsed,
        ties_from_top=remembered.ties_from_top,
        first_case_only=remembered.first_case_only,
        lifecycle=reading.lifecycle or (TURNED_OFF if remembered.lifecycle == TURNED_OFF else ()),
    )
