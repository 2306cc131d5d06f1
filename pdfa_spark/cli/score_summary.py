"""The summary of `score`, in words."""

import shlex
from collections.abc import Collection, Iterator
from typing import Any

from pdfa_spark.cli.wording import counted, cut_cases, duration, held_cases, percent

SHOWN_SERVICES, SHOWN_STEPS, SHOWN_CAUSES = 3, 5, 10


def summary_lines(summary: dict[str, Any], model: str, told: Collection[str]) -> Iterator[str]:
    """`model` is the path that the user gave. Warnings that were `told` during the run are not repeated."""
    state = summary.get("state")
    yield _verdict(summary)
    yield from summary["doubts"]
    if state and state["standstill"]:
        yield from _standstill(state)
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in summary["reasons"].items())
    flagged = f"Flagged {summary['anomalies']:,} of {counted(summary['traces'], 'trace')}"
    if state:
        flagged += " for the first time,"
    flagged += f" at a false-alarm rate of {summary['false_alarm_rate']:.2g}"
    yield f"{flagged}: {reasons}." if reasons else f"{flagged}."
    yield from service_lines(summary)
    yield from cause_lines(summary, with_ids=True)
    yield from _new_events(summary)
    counting = [each for each in summary["causes"] if not each["accepted"]]
    if counting and summary["verdict"] != "normal":
        command = shlex.join(["pdfa-spark", "accept", model, counting[0]["id"]])
        yield f"If a cause is fine, accept it by its id: {command}"
    if summary["anomalies"]:
        yield from time_lost_lines(summary)
    if share := summary["usual_slip_share"]:
        yield f"The alarms expected by chance include the {percent(share)} that learn --clean left out."
    yield from cut_cases(summary, "Each is judged on the part that is there.")
    if state:
        if earlier := state["earlier_alarms"]:
            yield f"Still flagged from earlier runs, and not counted above: {counted(earlier, 'trace')}."
        yield held_cases(state)
    yield from (each for each in summary["warnings"] if each not in told and each not in summary["doubts"])


def cause_lines(summary: dict[str, Any], with_ids: bool = False) -> Iterator[str]:
    """A table of the largest causes, and one of all the accepted ones."""

    def line(cause: dict[str, Any]) -> str:
        text = f"{cause['cases']:>9,}  {cause['text']}  (as in case {cause['examples'][0]})"
        return f"{text}  id {cause['id']}" if with_ids else text

    counting = [each for each in summary["causes"] if not each["accepted"]]
    accepted = [each for each in summary["causes"] if each["accepted"]]
    if counting:
        yield f"{'Cases':>9}  Cause"
        yield from map(line, counting[:SHOWN_CAUSES])
    if others := len(counting[SHOWN_CAUSES:]) + summary["unlisted_causes"]:
        yield f"{'':>9}  and {counted(others, 'smaller cause')}"
    if accepted:
        yield f"{'Cases':>9}  Accepted cause, not counted above"
        yield from map(line, accepted)


def _new_events(summary: dict[str, Any]) -> Iterator[str]:
    if found := [each for each in summary["new_events"] if not each["accepted"]]:
        named = [f"{each['event']} ({counted(each['cases'], 'case')})" for each in found[:SHOWN_STEPS]]
        yield f"New events: {'; '.join(named)}{'; and more' * (len(found) > SHOWN_STEPS)}."


def _standstill(state: dict[str, Any]) -> Iterator[str]:
    def moved(entry: dict[str, Any]) -> str:
        return f"{entry['moved']:,} moved, where the model expects about {entry['expected_to_move']:,.0f}"

    yield f"  In all: {moved(state)}"
    yield from (f"  After {each['event']}: {moved(each)}" for each in state["stalled_after"][:SHOWN_STEPS])


def service_lines(summary: dict[str, Any]) -> Iterator[str]:
    """The suspected services, worst first."""
    if services := summary["slow_services"][:SHOWN_SERVICES]:
        yield "Suspected services, worst first:"
    for each in services:
        example = f"  (as in trace {each['examples'][0]})" if each["examples"] else ""
        yield f"  {each['service']}: {_fault(each)}{example}"


def _fault(service: dict[str, Any]) -> str:
    lost, fault = f"{duration(service['seconds'])} lost", service.get("fault")
    if fault in ("errors", "calls"):
        what = "failed" if fault == "errors" else "made unusual calls"
        is_own = service["event"].startswith(f"{service['service']}|")
        where = f"most at {service['event']}" + ("" if is_own else ", which calls it")
        return f"{counted(service['spans'], 'trace')} {what}, {where}"
    if fault == "own work":
        return f"{lost}, in its own work, most at {service['event']}"
    if fault == "link":
        links = service["links"]
        where = "on the link" if len(links) == 1 else "on its links, most on that"
        return f"{lost}, {where} from {links[0]['caller']} to {links[0]['callee']}"
    return f"{lost} in {counted(service['waits'], 'long wait')}"


def time_lost_lines(summary: dict[str, Any]) -> Iterator[str]:
    if steps := summary["time_lost"][:SHOWN_STEPS]:
        yield "Time lost in unusually long waits, by step:"
    for step in steps:
        blamed = f" (in {step['service']})" if step["service"] else ""
        lost = f"{duration(step['seconds'])} in {counted(step['waits'], 'wait')}"
        yield f"  {lost}: {step['previous']} -> {step['event']}{blamed}"


def _verdict(summary: dict[str, Any]) -> str:
    expected = summary["expected_alarms"]
    by_chance = "under 1" if expected < 1 else f"about {expected:,.0f}"
    if summary["excess_loss"] and not (summary["excess_alarms"] or summary["excess_new_events"]):
        service = next(each["service"] for each in summary["slow_services"] if each["is_severe"])
        return f"This run is abnormal: the spans of {service} are far worse than usual, taken together."
    if summary["verdict"] == "unsure":
        alarms = f"{counted(summary['anomalies'], 'alarm')}, where chance gives {by_chance}"
        return f"Unsure: cannot tell whether this run is normal. It has {alarms}."
    alarms = f"{'more' if summary['excess_alarms'] else 'no more'} alarms than chance"
    alarms += f" ({summary['anomalies']:,}, where chance gives {by_chance})"
    if not summary["new_event_share"]:
        new_events = "no new events" + " but accepted ones" * bool(summary["new_events"])
    else:
        new_events = f"{'more' if summary['excess_new_events'] else 'no more'} new events than usual"
        shares = percent(summary["new_event_share"]), percent(summary["usual_new_event_share"])
        new_events += " ({} of all events, against {})".format(*shares)
    joiner = "and" if summary["excess_alarms"] == summary["excess_new_events"] else "but"
    return f"This run is {summary['verdict']}: {alarms}, {joiner} {new_events}."
