// Where time goes: the bottlenecks, what the judged log lost, and its slow and overdue cases.

const BOTTLENECKS = 100;
const timedLogs = logs.filter((log) => log.isTimed);

function timePage() {
  const hasDelays = (isAbnormal || isDoubtful) && flaggedCases.some(isSlow);
  // Delays show in the scored log. After that, the choice of a log is the reader's.
  const wanted = hasDelays && shown.measure !== "waits" ? runLog : shown.log,
    log = wanted.isTimed ? wanted : timedLogs[0];
  const usual = [
    bottlenecks(log),
    timeLeft(views.events.box(START)),
    note("Pick a box on the graph for the time left from there."),
  ];
  const content = hasDelays ? [timeLost(), slowCases(), usual] : [usual, slowCases(), timeLost()];
  return { tab: "Time", content, log, measure: "waits" };
}

/** The pairs of events between which the cases of a log spend the most time. */
function bottlenecks(log) {
  const { steps, boxes } = log.figures.events;
  const all = sum(boxes.waitTotal, (seconds) => seconds || 0);
  const ids = [...steps.waitTotal.keys()]
    .filter((id) => steps.waitTotal[id] > 0)
    .sort((a, b) => steps.waitTotal[b] - steps.waitTotal[a]);
  const row = (id) => {
    const step = views.events.step(id),
      share = steps.waitTotal[id] / all;
    // Most of the time may go into a few long waits, which the usual one does not show.
    const facts = `${log.timeMark}${percent(share)} of all waiting; 9 in 10 within ${timeOf(step, log, "waitHigh")}`;
    const label = [
      pairText({ previous: step.source.event, event: step.event }),
      html("span.note.below", {}, facts),
    ];
    return barRow(
      label,
      timedLogs.map((each) => timeOf(step, each, "waitMedian")),
      share,
      () => visit(stepPage(step)),
    );
  };
  return html(
    "div.bottlenecks",
    {},
    columnHeads("Bottlenecks", timedLogs),
    note(`The steps that take most time in ${log.name}, with their usual waits.`, report.hasDaysOff && " Days off do not count."),
    growingList(ids.slice(0, BOTTLENECKS), row, 6),
  );
}

/** As in the summary of `score`. */
function timeLost() {
  if (!run?.summary.anomalies) return undefined;
  const steps = run.summary.time_lost,
    most = Math.max(...steps.map((entry) => entry.seconds));
  const row = (entry) => {
    const lost = [html("b", {}, duration(entry.seconds)), html("span.note.below", {}, `in ${counted(entry.waits, "wait")}`)];
    return barRow(pairText(entry), [lost], entry.seconds / most, () => visit(stepPage(stepOfPair(entry))));
  };
  return [suspectList(), steps.length > 0 && [heading("Time lost in unusually long waits, by step"), growingList(steps, row, 3)]];
}

function slowCases() {
  if (!runLog?.isTimed || !trainingLog.isTimed) return undefined;
  const { reasons } = run.summary;
  const cases = flaggedCases.filter(isSlow).sort((a, b) => b.waited - a.waited);
  return html(
    "div.slow-cases",
    {},
    heading(
      `${counted(reasons["too slow"] ?? 0, "case")} flagged as too slow, and ${whole(reasons.overdue ?? 0)} as overdue`,
    ),
    cases.length > 0 && flaggedLimitNote(),
    growingList(cases, caseRow, 4),
  );
}
