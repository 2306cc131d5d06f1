// One case of the judged log, with its row of `score`.

const STEPS_LISTED = 200,
  STEPS_BEFORE_BLAME = 2,
  FULL_BAR_BITS = 16;

/** A held case as graph/paths.js takes it. A lack of some event has no place to mark. */
function traceOf(held) {
  const { events, waits, first, origin, reason, edit } = held;
  const hasEnded = !held.open && first + events.length === held.length;
  const position = held.anomaly && held.reason !== "too few" ? held.position : undefined;
  return { events, hasEnded, first, origin, position, reason, edit, waits, isFlagged: held.anomaly, beganEarlier: held.began_earlier };
}

/** The title, the extent and the verdict of any case that the page knows. */
function caseHead(row) {
  const facts = [
    counted(row.length, "event"),
    row.start && `from ${row.start}`,
    row.began_earlier && "began before the input",
    row.open && "may still be open",
    !row.open && !row.began_earlier && "seen from start to end",
  ];
  const cause = row.cause && causeNamed(row.cause, row.status === "flagged, accepted");
  const details = [
    row.events && explanation(row),
    row.cause &&
      html("p", {}, "Cause: ", cause ? link(userText(row.cause), () => visit(causePage(cause))) : userText(row.cause)),
  ];
  return [
    title("Case ", userText(row.case)),
    note(facts.filter(Boolean).join(", "), row.open && row.last !== null && [". Last event: ", eventChip(row.last)]),
    verdictBox(row, details),
  ];
}

/** A trace of spans is shown as a waterfall, if the page has its own. */
const callsOf = (row) =>
  waterfalls.has(row.case) && { service: suspects.find(({ examples }) => examples.includes(row.case))?.service, trace: row.case };

async function casePage(row) {
  const address = ["case", row.case];
  if (!row.events) {
    const content = [caseHead(row), note("The page holds the events only of flagged cases and of some examples.")];
    return { address, content };
  }
  const arcs = await modelArcs(),
    trace = traceOf(row);
  const content = [
    caseHead(row),
    html("p.options", {}, copyButton("Copy the id", row.case), traceButtons(trace.events)),
    stepList(arcs, trace, row.length),
  ];
  return { address, content, calls: callsOf(row), view: viewFor(arcs, trace), spotlight: traceSpotlight(arcs, trace) };
}

function explanation(held) {
  if (!held.anomaly) return undefined;
  const isAboutTime = isSlow(held) || held.reason === "too fast";
  const usually = held.usual_wait !== null && `, where the model expects ${duration(held.usual_wait)}`;
  const whereabouts = [
    held.event !== null && `Event ${whole(held.position)}`,
    held.file && html("bdi", { title: held.file }, lastPart(held.file)),
    held.line && `line ${whole(held.line)}`,
  ];
  return [
    isAboutTime && !report.areTrees && held.waited !== null && html("p", {}, `Waited ${duration(held.waited)}`, usually),
    isAboutTime &&
      report.areTrees &&
      html("p", {}, `Its own time was ${duration(held.own_time)}, where the usual one is ${duration(held.usual_own_time)}`),
    isAboutOrder(held) && held.expected && html("p", {}, "Expected ", expectedChips(held.expected)),
    held.repair && // for an unusual value, it only describes that
      html("p", {}, !held.attribute && html("b.repaired", {}, "Likely slip: "), userText(held.repair)),
    note(separated(whereabouts.filter(Boolean), ", ")),
  ];
}

const OUTCOMES = {
  flagged: "Flagged. ",
  "flagged earlier": "Flagged in an earlier run. ",
  "flagged, accepted": "Flagged for an accepted cause. ",
  normal: "Not flagged.",
};

/** A verdict of `score` in words. A typed trace has no `status`, nor a `reason` if only its counts flag it. */
function verdictBox(row, details) {
  const status = row.status ?? (row.anomaly ? "flagged" : "normal"),
    isAlarm = status === "flagged" || status === "flagged earlier";
  const why = row.reason ? reasonWithPlace(row) : !row.status && "Some event comes too often or too seldom.";
  const isUnjudged = status === "normal" && row.status && run.summary.too_short;
  return html(
    `div.verdict${isAlarm ? ".alarm" : ""}`,
    {},
    html("p.outcome", {}, html(isAlarm ? "b.flagged" : "b", {}, OUTCOMES[status]), status !== "normal" && why),
    details,
    isUnjudged && note("The log is too short for its order and its waits to be judged."),
    row.p_value >= 0 &&
      !isAudit &&
      note(`About ${percent(row.p_value)} of normal cases are as odd (p\u00a0=\u00a0${rough(row.p_value)}).`),
  );
}

const traceButtons = (events) =>
  html(
    "span.options",
    {},
    copyButton("Copy the events", traceText(events)),
    html("button.button", { onclick: () => visit(tracePage(events)) }, "Edit as a trace"),
  );

/** The steps of a trace with their surprise and wait, and the repair between them. */
function stepList(arcs, trace, length = trace.events.length) {
  const { first = 0, position, edit, waits } = trace;
  const names = trace.hasEnded ? [...trace.events, null] : trace.events;
  const walked = arcs && (trace.isFlagged ? recoveredWalk : walk)(arcs, names.map(symbolOf), trace.origin);
  const hasWaits = !report.areTrees && waits?.some((wait) => wait >= 0);
  const addedRow = (event) =>
    html(
      "div.row.added",
      {},
      html("span.position", {}, "+"),
      html("span.label", {}, eventChip(event)),
      "repair",
    );
  const stepRow = (at) => {
    const number = first + at + 1,
      bits = walked && bitsOf(walked[at]);
    const figures = [hasWaits && duration(waits[at] ?? NaN), walked && bitsText(bits)].filter(Boolean);
    const row = barRow(eventChip(names[at]), figures, bits / FULL_BAR_BITS, () =>
      show({ spotlight: traceSpotlight(arcs, trace, at), calls: undefined }),
    );
    row.prepend(html("span.position", {}, whole(number)));
    row.classList.add("step");
    row.classList.toggle("alarm", number === position);
    row.classList.toggle("removed", number > edit?.start && number <= edit.start + edit.removed);
    return [number - 1 === edit?.start && edit.added.map(addedRow), row];
  };
  // A long way up to the blamed step is folded, so that the step is seen at once.
  const from = Math.max(0, Math.min(position ?? 0, edit?.start ?? Infinity) - first - STEPS_BEFORE_BLAME),
    indices = [...names.keys()];
  const earlier = html("details", {}, html("summary", {}, `${counted(from, "earlier event")}`));
  earlier.ontoggle = () =>
    earlier.children.length === 1 &&
    earlier.append(growingList(indices.slice(0, from), stepRow, STEPS_LISTED));
  return html(
    "div.steps",
    {},
    html(
      "div.row.heads",
      {},
      html("h2.label", {}, "Events"),
      hasWaits && html("span.figure", {}, "Wait"),
      arcs && html("span.figure", {}, "Surprise"),
    ),
    trace.events.length < length &&
      caveat(
        `The page holds events ${whole(first + 1)} to ${whole(first + trace.events.length)} of this case.`,
      ),
    from > 2 && earlier,
    growingList(indices.slice(from > 2 ? from : 0), stepRow, STEPS_LISTED),
    arcs && note("Each bit of surprise halves the model's chance of a step."),
  );
}
