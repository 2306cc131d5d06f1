"""The constants of the detectors of spans and of the ranking of services, each with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # The commonest sites that a model keeps, which bounds its size.
    most_sites: int = 8192

    # --- Judging
    # Of the false-alarm rate. They are fixed, so that erratic times cannot hide changed calls.
    time_share: float = 1 / 3
    calls_share: float = 1 / 6
    # So much more own time is no evidence, as a share of a request's time. Short spans have long tails, and
    # would use up the false alarms on delays that no one notices.
    grain_share: float = 0.02
    # In microseconds. Many tracers round their times to this.
    least_grain: int = 1000
    # What more than 2 ** -this of a site's spans would match is no evidence.
    ordinary_bits: float = 4.0

    # --- Ranking
    # Slow spans are counted from each of these rarities, in bits. The first shows a small delay in many
    # spans, and the last a long one in a few.
    levels: tuple[float, ...] = (4.0, 7.0, 10.0, 13.0)
    # Calls count as changed if they were never seen, or in under this share of the operation's spans.
    rare_calls: float = 0.01
    # In nats, that a service has more slow, failed or changed spans than usual: odds of 1,000 to 1, for there
    # are hundreds of candidates. That is enough in a run that is abnormal anyway.
    some_evidence: float = 7.0
    # A clear suspect also costs this part of a request, as a root mean square. No system is steadier from day
    # to day, and in a large run any drift is significant.
    clear_loss: float = 0.1
    # From this on it makes the run abnormal. For errors that is one request in 16. Services that were not at
    # fault reached 0.17 in real runs.
    severe_loss: float = 0.25
    # A suspect that is not clear is listed only if it explains this share of what the first one does.
    listed_share: float = 0.01
    most_suspects: int = 10


TUNING = Tuning()
