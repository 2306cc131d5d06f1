"""Small logs with planted faults, in the forms that the recipes take."""

import csv
import json
from datetime import datetime, timedelta, timezone

NEW_YEAR = datetime(2026, 1, 1, tzinfo=timezone.utc)
USERS = {"open": "web", "pay": "bank", "cancel": "web", "pack": "depot", "ship": "depot"}


def orders(random, day, count=100, unpaid=0):
    """Rows of the orders that open on a day, counted from the new year. The first `unpaid` skip `pay`."""
    rows = []
    for number in range(count):
        events = ["open", "cancel"] if random.random() < 0.2 else ["open", "pay", "pack", "ship"]
        if number < unpaid:
            events = ["open", "pack", "ship"]
        time = NEW_YEAR + timedelta(days=day + number / count)
        for event in events:
            rows.append({"case": f"{day}/{number}", "event": event, "time": time, "user": USERS[event]})
            time += timedelta(hours=random.uniform(1, 5))
    return rows


def write_csv(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["case", "event", "time", "user"])
        writer.writeheader()
        writer.writerows(sorted(rows, key=lambda row: row["time"]))


def write_spans(path, random, count, slow=0):
    """OTLP, a trace on each line. In the first `slow` traces the call to `stock` takes two seconds more."""
    calls = [("shop", "POST /order"), ("stock", "reserve"), ("payments", "charge"), ("mail", "send")]
    lines = []
    for number in range(count):
        time, resources = NEW_YEAR.timestamp() + 10 * number, []
        for place, (service, operation) in enumerate(calls):
            time += random.uniform(0.005, 0.02) + 2 * (number < slow and service == "stock")
            span = {
                "traceId": f"{number + 1:032x}",
                "spanId": f"{place + 1:016x}",
                "name": operation,
                "startTimeUnixNano": str(int(time * 1e9)),
                "endTimeUnixNano": str(int((time + 0.004) * 1e9)),
            }
            resource = {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]}
            resources.append({"resource": resource, "scopeSpans": [{"spans": [span]}]})
        lines.append(json.dumps({"resourceSpans": resources}))
    path.write_text("\n".join(lines) + "\n")


def write_raw_log(path, random, requests, failing=()):
    """Requests that overlap in time. Those in `failing` lose their database."""
    lines = []
    for number in requests:
        messages = [
            f"INFO Received req-{number} from 10.0.0.{random.randrange(256)}",
            f"INFO Query for req-{number} returned {random.randrange(50)} rows",
            f"INFO Sent the reply to req-{number}",
        ]
        if number in failing:
            messages[1] = f"ERROR Lost the database during req-{number}"
        for place, message in enumerate(messages):
            time = NEW_YEAR + timedelta(seconds=number + 0.7 * place)
            lines.append(f"{time:%Y-%m-%d %H:%M:%S.%f} {message}\n")
    path.write_text("".join(sorted(lines)))
