"""The constants of the pipeline, each with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # A sample of more distinct events gets fewer folds, since each then holds out enough.
    all_folds_events: int = 50_000
    # The most in a sample that is drawn from an automaton. A few traces are drawn first, to learn their
    # length.
    own_traces: int = 20_000
    own_events: int = 4_000_000
    pilot_traces: int = 40
    # Of the sample, in which an audit counts the evident slips.
    dirt_events: int = 200_000
    # The same for a plain run, which only reports their share, and must stay quick.
    slip_events: int = 20_000
    # If `--clean` leaves out a larger share of an update, the process may have changed, so it warns.
    most_left_out: float = 0.25
    # The most faults that are planted to measure a small model, and the most events in their traces.
    trials: int = 400
    trial_events: int = 100_000


TUNING = Tuning()
