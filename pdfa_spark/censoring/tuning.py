"""Every constant that decides which cases are cut, with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # The events on which the edges are placed and weighed. A cut that they miss is rarer than any alarm.
    sample_events: int = 200_000
    # At least this share of the cases may stall or lose their start, so that no one case proves an edge.
    fault_share: float = 0.01
    # How many cases an edge may cut, as a share of the usual number: fewer on a quiet day, or on a Sunday.
    cut_shares: tuple[float, ...] = (1.0, 0.2, 0.04)
    # Where more cases start or stop oddly, and no edge explains it, an edge excuses none.
    most_faulty: float = 0.25
    # In nats, the prior odds against a cut: more than one case can give, and less than two can.
    convincing: float = 7.0
    # A state seeks no further evidence on its start beyond this, for or against.
    overwhelming: float = 100.0
    # In nats, for each case with events on both sides of an edge, as where a whole log only thins out.
    crossing_cost: float = 0.1
    # Evidence from which cases that are judged as whole deserve a warning. One cut case gives about 4.
    suspicious: float = 2.0

    # The prior chance that a case lost its start. A wait that is as rare would be flagged too.
    lost_start: float = 0.001
    # A smaller chance of having begun earlier counts as none.
    negligible: float = 0.01
    # The end of a case is not judged above this chance of more events: a false alarm costs more than a delay.
    open_above: float = 0.1
    # Cases end in a state if at least this share of them do. Smoothing alone gives less.
    usual_end: float = 0.001
    # The busiest states that are tried as the origin of a case, and its events on which they are compared.
    origins: int = 24
    fitted_events: int = 24

    # In seconds, how long after its last span a trace is taken to be whole: twice the 5 seconds for which
    # OpenTelemetry's exporters gather spans. One with no root yet is given as long as any request may hang.
    span_delay: float = 10.0
    root_delay: float = 3600.0

    # With no model, the commonest kinds of event get a curve of their own. The others share one.
    most_kinds: int = 4096
    # The same for an event together with the set of those before it, or after it, in its case.
    most_contexts: int = 1024
    # Added to the events at risk. Otherwise one very long wait would say that every event has a neighbour.
    prior_at_risk: float = 2.0
    # Of proportional fitting, which settles in about five.
    fitting_rounds: int = 10
    # An input is too short once this share of the waits that decide its cases outlast half of it.
    most_long_waits: float = 0.2
    # Added to the short ones, so that a few waits prove nothing.
    prior_short_waits: float = 10.0
    # In seconds. A carried case that seems to last longer has a wrong date.
    longest_case: float = 20 * 365 * 86_400

    # A command that uses under this share of the cases says so first. Under the next, it is too short.
    little_used: float = 2 / 3
    least_used: float = 0.1


TUNING = Tuning()
