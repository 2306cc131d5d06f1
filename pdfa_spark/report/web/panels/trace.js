// A typed trace: its verdict, its path, and the surprise of each step.

const NEXT_OFFERED = 4;
let lastTyped = "";

async function tracePage(events) {
  const result = html("div", { id: "trace-result" });
  const input = html("textarea", {
    id: "trace-input",
    rows: 3,
    spellcheck: "false",
    "aria-label": "A trace",
    placeholder: "Type or paste events, with commas, arrows or spaces between them, or as a JSON list",
  });
  async function update() {
    const { content, ...toShow } = await judgedTrace(parseTrace((lastTyped = input.value)), setEvents);
    put(result, content);
    return toShow;
  }
  async function setEvents(events) {
    input.value = traceText(events);
    show(await update());
    input.focus({ preventScroll: true });
  }
  input.value = events ? traceText(events) : lastTyped;
  input.oninput = afterPause(async () => input.isConnected && show(await update()), 250);
  return { tab: "Trace", content: [input, result], ...(await update()) };
}

async function judgedTrace(events, setEvents) {
  const arcs = await modelArcs();
  const offers = arcs && nextOffers(arcs, events, setEvents);
  if (!events.length) return { content: offers, spotlight: () => ({}) };
  const verdict = await judgeTrace(events);
  const { position, reason, anomaly } = verdict;
  const trace = { events, hasEnded: !judge?.running, position, reason, isFlagged: anomaly };
  const details = [
    anomaly &&
      note(
        reason
          ? "The score command also names a repair, if there is one."
          : "The score command names the event.",
      ),
    trainingLog.isTimed && note("A typed trace has no times, so only its events are judged."),
    judge?.running && note("Its end is not judged, as with --running."),
  ];
  const content = [
    [...new Set(events)]
      .filter((event) => !symbols.has(event))
      .slice(0, 3)
      .map((event) => unknownName(event, events, setEvents)),
    verdict.obstacle
      ? caveat(
          `This page cannot judge this trace: ${verdict.obstacle}.${isAudit || finding ? "" : " The score command can."}`,
        )
      : verdictBox(verdict, details),
    offers,
    stepList(arcs, trace),
  ];
  return { content, view: viewFor(arcs, trace), spotlight: traceSpotlight(arcs, trace) };
}

function unknownName(unknown, events, setEvents) {
  const meant = nameMostLike(unknown);
  const correct = () => setEvents(events.map((event) => (event === unknown ? meant : event)));
  return caveat(
    eventChip(unknown),
    " is unknown to the model. ",
    meant && ["Did you mean ", link(userText(meant), correct), "?"],
  );
}

/** The events that the model expects next, to add with a click. */
function nextOffers(arcs, events, setEvents) {
  const state = walk(arcs, events.map(symbolOf)).at(-1)?.next ?? START;
  const names = likeliestIn(arcs, state)
    .filter((symbol) => symbol !== END)
    .slice(0, NEXT_OFFERED)
    .map(nameOf);
  return html(
    "p.options",
    {},
    names.length > 0 && html("span.note", {}, events.length ? "Add" : "Or begin with"),
    names.map((event) => link(eventChip(event), () => setEvents([...events, event]))),
    events.length > 0 && link("Clear", () => setEvents([])),
  );
}
