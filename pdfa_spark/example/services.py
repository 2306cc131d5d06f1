"""The shop's checkout service, as spans and as a raw log, with an incident in each."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from random import Random
from typing import Any, NamedTuple

MORNING = datetime(2025, 3, 3, 9, tzinfo=timezone.utc)
MILLISECOND = 1_000_000  # in the nanoseconds of spans


class Call(NamedTuple):
    service: str
    operation: str
    milliseconds: float  # the median of its own work
    calls: tuple["Call", ...] = ()  # one after another


CHECKOUT = Call(
    "shop",
    "POST /checkout",
    6,
    (
        Call("cart", "GetCart", 3),
        Call("orders", "PlaceOrder", 8, (Call("stock", "Reserve", 5), Call("payments", "Charge", 40))),
        Call("mail", "SendReceipt", 12),
    ),
)


def spans(requests: range, slow: range = range(0)) -> str:
    """OTLP as a collector writes it, with a trace on each line. In `slow` requests, stock takes longer."""
    random, lines = Random(requests.start), []
    for request in requests:
        start = int((MORNING.timestamp() + request) * 1000) * MILLISECOND
        delay = 400 * (request in slow)
        served = _serve(CHECKOUT, f"{random.getrandbits(128):032x}", "", start, delay, random)
        lines.append(json.dumps({"resourceSpans": [_as_resource(*each) for each in served]}) + "\n")
    return "".join(lines)


def _serve(
    call: Call, trace: str, parent: str, start: int, stock_delay: int, random: Random
) -> list[tuple[str, dict[str, Any]]]:
    """The spans of a call with their services, its own last."""
    own_id, served = f"{random.getrandbits(64):016x}", []
    milliseconds = call.milliseconds * random.lognormvariate(0, 0.3) + stock_delay * (call.service == "stock")
    now = start + int(milliseconds * MILLISECOND)
    for callee in call.calls:
        served += _serve(callee, trace, own_id, now, stock_delay, random)
        now = int(served[-1][1]["endTimeUnixNano"]) + MILLISECOND // 10
    ids = {"traceId": trace, "spanId": own_id, "parentSpanId": parent, "name": call.operation}
    return [*served, (call.service, {**ids, "startTimeUnixNano": str(start), "endTimeUnixNano": str(now)})]


def _as_resource(service: str, span: dict[str, Any]) -> dict[str, Any]:
    attributes = [{"key": "service.name", "value": {"stringValue": service}}]
    return {"resource": {"attributes": attributes}, "scopeSpans": [{"spans": [span]}]}


def raw_log(requests: range, failing: range = range(0)) -> str:
    """Lines of requests that overlap in time. The `failing` ones lose their database."""
    random, lines = Random(requests.start), []
    for request in requests:
        time = MORNING + timedelta(seconds=request / 5)
        for message in _messages(f"req-{request}", request in failing, random):
            time += timedelta(seconds=random.lognormvariate(-2.5, 0.3))
            lines.append(f"{time.isoformat(' ', 'milliseconds')[:23]} {message}\n")
    return "".join(sorted(lines))


def _messages(request: str, fails: bool, random: Random) -> Iterator[str]:
    yield f"INFO Received {request} from 10.0.{random.randrange(256)}.{random.randrange(256)}"
    if random.random() < 0.3:
        yield f"INFO Cache miss for {request}"
    if fails:
        yield f"ERROR Lost the database during {request}"
    else:
        yield f"INFO Query for {request} returned {random.randrange(50)} rows"
    yield f"INFO Sent the reply to {request}"
