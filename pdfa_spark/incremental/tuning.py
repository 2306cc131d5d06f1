"""Every constant that decides what an update or a state takes, keeps and tells, with its reason."""

from typing import NamedTuple

_DAY = 86_400.0


class Tuning(NamedTuple):
    # An input's sketch has an event from this many instants at each end, where two periods overlap first.
    end_instants: int = 4
    # It also has a uniform sample of this many events, which finds 99% of overlaps of 0.7%.
    sketch_events: int = 1024
    # A model refuses sampled events at this many instants. One may lie on both sides of a cut.
    overlap_instants: int = 2
    # The rows that are sampled from each block of a table, since a compaction may repeat one small file.
    sampled_rows: int = 32

    # These bound a model's ledger: over ten years of nights, and the files beside those of the last input.
    most_entries: int = 4000
    most_files: int = 10_000
    # The first entry and this many of the latest keep their whole sketch. The others keep a short one.
    detailed_entries: int = 30
    short_sketch_events: int = 16

    # A state remembers this many inputs, each with a short sketch. Older ones are known by their time.
    state_entries: int = 400
    causes_in_history: int = 5  # for each run: enough for a page's message, and the manifest stays small
    # It refuses this many events of a short sketch. Fewer were delivered twice, and it leaves them out.
    overlap_events: int = 4

    # A case leaves the state under this chance of more events. It is small, as one that returns is flagged:
    # at 5%, 105 of 87,361 verdicts on the real logs differed from those of one run, and not 4.
    surely_over: float = 2e-4
    # `learn` takes a case under this chance. Waiting for `surely_over` makes the model lag behind on slow
    # cases, which cost 25% more bits on the slowest real log.
    likely_over: float = 0.05
    # In seconds, the shortest default timeout. A short history does not show how long a case can pause.
    least_timeout: float = 30 * _DAY

    # The state's time stops where events come at under this share of their usual rate. At 1/256, late rows
    # carried it too far on the real logs, and changed up to a quarter of the other verdicts.
    thin_rate: float = 1 / 4
    # In seconds. Times beyond so long a silence are wrong dates, even in an input too small to show it.
    longest_jump: float = 365 * _DAY
    # In seconds. An event of a stream that is further ahead of the wall clock is wrong in every time zone.
    most_ahead: float = 14 * 3600

    # Held cases stand still if under this share of the expected number moved.
    standstill_share: float = 0.1
    # With this many expected, chance brings under that share less than once in a million runs.
    least_expected: float = 20
    # The cases at one step must on average have outlasted this share of its waits. Just before a round of
    # work, it is about a half. Without it, a payment run twice a week stood still on one working day in ten.
    outlasted_share: float = 2 / 3


TUNING = Tuning()
