"""Comparisons of an open page with plain counts of a log, and with `score`."""

import random
import re
from collections import Counter, defaultdict
from itertools import accumulate, chain, combinations, pairwise
from statistics import median

import pytest
from playwright.sync_api import expect

from pdfa_spark.model.walk import walk
from pdfa_spark.traces.batch import Batch

END = "end of case"
UNITS = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "day": 86_400, "days": 86_400}


def with_functions_exposed(path):
    """The page, with some of its module in reach, such as to try more traces than could be typed."""
    last_line = "document.body.dataset.ready ="
    pairs = "() => drawnSteps.map((step) => [step.source.event ?? null, step.event])"
    exposed = (
        f"Object.assign(window, {{ judgeTrace, parseTrace, duration, drawnPairs: {pairs} }});\n{last_line}"
    )
    path.write_text(path.read_text("utf-8").replace(last_line, exposed), "utf-8")
    return path


def number(text):
    return int(re.search(r"[\d,]+", text)[0].replace(",", ""))


def search(page, text):
    """Search, and wait for the panel to be replaced."""
    old = page.query_selector("#panel > div")
    page.fill("#search", text)
    old.wait_for_element_state("hidden")


def show_all(page, part="#panel"):
    page.evaluate(
        "all => { for (let more; (more = document.querySelector(all)); ) more.click() }", f"{part} .more-rows"
    )


def rows(page, selector, column=-1):
    """The label of each row, and its count in one column. Rows with one label add up."""
    found = page.locator(f"{selector} .row:not(.heads)").evaluate_all(
        """(rows, column) => rows.map(row => {
            const cell = [...row.querySelectorAll('.figure')].at(column);
            const count = cell.querySelector('.number') ?? cell;
            return [row.querySelector('.label').textContent, count.textContent];
        })""",
        column,
    )
    counts = Counter()
    for label, text in found:
        counts[label] += number(text) if "wait" not in label.lower() else 0
    return +counts


def overlaps(page, selector=".stack, .arrow-label"):
    boxes = page.locator(selector).evaluate_all(
        "all => all.map(part => part.getBoundingClientRect().toJSON())"
    )
    return [
        (a, b)
        for a, b in combinations(boxes, 2)
        if min(a["right"], b["right"]) - max(a["left"], b["left"]) > 1
        and min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) > 1
    ]


def check_events(page, traces, events, column=-1):
    """An event that is searched for shows its own total, cases and followers."""
    for event in events:
        search(page, event)
        show_all(page, ".followers")
        followers = Counter(b for trace in traces for a, b in pairwise([*trace, END]) if a == event)
        figures = {"Times": followers.total(), "Cases": sum(event in trace for trace in traces)}
        assert rows(page, ".figures", column) == +Counter(figures)
        listed = rows(page, ".followers", column)
        listed += Counter({END: listed.pop("still open", 0)})
        assert listed.total() == followers.total()
        assert all(followers[name] == count for name, count in listed.items() if name in followers)
        assert listed.keys() - followers.keys() <= {"rare or new steps"}
    search(page, "")


def check_boxes(page, model, traces, most=8):
    """In each graph, the busiest boxes show their own count in these traces, and open a panel with it."""
    walked = walk(model.automaton, Batch.from_lists(traces))
    states = model.automaton.homes[walked.states].tolist()
    at_states = Counter(zip((event for trace in traces for event in [None, *trace]), states, strict=True))
    if page.locator("#log-switch").is_visible():
        page.locator("#log-switch button").first.click()
    for graph in ("Process", "Events", "Journeys"):
        page.locator("#view-switch").get_by_text(graph).click()
        assert number(page.inner_text(".start .count")) == len(traces)
        boxes = page.locator(".box:not(.start)")
        for at in range(0, boxes.count(), 1 + boxes.count() // most):
            event, shown = boxes.nth(at).get_attribute("title"), boxes.nth(at).locator(".count").inner_text()
            boxes.nth(at).dispatch_event("click")
            expect(page.locator("#panel .title")).to_have_text(event)
            if graph == "Process":
                count = at_states[event, number(page.locator("#panel summary").last.inner_text())]
            elif graph == "Events":
                count = sum(trace.count(event) for trace in traces)
            else:
                beginning = page.locator("#panel .chain .event").all_text_contents()
                if page.locator("#panel .chain .note").count():  # its middle is left out
                    continue
                count = sum(trace[: len(beginning)] == beginning for trace in traces)
            assert number(shown) == count
            assert rows(page, ".figures", 0)["Times"] == count


def check_journeys(page, traces, column=0):
    page.get_by_role("tab", name="Journeys").click()
    expected = [count for _, count in Counter(map(tuple, traces)).most_common(6)]
    cells = page.locator(".journeys button.row").evaluate_all(
        "(rows, column) => rows.map(row => row.querySelectorAll('.number')[column].textContent)", column
    )
    assert list(map(number, cells)) == expected


def cards(page, selector="#panel"):
    """The size, the words, the command and the places of each cause."""
    return page.locator(f"{selector} .card").evaluate_all(
        """cards => cards.map(card => [
            card.querySelector('.size').textContent,
            card.querySelector('.cause').textContent,
            card.querySelector('code')?.textContent,
            [...card.querySelectorAll('.place')].map(place => place.textContent),
        ])"""
    )


def check_causes(page, cases, scores, summary):
    """The causes are those of the summary, and their places name the events that did come before."""
    flagged = [row for row in scores if row["anomaly"]]
    places = defaultdict(Counter)
    for row in flagged:
        previous = cases[row["case"]][row["position"] - 2] if row["position"] > 1 else None
        if row["reason"] != "too few":
            places[row["cause_id"]]["at the start" if previous is None else f"after {previous}"] += 1
    assert f"{len(flagged):,} of {len(scores):,} cases flagged" in page.inner_text("#verdict")
    assert set(page.locator("#caveats li").all_text_contents()) >= set(summary["warnings"])

    page.get_by_role("tab", name="Anomalies").click()
    show_all(page, ".causes")
    shown = {text: (number(size), command, listed) for size, text, command, listed in cards(page)}
    assert {text: size for text, (size, *_) in shown.items()} == {
        cause["text"]: cause["cases"] for cause in summary["causes"]
    }
    for cause in summary["causes"]:
        (_, command, listed), counts = shown[cause["text"]], places[cause["id"]]
        assert command is None if "verdict" not in summary else cause["id"] in command
        if listed or len(counts) > 1:  # the words may name the only place
            assert [number(place) for place in listed] == [count for _, count in counts.most_common(3)]
            assert all(counts[place.split(" ", 1)[1]] == number(place) for place in listed)


def check_statuses(page, scores):
    """Each of these cases is found by its id, with its verdict, and whether it is open or began earlier."""
    for row in scores:
        search(page, row["case"])
        assert page.locator("#panel .title").first.text_content() == f"Case {row['case']}"
        outcome, facts = page.inner_text(".outcome"), page.locator("#panel .note").first.inner_text()
        assert outcome.startswith("Flagged" if row["anomaly"] else "Not flagged")
        assert number(facts) == row["length"]
        assert ("be open" in facts, "began before" in facts) == (row["open"], row["began_earlier"])
    search(page, "")


def check_cases(page, cases, scores):
    """A case is found by its id, with the verdict and the blamed event of `score`."""
    for row in scores:
        search(page, row["case"])
        if page.locator(".the-case").count():  # an event has that name too
            page.get_by_text("Show this case").click()
        expect(page.locator("#panel .title")).to_have_text(f"Case {row['case']}")
        expect(page.locator(".outcome")).to_contain_text("Flagged.")
        if row["reason"] not in ("too few", "overdue"):
            assert number(page.inner_text(".step.alarm .position")) == row["position"]
            assert page.text_content(".step.alarm .event") == [*cases[row["case"]], END][row["position"] - 1]
        if row["repair"]:
            expect(page.locator(".verdict")).to_contain_text(row["repair"])


def damaged(traces, count):
    """A sample of traces, as they are and with all kinds of slips."""
    chance, variants = random.Random(0), []
    for trace in chance.choices([trace for trace in traces if trace], k=count // 7):
        at, other = chance.randrange(len(trace)), chance.choice(chance.choice(traces) or trace)
        head, tail = trace[:at], trace[at + 1 :]
        variants += [trace, head + tail, [*head, other, *tail], [*head, "never seen", *trace[at:]]]
        variants += [trace[: at + 1], trace[::-1], trace[: at + 1] + trace[at:]]
    return [trace for trace in variants if trace]


def check_typed_verdicts(page, model, traces, **options):
    """The page's verdict on typed traces is that of `score`. Returns how many were flagged."""
    verdicts = page.evaluate("traces => Promise.all(traces.map(judgeTrace))", traces)
    scores = model.score(traces, **options).to_pylist()
    assert sum("obstacle" in verdict for verdict in verdicts) <= len(traces) // 100
    for trace, verdict, row in zip(traces, verdicts, scores, strict=True):
        if "obstacle" not in verdict:
            assert verdict["anomaly"] == row["anomaly"], trace
            assert verdict["p_value"] == pytest.approx(row["p_value"], rel=0.002), trace
            if row["flagged_by"] in ("order", "both"):
                assert (verdict["reason"], verdict["position"]) == (row["reason"], row["position"]), trace
    return sum(row["anomaly"] for row in scores)


def marked_steps(page):
    """The two shares on each changed arrow, by its pair of events."""
    marks = page.evaluate(
        """() => [...document.querySelectorAll('#canvas :is(.arrow-label, .tag):is(.more, .less)')].map(
            mark => [mark.step.source.event ?? null, mark.step.event, mark.textContent])"""
    )
    return [(a, b, *(float(share) / 100 for share in re.findall(r"([\d.]+)%", text))) for a, b, text in marks]


def check_compared_events(page, first, second):
    """On the graph of events, each changed arrow has its plain shares in both logs. Returns their number."""
    page.locator("#view-switch").get_by_text("Events").click()
    marks = marked_steps(page)
    for at, traces in enumerate([first, second]):
        pairs = Counter(pair for trace in traces for pair in pairwise([None, *trace, None]))
        totals = Counter(event for trace in traces for event in [None, *trace])
        for a, b, *shares in marks:
            if a is not None and b is not None:  # a cut case lacks its start or its end
                assert shares[at] == pytest.approx(pairs[a, b] / totals[a], rel=0.05, abs=1e-4)
    return len(marks)


def check_stages(page, traces):
    """The stages have their plain counts, and most cases keep to their arrows. Returns their milestones."""
    assert page.inner_text("#view-switch [aria-pressed=true]") == "Stages"
    boxes = page.locator(".box:not(.start)").evaluate_all(
        """boxes => boxes.sort((a, b) => a.getBoundingClientRect().y - b.getBoundingClientRect().y)
            .map(box => [box.title, box.querySelector('.count').textContent])"""
    )
    milestones = [event for event, _ in boxes]

    def stages(trace):
        ranks = accumulate((milestones.index(event) for event in trace if event in milestones), max)
        return [milestones[rank] for rank in dict.fromkeys(ranks)]

    ways = [stages(trace) for trace in traces]
    assert {event: number(count) for event, count in boxes} == Counter(chain(*ways))
    drawn = set(map(tuple, page.evaluate("drawnPairs()")))
    assert (milestones[-1], None) in drawn
    share = sum(drawn.issuperset(pairwise([None, *way, None])) for way in ways) / len(ways)
    assert 0.7 < share == pytest.approx(number(page.inner_text("#shown")) / 100, abs=0.03)
    return milestones


def check_calls(page, spans):
    """Each arrow of the map has the number of spans whose parent is in another service."""
    rows = spans.to_pylist()
    services = {(row["trace_id"], row["span_id"]): row["service"] for row in rows}
    calls = Counter((services.get((row["trace_id"], row["parent_span_id"])), row["service"]) for row in rows)
    assert set(page.locator(".call-map .arrow title").all_text_contents()) == {
        f"{caller} → {callee}: {count:,} call{'s' * (count != 1)}"
        for (caller, callee), count in calls.items()
        if caller not in (None, callee)
    }


def check_shares_add_up(page):
    """The changed steps out of one box have no more than all of it, in either log."""
    by_box = page.evaluate(
        """() => Object.values(Object.groupBy(
            document.querySelectorAll('#canvas :is(.arrow-label, .tag):is(.more, .less)'),
            mark => mark.step.source.id)).map(marks => marks.map(mark => mark.textContent))"""
    )
    for texts in by_box:
        shares = [list(map(float, re.findall(r"([\d.]+)%", text))) for text in texts]
        assert all(sum(side) <= 100 + len(side) / 2 for side in zip(*shares, strict=True)), texts


def seconds(text):
    amount, unit = text.removeprefix("≈").split()
    return float(amount.replace(",", "")) * UNITS[unit]


def check_waits(page, events):
    """The usual wait before a common event and a rare one is the median, or is marked as an estimate."""
    waits, last = defaultdict(list), {}
    columns = events["case"], events["event"], events["time"].cast("int64")
    for case, event, time in zip(*(column.to_pylist() for column in columns), strict=True):
        if case in last:
            waits[event].append((time - last[case]) / 1e6)
        last[case] = time
    for event in max(waits, key=lambda each: len(waits[each])), min(waits, key=lambda each: len(waits[each])):
        search(page, event)
        for text in page.locator(".figures .row", has_text="Usual wait").locator(".figure").all_inner_texts():
            assert text.startswith("≈") or seconds(text) == pytest.approx(median(waits[event]), rel=0.1)
