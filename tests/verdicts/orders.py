"""Orders of five steps, with faults planted in every nth."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

STEPS = ["open", "pay", "pack", "ship", "close"]
START, HOUR = np.datetime64("2026-01-01T00:00:00", "s"), 3600


def skip(steps):
    return [step for step in steps if step["event"] != "pack"]


def swap(steps):
    return [steps[0], steps[2], steps[1], *steps[3:]]


def refund(steps):
    at = [step["event"] for step in steps].index("pay")
    return [*steps[:at], {"event": "refund", "hours": 1, "user": "open"}, *steps[at:]]


def repeat(steps):
    return [steps[0], *steps]


def slow(steps):
    return [step | {"hours": 200} if step["event"] == "close" else step for step in steps]


def stranger(steps):
    return [step | {"user": "open"} if step["event"] == "close" else step for step in steps]


def stop(steps):
    return steps[:1]


def orders(cases, seed, *faults, every=10, per_day=200):
    """Every nth case has all the `faults`."""
    random, rows = np.random.default_rng(seed), []
    for number in range(cases):
        steps = [{"event": name, "hours": random.lognormal(1.7, 0.3), "user": name} for name in STEPS]
        for fault in faults if number % every == 0 else ():
            steps = fault(steps)
        seconds = 24 * HOUR * number / per_day + HOUR * np.cumsum([step["hours"] for step in steps])
        rows += [
            (f"{seed}-{number}", s["event"], int(at), s["user"]) for s, at in zip(steps, seconds, strict=True)
        ]
    case, event, seconds, user = zip(*rows, strict=True)
    return pa.table({"case": case, "event": event, "time": START + np.array(seconds), "user": user})


def midnight(day):
    return str(START + 24 * HOUR * day)


def days(events, first, stop):
    start, end = (pa.scalar(START + 24 * HOUR * day) for day in (first, stop))
    return events.filter(pc.and_(pc.greater_equal(events["time"], start), pc.less(events["time"], end)))


def large_causes(summary, accepted=False):
    """The causes of more cases than chance gives, by their text."""
    return {each.text: each for each in summary.causes if each.cases >= 8 and each.accepted == accepted}
