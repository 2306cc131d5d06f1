"""An invented web shop's order log, for the demo."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from pdfa_spark.core.compiled import Array
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.traces.batch import Batch

# For each state: (event, probability, next state). Orders paid by card and by invoice are shipped alike but
# end differently, which a model of the last few events would miss.
SHOP: dict[str, list[tuple[str | None, float, str]]] = {
    "start": [("Order placed", 1, "placed")],
    "placed": [("Card entered", 0.74, "card"), ("Credit checked", 0.26, "credit")],
    "card": [("Card charged", 0.86, "paid"), ("Card declined", 0.14, "declined")],
    "declined": [("Card entered", 0.62, "card"), ("Order cancelled", 0.38, "closed")],
    "credit": [("Credit approved", 0.88, "owing"), ("Order cancelled", 0.12, "closed")],
    "paid": [("Packed", 0.87, "paid, packed"), ("Out of stock", 0.13, "waiting")],
    "waiting": [("Restocked", 0.75, "restocked"), ("Refunded", 0.25, "closed")],
    "restocked": [("Packed", 1, "paid, packed")],
    "paid, packed": [("Shipped", 1, "paid, shipped")],
    "paid, shipped": [("Delivered", 0.9, "paid, delivered"), ("Delivery missed", 0.1, "missed")],
    "missed": [("Delivered", 0.75, "paid, delivered"), ("Delivery missed", 0.25, "missed")],
    "paid, delivered": [(None, 0.91, ""), ("Returned", 0.09, "returned")],
    "returned": [("Refunded", 1, "closed")],
    "owing": [("Packed", 1, "owing, packed")],
    "owing, packed": [("Shipped", 1, "owing, shipped")],
    "owing, shipped": [("Delivered", 1, "owing, delivered")],
    "owing, delivered": [("Invoice sent", 1, "invoiced")],
    "invoiced": [("Invoice paid", 0.8, "closed"), ("Reminder sent", 0.2, "reminded")],
    "reminded": [("Invoice paid", 0.6, "closed"), ("Reminder sent", 0.4, "reminded")],
    "closed": [(None, 1, "")],
}

MINUTE, HOUR, DAY = 60, 3600, 86_400
# The median wait before each event, in seconds. Any other takes about a minute.
USUAL_WAITS = {
    "Credit approved": 20 * MINUTE,
    "Order cancelled": 30 * MINUTE,
    "Out of stock": 2 * HOUR,
    "Packed": 3 * HOUR,
    "Shipped": 4 * HOUR,
    "Invoice sent": 6 * HOUR,
    **dict.fromkeys(("Delivered", "Delivery missed", "Refunded"), DAY),
    **dict.fromkeys(("Restocked", "Returned", "Invoice paid"), 3 * DAY),
    "Reminder sent": 7 * DAY,
}
WAIT_SIGMA = 0.4  # of the logarithm of a wait
OPENING = np.datetime64("2025-01-06T00:00:00")


class Fault(NamedTuple):
    story: str
    orders: int
    after: str  # the event after which an order goes wrong
    rest: Callable[[list[str]], list[str]]  # what then becomes of its remaining events
    slowdown: float = 1  # the factor on the wait for the next of them


FAULTS = (
    Fault(
        "shipped although the card was declined",
        9,
        "Card declined",
        lambda _: ["Packed", "Shipped", "Delivered"],
    ),
    Fault("delivered on credit and never invoiced", 6, "Credit approved", lambda rest: rest[:3]),
    Fault("charged twice", 4, "Card charged", lambda rest: ["Card charged", *rest]),
    Fault("held up by an error never seen before", 2, "Packed", lambda rest: ["Label printer error", *rest]),
    Fault("left for days between packing and shipping", 5, "Packed", lambda rest: rest, slowdown=25),
)


def ordinary_orders(count: int, first: int = 0) -> Batch:
    numbers = {state: number for number, state in enumerate(SHOP)}
    shop = Automaton.from_arcs(
        (numbers[state], event, probability, numbers.get(target, NOWHERE))
        for state, arcs in SHOP.items()
        for event, probability, target in arcs
    )
    return _with_times(sample_batch(shop, count, first=first), first)


def _with_times(orders: Batch, first: int, slowdowns: Array | float = 1) -> Batch:
    """Add times: an order is placed every quarter of an hour, and its waits are log-normal."""
    random = np.random.RandomState(first)
    placed = 15 * MINUTE * (first + np.arange(len(orders))) + random.randint(15 * MINUTE, size=len(orders))
    usual = np.array([USUAL_WAITS.get(name, MINUTE) for name in orders.names.to_pylist()])[orders.codes]
    clock = np.cumsum(
        np.ceil(usual * slowdowns * random.lognormal(0, WAIT_SIGMA, len(usual))).astype(np.int64)
    )
    seconds = clock + np.repeat(placed - clock[orders.offsets[:-1]], orders.lengths)
    return replace(orders, times=(OPENING + seconds).astype("datetime64[us]").astype(np.int64))


def with_faults(orders: Batch, first: int = 0) -> tuple[Batch, dict[int, Fault]]:
    """Plant the `FAULTS` in `orders`. Also returns the fault of each order that got one, by index."""
    traces, planted = orders.events().to_pylist(), dict[int, Fault]()
    shuffled = iter(np.random.RandomState(0).permutation(len(traces)).tolist())
    for fault in FAULTS:
        for _ in range(fault.orders):
            order = next(order for order in shuffled if fault.after in traces[order])
            place = traces[order].index(fault.after) + 1
            traces[order][place:] = fault.rest(traces[order][place:])
            planted[order] = fault
    faulty = Batch.from_lists(traces)
    slowdowns = np.ones(len(faulty.codes))
    for order, fault in planted.items():
        slowdowns[faulty.offsets[order] + traces[order].index(fault.after) + 1] = fault.slowdown
    return _with_times(faulty, first, slowdowns), planted


def order_id(number: int) -> str:
    return f"order-{10_001 + number}"


def as_csv(orders: Batch, first: int = 0) -> bytes:
    """Write a row for each event, in order of time, so that the orders are interleaved as in a real log."""
    rows = np.repeat(np.arange(len(orders)), orders.lengths)
    table = pa.table(
        {
            "case": pa.array([order_id(first + order) for order in range(len(orders))]).take(rows),
            "event": orders.names.take(orders.codes),
            "time": pa.array(orders.times, pa.timestamp("us")).cast(pa.timestamp("s")),
        }
    )
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(table.sort_by("time"), sink)
    return sink.getvalue().to_pybytes()
