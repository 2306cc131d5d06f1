// One cause of the summary: as a card, and as a page with its places and its cases.

const PLACES_IN_CARD = 3,
  NEW_STEPS_DRAWN = 3;

/** A cause's alarms by the event before the blamed one. A lack has no place, and in a tree that event tells nothing. */
const placesOfCause = (rows) =>
  grouped(
    rows.filter((row) => !report.areTrees && (row.previous !== null || row.events >= 0)),
    (row) => row.previous,
  );

const namedCases = (ids) => ids.flatMap((id) => heldById.get(id) ?? []);
const causeSize = (cause) =>
  html(cause.accepted || !isToBlame(cause.text) ? "b.size" : "b.size.flagged", {}, whole(cause.cases));

/** The command that accepts a cause, or lets an accepted one count again. An audit has no model to hold that. */
function acceptLine({ id, accepted }) {
  if (isAudit || !id) return undefined;
  const text = report.accept
    ? `${report.accept} ${id}${accepted ? " --remove" : ""}`
    : `model = model.accept("${id}"${accepted ? ", remove=True" : ""})`;
  return html("p.accept", {}, html("code", { dir: "ltr" }, text), copyButton("Copy", text));
}

function causeCard(cause) {
  const places = placesOfCause(placeRowsOf(cause));
  const others = sum(places.slice(PLACES_IN_CARD), (each) => each.count);
  const placeText = ({ key, count }) => html("span.place", {}, `${whole(count)} `, afterText(key));
  const isPlaceNamed = places.length === 1 && cause.text.includes(places[0].key ?? "at the start");
  const examples = namedCases(cause.examples);
  const where = [
    sum(places, (each) => each.count) < cause.cases && "Flagged for it: ",
    separated(places.slice(0, PLACES_IN_CARD).map(placeText), ", "),
    others > 0 && `, ${whole(others)} elsewhere`,
  ];
  return html(
    "div.card",
    {},
    html(
      "button",
      { onclick: () => visit(causePage(cause)) },
      causeSize(cause),
      html(
        "span",
        {},
        userText(breakable(cause.text), "bdi.cause"),
        places.length > 0 && !isPlaceNamed && html("span.note", {}, where),
        earlierNights(cause),
      ),
    ),
    examples.length > 0 &&
      html(
        "p.options",
        {},
        html("span.note", {}, examples.length < cause.cases ? "Such as" : "In"),
        examples.map(caseLink),
      ),
    acceptLine(cause),
  );
}

/** Marks for the busiest steps to these events, which the model never saw. */
function newEventMarks(view, events) {
  const rows = newSteps[view.name].filter((row) => events.includes(row.event)).slice(0, NEW_STEPS_DRAWN);
  const marks = rows.map(({ box, event, count }) => ({
    step: view.stepBetween(view.box(box), view.boxAfter(view.box(box), event, NOWHERE)),
    tone: "alarm",
    caption: `new ×${short(count)}`,
  }));
  const sources = marks.map(({ step }) => step.source);
  return { marked: [...joined(view, sources), ...marks], focus: marks[0]?.step.target };
}

/** A cause, or with `previous` its cases after that event. */
async function causePage(cause, previous) {
  const isHere = (row) => previous === undefined || row.previous === previous;
  const rows = placeRowsOf(cause).filter(isHere),
    alarms = sum(rows, (row) => row.count),
    count = previous === undefined ? cause.cases : alarms;
  const status = cause.accepted ? "flagged, accepted" : "flagged";
  const own = worstFirst(heldCases.filter((held) => held.cause === cause.text && held.status === status));
  const event = isNewEvent(cause.text) ? cause.text.slice(NEW_EVENT.length) : undefined;
  const withEvent = event === undefined ? [] : heldCases.filter((held) => held.events.includes(event));
  const others = previous === undefined ? [...namedCases(cause.examples), ...withEvent] : [];
  const cases = [...new Set([...own.filter(isHere), ...others])];
  const examples = [...rows.flatMap((row) => heldCases[row.example] ?? []), ...own.filter(isHere)];
  const example = examples.find(callsOf) ?? examples[0];
  const places = placesOfCause(rows);
  const placeRow = (place) =>
    barRow(afterText(place.key), [whole(place.count)], place.count / alarms, () =>
      visit(causePage(cause, place.key)),
    );
  const content = [
    title(userText(cause.text), previous !== undefined && [", ", afterText(previous)]),
    html(
      "p",
      {},
      html("b", {}, counted(count, "case")),
      count < cause.cases && [
        " of ",
        link(`${whole(cause.cases)} with this cause`, () => visit(causePage(cause))),
      ],
      cause.accepted ? ". It is accepted" : alarms < count && `, of which ${whole(alarms)} flagged for it`,
      example && [". The graph shows ", caseLink(example)],
      ".",
    ),
    earlierNights(cause),
    acceptLine(cause) && [
      note(cause.accepted ? "To let it count again:" : "If it is fine, accept it:"),
      acceptLine(cause),
    ],
    places.length > 1 && html("div.places", {}, heading("Where it was noticed"), growingList(places, placeRow, 6)),
    heading("Cases, worst first"),
    cases.length < count && note(`The page holds the events of ${whole(cases.length)} of them.`),
    cases.length > count && run.summary.state && note("Held cases that had the event in earlier runs are listed too."),
    growingList(cases, caseRow, 10),
  ];
  const page = { address: ["cause", cause.text, cause.accepted, ...(previous === undefined ? [] : [previous])], content };
  if (!example)
    return { ...page, spotlight: (view) => ({ ...newEventMarks(view, [event]), badges: badgesOf(rows, view) }) };
  const arcs = await modelArcs(),
    trace = traceOf(example);
  const spotlight = (view) => ({ ...traceSpotlight(arcs, trace)(view), badges: badgesOf(rows, view) });
  return { ...page, calls: callsOf(example), view: viewFor(arcs, trace), spotlight };
}
