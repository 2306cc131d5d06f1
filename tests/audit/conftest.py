import numpy as np
import pyarrow as pa
import pytest

USUAL = ["open", "check", "pay", "pack", "ship", "close"]
CANCELLED = ["open", "check", "cancel", "close"]
STAFF = {event: [f"{event}-{n}" for n in range(3)] for event in {*USUAL, *CANCELLED}}
SLIPS = {
    "skipped pay": ["open", "check", "pack", "ship", "close"],
    "ship came before pack": ["open", "check", "pay", "ship", "pack", "close"],
    "repeated pay": ["open", "check", "pay", "pay", "pack", "ship", "close"],
    "extra crash": ["open", "crash", "check", "cancel", "close"],
}


def orders(count, planted=(), seed=0, first=0):
    """Whole orders as rows. The first ones have the planted faults, each named as the audit's causes are."""
    random, rows = np.random.default_rng(seed), []
    for number in range(count):
        fault = planted[number] if number < len(planted) else ""
        trace = SLIPS.get(fault, USUAL if fault or random.random() < 0.8 else CANCELLED)
        seconds = 1.7e9 + 600 * (first + random.uniform(0, count))
        for event in trace:
            seconds += random.uniform(40, 80) * (30 if fault == f"too long a wait for {event}" else 1)
            staff = STAFF["open" if fault == f"unusual user at {event}" or event == "crash" else event]
            rows.append((f"o{first + number}", event, int(seconds * 1e6), staff[random.integers(3)], fault))
    cases, events, times, users, faults = zip(*rows, strict=True)
    times = pa.array(times, pa.timestamp("us", "UTC"))
    return pa.table({"case": cases, "event": events, "time": times, "user": users, "fault": faults})


@pytest.fixture(scope="session")
def make_orders():
    return orders


@pytest.fixture(scope="session")
def faults():
    return [*SLIPS, "too long a wait for ship", "unusual user at pack"]


@pytest.fixture(scope="session")
def dirty(faults):
    """1,500 orders, with each fault in six."""
    return orders(1500, faults * 6)
