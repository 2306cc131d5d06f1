// The summary of the judged log: its new events and its causes, and then its cases.

const BADGES_DRAWN = 3; // the graph opens with so many of the boxes with most alarms, whatever the slider says
const SMALL_RUN = 100; // cases. In a larger run, alarms that chance explains are folded away.
const NEAR_MISS = 0.05; // a p-value

const folded = (label, content, isOpen = false) =>
  html("details", { open: isOpen ? "" : undefined }, html("summary", {}, label), content);

function anomaliesPage() {
  const { traces, anomalies, excess_new_events: hasTooManyNew } = run.summary;
  if (!traces) return { tab: "Anomalies", content: [title("The log has no cases"), nightsChart()] };
  const nearMisses = run.nearMisses
    .map((number) => heldCases[number])
    .filter((held) => held.p_value < NEAR_MISS);
  const content = [
    title(anomaliesTitle()),
    !run.summary.too_short &&
      note(isAudit ? "A step that about 2 in 100 cases take counts as part of the process." : chanceText()),
    suspectList(),
    standstill(),
    nightsChart(),
    hasTooManyNew ? [newEventList(), causeLists()] : [causeLists(), newEventList()],
    anomalies > 0 &&
      folded("Flagged cases, worst first", [flaggedLimitNote(), growingList(flaggedCases, caseRow, 20)]),
    cutCases(run.summary),
    caseLists(),
    !isAudit && [heading("Cases by p-value"), histogram(run)],
    nearMisses.length > 0 && [
      heading("The oddest cases that were not flagged"),
      nearMisses.map((held) =>
        barRow(userText(held.case, "bdi.link"), [`p = ${rough(held.p_value)}`], undefined, () =>
          visit(casePage(held)),
        ),
      ),
    ],
  ];
  const spotlight = (view) => {
    const boxes = [...usualBadges(view).keys()].slice(0, BADGES_DRAWN);
    const events = hasTooManyNew ? newEvents.filter((each) => !each.accepted).map((each) => each.event) : [];
    const { marked, focus } = newEventMarks(view, events);
    return { marked: [...joined(view, boxes), ...marked], focus: focus ?? boxes[0] };
  };
  // Red numbers count cases of the judged log, so the counts beside them should too.
  const isCut = run.summary.began_earlier + run.summary.open > traces / 2;
  return { tab: "Anomalies", content, spotlight, calls: callMap && usualCalls(), log: isAbnormal || isCut ? runLog : shown.log };
}

function anomaliesTitle() {
  const { traces, anomalies, excess_alarms: hasTooMany, too_short: isTooShort } = run.summary;
  if (isAudit ? anomalies : hasTooMany)
    return [html("span.flagged", {}, whole(anomalies)), ` of ${counted(traces, "case")} ${run.summary.state ? "newly " : ""}flagged`];
  if (isAudit) return isTooShort ? "Too short to tell" : "No case is flagged";
  if (run.summary.excess_new_events) return "More new events than usual";
  return isAbnormal ? "A service is far worse than usual" : isDoubtful ? "Cannot tell" : "No more alarms than chance";
}

function chanceText() {
  const { anomalies, expected_alarms: expected, false_alarm_rate: rate, usual_slip_share: slips } = run.summary;
  const byChance = expected < 1 ? "seldom flag one" : `flag about ${whole(expected)}`;
  return [
    !run.summary.excess_alarms && `Flagged: ${counted(anomalies, "case")}. `,
    `Chance would ${byChance}, at a rate of ${rough(rate)}.`,
    slips > 0 && ` That includes the usual slips, in ${percent(slips)} of the cases.`,
  ];
}

function newEventList() {
  const row = ({ event, cases, accepted }) =>
    barRow([eventChip(event), accepted && html("span.note", {}, " accepted")], [counted(cases, "case")], undefined, () =>
      visit(causePage(causeNamed(NEW_EVENT + event, accepted))),
    );
  const scope = run.summary.state && note("In this run. The graph also counts the earlier events of held cases.");
  return newEvents.length > 0 && html("div.new-events", {}, heading("New events"), scope, growingList(newEvents, row, 5));
}

function causeLists() {
  const { traces, unlisted_causes: unlisted } = run.summary;
  const counting = causes.filter((cause) => !cause.accepted),
    accepted = causes.filter((cause) => cause.accepted);
  const [toBlame, byChance] = [true, false].map((is) => counting.filter(({ text }) => isToBlame(text) === is));
  const cards = (some) => html("div.causes", {}, growingList(some, causeCard, 12));
  return [
    toBlame.length > 0 && [
      html("h2", {}, "Causes", !isAudit && html("span.note", {}, ". If one is fine, its command accepts it.")),
      cards(toBlame),
    ],
    byChance.length > 0 &&
      folded(`${counted(byChance.length, "cause")} of alarms that chance explains`, cards(byChance), traces < SMALL_RUN),
    unlisted > 0 && note(`And ${counted(unlisted, "smaller cause")}, which the search finds.`),
    !run.hasAllPlaces && caveat("There were too many places to follow them all, so the red numbers may be low."),
    accepted.length > 0 &&
      html("div.accepted", {}, heading("Accepted causes, not counted above"), cards(accepted)),
  ];
}

function cutCases({ began_earlier: beganEarlier, open, state }, treatment = "Each is judged on the part that is there.") {
  const clauses = [
    beganEarlier > 0 && `${counted(beganEarlier, "case")} began before the ${state ? "state's first " : ""}input`,
    open > 0 && `${counted(open, "case")} may still be open`,
  ].filter(Boolean);
  return clauses.length > 0 && note(`${clauses.join(", and ")}. ${treatment}`);
}

/** The cases that the edges of the input cut, and those that an earlier run has flagged. */
function caseLists() {
  const { began_earlier: beganEarlier, open, state } = run.summary;
  const list = (label, count, isOne) => {
    const cases = count > 0 && knownCases.filter(isOne);
    const limit = cases.length < count && note(`The page knows only ${whole(cases.length)} of them.`);
    return cases && folded(`${label} (${whole(count)})`, [limit, growingList(cases, caseRow, 20)]);
  };
  return html(
    "div.case-lists",
    {},
    list("Cases that began earlier", beganEarlier, (row) => row.began_earlier),
    list("Open cases", open, (row) => row.open),
    list("Still flagged from earlier runs", state?.earlier_alarms, (row) => row.status === "flagged earlier"),
  );
}

const flaggedLimitNote = () =>
  flaggedCases.length < run.summary.anomalies &&
  note(
    `The page holds the worst ${whole(run.flaggedLimit)} flagged cases, and some examples. The ${command} command lists them all.`,
  );
