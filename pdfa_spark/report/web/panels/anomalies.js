// The flagged cases of the judged log by cause, and each cause with its places and its cases.

const BADGES_DRAWN = 3; // the graph opens with so many of the boxes with most alarms, whatever the slider says
const PLACES_IN_CARD = 3,
  CASES_IN_CARD = 2;
const SMALL_RUN = 100; // cases. In a larger run, alarms that chance explains are folded away.
const NEAR_MISS = 0.05; // a p-value

function anomaliesPage() {
  const { traces, anomalies } = run.summary;
  if (!traces) return { tab: "Anomalies", content: title("The log has no cases") };
  const nearMisses = run.nearMisses
    .map((number) => heldCases[number])
    .filter((held) => held.p_value < NEAR_MISS);
  const cards = growingList(causes, causeCard, 12);
  const quietTitle = isDoubtful ? "Cannot tell" : "No more alarms than chance";
  const content = [
    isAbnormal
      ? title(html("span.flagged", {}, whole(anomalies)), ` of ${counted(traces, "case")} flagged`)
      : title(isAudit ? "No case is flagged" : quietTitle),
    note(isAudit ? "A step that about 2 in 100 cases take counts as part of the process." : chanceText()),
    cutCases(run.summary),
    !run.hasAllCauses && caveat("There were too many causes to follow them all, so their counts may be low."),
    anomalies > 0 &&
      (isAbnormal || isDoubtful
        ? cards
        : html(
            "details",
            { open: traces < SMALL_RUN ? "" : undefined },
            html("summary", {}, `The ${counted(anomalies, "flagged case")} by cause`),
            cards,
          )),
    anomalies > 0 &&
      html(
        "details",
        {},
        html("summary", {}, "Flagged cases, worst first"),
        flaggedLimitNote(),
        growingList(flaggedCases, caseRow, 20),
      ),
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
    return { marked: joined(view, boxes), focus: boxes[0] };
  };
  // Red numbers count cases of the judged log, so the counts beside them should too.
  return { tab: "Anomalies", content, spotlight, log: isAbnormal ? runLog : shown.log };
}

function chanceText() {
  const { anomalies, expected_alarms: expected, false_alarm_rate: rate } = run.summary;
  const byChance = expected < 1 ? "seldom flag one" : `flag about ${whole(expected)}`;
  const found = isAbnormal ? "" : `Flagged: ${counted(anomalies, "case")}. `;
  return `${found}Chance would ${byChance}, at a rate of ${rough(rate)}.`;
}

function cutCases({ began_earlier: beganEarlier, open }, treatment = "Each is judged on the part that is there.") {
  const clauses = [
    beganEarlier > 0 && `${counted(beganEarlier, "case")} began before the input`,
    open > 0 && `${counted(open, "case")} may still be open`,
  ].filter(Boolean);
  return clauses.length > 0 && note(`${clauses.join(", and ")}. ${treatment}`);
}

const flaggedLimitNote = () =>
  flaggedCases.length < run.summary.anomalies &&
  note(
    `The page holds the worst ${whole(run.flaggedLimit)} flagged cases, and some examples. The ${command} command lists them all.`,
  );

/** A cause's rows by the event that came before the blamed one. A lack of some event has no place. */
const placesOfCause = (cause) =>
  cause.rows[0].reason === "too few" ? [] : grouped(cause.rows, (row) => row.previous);
const exampleCases = (rows) => rows.flatMap((row) => heldCases[row.example] ?? []);
const casesOfCause = grouped(flaggedCases, causeKey);
const heldOf = (cause) => casesOfCause.find(({ key }) => key === cause.key)?.rows ?? [];

function causeCard(cause) {
  const places = placesOfCause(cause),
    [first] = cause.rows;
  const others = sum(places.slice(PLACES_IN_CARD), (each) => each.count);
  const placeText = ({ key, count }) => html("span.place", {}, `${whole(count)} `, afterText(key));
  const examples = [
    ...new Set([...exampleCases(cause.rows), ...heldOf(cause).slice(0, CASES_IN_CARD)]),
  ].slice(0, CASES_IN_CARD);
  return html(
    "div.card",
    {},
    html(
      "button",
      { onclick: () => visit(causePage(cause)) },
      html("b.size.flagged", {}, whole(cause.count)),
      html(
        "span",
        {},
        html("span.cause", {}, places.length === 1 ? causeWithPlace(first) : causeText(first)),
        places.length > 1 &&
          !goesByRepair(first) &&
          html(
            "span.note",
            {},
            separated(places.slice(0, PLACES_IN_CARD).map(placeText), ", "),
            others > 0 && `, ${whole(others)} elsewhere`,
          ),
        commonRepair(cause),
      ),
    ),
    examples.length > 0 &&
      html(
        "p.options",
        {},
        html("span.note", {}, examples.length < cause.count ? "Such as" : "In"),
        examples.map(caseLink),
      ),
  );
}

/** The repair of most of a cause's cases, if they share one. */
function commonRepair({ rows, count }) {
  const [commonest] = grouped(rows, editText);
  if (!commonest.key || goesByRepair(rows[0]) || 2 * commonest.count <= count) return undefined;
  return html(
    "span.note",
    {},
    commonest.count < count ? `Likely slip in ${whole(commonest.count)}: ` : "Likely slip: ",
    userText(commonest.key),
  );
}

/** A cause, or with `previous` its cases after that event. */
async function causePage(cause, previous) {
  const isHere = (row) => previous === undefined || row.previous === previous;
  const rows = cause.rows.filter(isHere),
    cases = heldOf(cause).filter(isHere),
    count = sum(rows, (row) => row.count);
  const places = placesOfCause({ rows }),
    repairs = grouped(rows, (row) => row.repair).filter(({ key }) => key);
  const expected = new Set(rows.map((row) => row.expected));
  const [example] = [...exampleCases(rows), ...cases];
  const row = (label, group, onclick) => barRow(label, [whole(group.count)], group.count / count, onclick);
  const content = [
    title(places.length === 1 ? causeWithPlace(rows[0]) : causeText(rows[0])),
    html(
      "p",
      {},
      html("b.flagged", {}, counted(count, "flagged case")),
      count < cause.count && [
        " of ",
        link(`${whole(cause.count)} with this cause`, () => visit(causePage(cause))),
      ],
      example && [". The graph shows ", caseLink(example), "."],
    ),
    expected.size === 1 &&
      rows[0].expected &&
      isAboutOrder(rows[0]) &&
      note("Expected ", expectedChips(rows[0].expected)),
    places.length > 1 &&
      html(
        "div.places",
        {},
        heading(goesByRepair(rows[0]) ? "Where it was noticed" : "Where"),
        growingList(
          places,
          (each) => row(afterText(each.key), each, () => visit(causePage(cause, each.key))),
          6,
        ),
      ),
    repairs.length > 0 &&
      !goesByRepair(rows[0]) && [
        heading(rows[0].attribute ? "Values" : "Likely slips"),
        growingList(repairs, (each) => row(userText(each.key), each), 3),
      ],
    heading("Cases, worst first"),
    cases.length < count && flaggedLimitNote(),
    growingList(cases, caseRow, 10),
  ];
  if (!example) return { content, spotlight: (view) => ({ badges: badgesOf(rows, view) }) };
  const arcs = await modelArcs(),
    trace = traceOf(example);
  const spotlight = (view) => ({ ...traceSpotlight(arcs, trace)(view), badges: badgesOf(rows, view) });
  return { content, view: viewFor(arcs, trace), spotlight };
}
