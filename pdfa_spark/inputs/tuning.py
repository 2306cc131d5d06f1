"""Every constant that shapes how an input is read, with its reason. Sizes that are refused: `limits.py`."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # The first rows, from which columns, keys and the kind of time are guessed. They show a sparse column.
    head_rows: int = 1000
    # The rows of a CSV file on which each delimiter is tried. Every file is tried, so they are fewer.
    dialect_rows: int = 300
    # The rows of a table or a sheet among which its header is sought. A report's titles take fewer.
    header_rows: int = 30
    # The same for a file of `id-lines`, where a title is harder to tell from a trace.
    title_lines: int = 10
    # The lines that tell whether JSON has a record on each, and the records that tell whether it holds spans.
    json_layout_lines: int = 100
    span_records: int = 10
    # The keys of logfmt that are offered as columns. Each costs a pattern, and more would be ids.
    logfmt_keys: int = 200

    # The values of each column that tell whether it holds times. A wide table has hundreds of columns.
    time_values: int = 50
    # In seconds from 1970: a number is an epoch time if it lies from 1990 to 2100. Only one unit fits that.
    epoch_range: tuple[float, float] = (6.3e8, 4.1e9)
    # Likewise for a spreadsheet's serial days: only 2000 to 2050, since counts of seconds look the same.
    serial_range: tuple[float, float] = (9.46e8, 2.53e9)
    # Times of day that fall by more hours within a case have passed midnight. Unsorted rows fall by less.
    midnight_fall_hours: int = 12
    # Rows are shuffled if over this share lie an hour before the row above. In a shuffled day 46% do, and in
    # a log that is sorted by case at most one row of each case.
    shuffled_share: float = 1 / 3

    # Below this many events or cases, a log in which nothing repeats may simply be short.
    enough_to_tell_ids: int = 100
    # An event column with a larger share of distinct values holds ids or free text.
    distinct_events_share: float = 0.9
    # Beside a message, so does a column called `event_id`, if it has this many rows. Codes repeat sooner.
    enough_to_doubt_codes: int = 5
    # A usual case column that is empty in a larger share of rows is optional, and not merely damaged.
    optional_share: float = 0.2
    # A guessed case column holds ids of events if a larger share of its cases have one event.
    single_event_share: float = 0.98

    # The files of a raw log whose first lines are used to learn its headers, spread evenly over all.
    header_files: int = 32
    # A field is part of the header if this share of lines have it. Banners and stack traces are the rest.
    usual_share: float = 0.6
    # A time at the start of a line needs only this share, since a log may be mostly stack traces.
    stamped_share: float = 0.02
    # Two words and a colon are syslog's host and program if this share of lines add a process id.
    process_id_share: float = 0.1
    # The most fields before the time, between the time and the level, and after the level.
    header_fields: int = 6

    # The distinct masked messages that templates are mined from. It bounds the driver's time and memory.
    sample_messages: int = 20_000
    # The words and the characters of a message that count. The rest is a payload, such as a dump.
    message_words: int = 100
    message_characters: int = 4000
    # A place in a message is a variable if it holds this many different words. Fewer may be outcomes.
    many_values: int = 8
    # The same after a word such as `user`, such as `from`, and such as `status`, which names an outcome.
    values_after_name: int = 3
    values_after_preposition: int = 5
    values_after_outcome: int = 30
    # Each round of mining frees one more place of a message, and few templates have more to free.
    mining_rounds: int = 5

    # --- Trees of spans
    # In microseconds: by how much two clocks may differ unnoticed. NTP keeps a data centre within it.
    usual_skew: int = 5000
    # A childless span wraps a later sibling if their ends lie within this share of their overlap. Tracers of
    # asynchronous code often hang a call beside the span that waits for it, and not below.
    wrapping_share: float = 0.1


TUNING = Tuning()
