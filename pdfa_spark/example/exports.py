"""The shop's orders as its systems would export them, with faults and causes to find."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.example.shop import DAY, OPENING, order_id, ordinary_orders, with_faults
from pdfa_spark.traces.batch import Batch

ORDERS_A_DAY = 96
EXPORTED_DAYS, HISTORY_DAYS = 30, 54  # the history ends with February
PACKING_SLOWDOWN = 3  # the factor on the wait for packing, in the slow warehouse


def order_export() -> pa.Table:
    """A month of events, with the demo's faults. The latest orders are still open.

    Cards are declined more often above an amount of 200, one carrier misses most deliveries, and one
    warehouse packs slowly.
    """
    orders, _ = with_faults(ordinary_orders(ORDERS_A_DAY * EXPORTED_DAYS))
    random, traces = np.random.RandomState(1), orders.events().to_pylist()

    def draw(event: str, share_with: float, share_without: float) -> np.ndarray:
        """Pick orders, with one chance among those that have `event` and another among the rest."""
        chances = [share_with if event in trace else share_without for trace in traces]
        return random.random_sample(len(traces)) < chances

    is_large = draw("Card declined", 0.6, 0.15)
    small, large = random.uniform(10, 200, len(traces)), 200 + random.exponential(150, len(traces))
    columns = {
        "amount": np.where(is_large, large, small).round(2),
        "carrier": np.where(
            draw("Delivery missed", 0.7, 0.25), "Zip", random.choice(["Post", "Van"], len(traces))
        ),
        "warehouse": random.choice(["North", "South", "West"], len(traces)),
    }
    orders = _packed_later(orders, columns["warehouse"] == "West")
    events = _event_table(orders, {name: pa.array(values) for name, values in columns.items()})
    return _between(events, 0, EXPORTED_DAYS)


def history_and_days() -> tuple[pa.Table, dict[str, pa.Table]]:
    """Eight weeks of events, and each of the next two days by its date. On the second, a fault strikes."""
    events = _event_table(ordinary_orders(ORDERS_A_DAY * (HISTORY_DAYS + 2)), {})
    first, second = (_between(events, day, day + 1) for day in (HISTORY_DAYS, HISTORY_DAYS + 1))
    afternoon = pc.greater_equal(pc.hour(second["timestamp"]), 12)
    second = second.filter(pc.invert(pc.and_(afternoon, pc.equal(second["activity"], "Card charged"))))
    days = {str(day["timestamp"][0].as_py().date()): day for day in (first, second)}
    return _between(events, 0, HISTORY_DAYS), days


def _packed_later(orders: Batch, is_slow: np.ndarray) -> Batch:
    is_packing = np.array(orders.names.to_pylist())[orders.codes] == "Packed"
    waits = np.diff(np.asarray(orders.times), prepend=0)
    delays = np.cumsum((PACKING_SLOWDOWN - 1) * waits * (is_packing & np.repeat(is_slow, orders.lengths)))
    return replace(
        orders, times=orders.times + delays - np.repeat(delays[orders.offsets[:-1]], orders.lengths)
    )


def _event_table(orders: Batch, of_orders: dict[str, pa.Array]) -> pa.Table:
    """A row for each event, in order of time. Each repeats the columns `of_orders`."""
    rows = np.repeat(np.arange(len(orders)), orders.lengths)
    columns = {
        "order_id": pa.array(map(order_id, range(len(orders)))).take(rows),
        "activity": orders.names.take(orders.codes),
        "timestamp": pa.array(orders.times, pa.timestamp("us")).cast(pa.timestamp("s")),
        **{name: values.take(rows) for name, values in of_orders.items()},
    }
    return pa.table(columns).sort_by("timestamp")


def _between(events: pa.Table, first_day: int, end_day: int) -> pa.Table:
    times = events["timestamp"].to_numpy()
    return events.filter((times >= OPENING + first_day * DAY) & (times < OPENING + end_day * DAY))
