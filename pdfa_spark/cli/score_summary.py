"""The summary of `score`, in words."""

from collections.abc import Iterator
from typing import Any

from pdfa_spark.cli.wording import counted, cut_cases, duration, held_cases, percent

SHOWN_SERVICES, SHOWN_STEPS = 3, 5


def summary_lines(summary: dict[str, Any], has_normal_cases: bool) -> Iterator[str]:
    is_standstill = "state" in summary and summary["state"]["standstill"]
    if is_standstill:
        yield from _standstill(summary["state"])
    yield _verdict(summary, "Otherwise this run" if is_standstill and not summary["excess"] else "This run")
    if summary["is_doubtful"]:
        yield "That is far above the average, but the training log is too small to rule out chance."
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in summary["reasons"].items())
    flagged = f"Flagged {summary['anomalies']:,} of {counted(summary['traces'], 'trace')}"
    if "state" in summary:
        flagged += " for the first time,"
    flagged += f" at a false-alarm rate of {summary['false_alarm_rate']:.2g}"
    yield f"{flagged}: {reasons}." if reasons else f"{flagged}."
    if summary["asked_rate"] and summary["false_alarm_rate"] > summary["asked_rate"]:
        yield f"The model was calibrated on too few traces to resolve {summary['asked_rate']:.2g}."
    if summary["anomalies"]:
        yield from time_lost_lines(summary)
    if share := summary["left_out_of_training"]:
        yield f"For comparison, learn --clean left out {percent(share)} of the training cases."
    elif summary["is_training_log"] and share is None:
        yield (
            "This is the log that the model learned from, so its faults count as normal. To find them, run "
            "`pdfa-spark audit` on it."
        )
    yield from cut_cases(summary, "Each is judged on the part that is there.")
    if "state" in summary:
        if earlier := summary["state"]["earlier_alarms"]:
            yield f"Still flagged from earlier runs, and not counted above: {counted(earlier, 'trace')}."
        yield held_cases(summary["state"])
    if "stopped early" in summary["reasons"] and not summary["allows_for_open_cases"]:
        yield "If the log was cut while cases were open, add --running."
    if has_normal_cases:
        yield "In a row that is no anomaly, position and event only point at its least likely step."


def _standstill(state: dict[str, Any]) -> Iterator[str]:
    def moved(entry: dict[str, Any]) -> str:
        return f"{entry['moved']:,} moved, where the model expects about {entry['expected_to_move']:,.0f}"

    yield "Held cases are at a standstill. Unless this is a day off, they have stalled or events are missing."
    yield f"  In all: {moved(state)}"
    yield from (f"  After {each['event']}: {moved(each)}" for each in state["stalled_after"][:SHOWN_STEPS])


def time_lost_lines(summary: dict[str, Any]) -> Iterator[str]:
    services, steps = summary["slow_services"][:SHOWN_SERVICES], summary["time_lost"][:SHOWN_STEPS]

    def line(entry: dict[str, Any], name: str) -> str:
        return f"  {duration(entry['seconds'])} in {counted(entry['waits'], 'wait')}: {name}"

    if services:
        yield "Time lost in unusually long waits, by service:"
        yield from (line(entry, entry["service"]) for entry in services)
    if steps:
        yield "By step:" if services else "Time lost in unusually long waits, by step:"
    for step in steps:
        blamed = f" (in {step['service']})" if step["service"] else ""
        yield line(step, f"{step['previous']} -> {step['event']}{blamed}")


def _verdict(summary: dict[str, Any], subject: str) -> str:
    expected = summary["expected_alarms"]
    by_chance = "under 1" if expected < 1 else f"about {expected:,.0f}"
    alarms = f"{'more' if summary['excess_alarms'] else 'no more'} alarms than chance"
    alarms += f" ({summary['anomalies']:,}, where chance gives {by_chance})"
    if not summary["new_event_share"]:
        new_events = "no new events"
    else:
        new_events = f"{'more' if summary['excess_new_events'] else 'no more'} new events than usual"
        shares = percent(summary["new_event_share"]), percent(summary["usual_new_event_share"])
        new_events += " ({} of all events, against {})".format(*shares)
    joiner = "and" if summary["excess_alarms"] == summary["excess_new_events"] else "but"
    return f"{subject} is {'abnormal' if summary['excess'] else 'normal'}: {alarms}, {joiner} {new_events}."
