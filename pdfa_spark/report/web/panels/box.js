// One box: its own figures, what follows it and comes before it, and the time left from it.

const NEIGHBOURS_DRAWN = 5;
const REST = "rare or new steps";
const groundStates = new Set(report.groundStates);

/** The fields of a page that select a box or step. The drawing stays as it is if it has that already. */
function selecting(place, neighbours = []) {
  const { view } = place;
  const isDrawn =
    view === shown.view && drawnSteps.some((step) => [step, step.source, step.target].includes(place));
  const adding = (other) =>
    other === view ? { marked: joined(view, [place, ...neighbours]), focus: place.source } : {};
  const address = [place.kind, view.name, place.id, place.event];
  return { address, view, selected: place, spotlight: isDrawn ? shown.spotlight : adding };
}

function boxPage(box) {
  const { view } = box,
    name = isStart(box) ? "Start" : [view === views.stages && "The stage from ", userText(box.event)];
  if (box.id === NOT_COUNTED) return { content: [title(name), uncountedNote(box)], ...selecting(box) };
  const exits = busiestFirst(view.stepsFrom(box)),
    entries = busiestFirst(view.stepsInto(box));
  const [open, earlier] = [cutAt(box, "open"), cutAt(box, "earlier")];
  const stepRow = (step, label) =>
    shareRow(
      label,
      (log) => countOf(step, log),
      box,
      () => visit(stepPage(step)),
    );
  const content = [
    title(name),
    scopeNote(box),
    figureTable(box),
    exampleLinks(box),
    flaggedAfter(box),
    view === views.stages && stageEvents(box),
    html(
      "div.followers",
      {},
      columnHeads(view === views.stages ? "Next stage" : isStart(box) ? "First event" : "What follows"),
      growingList(exits, (step) => stepRow(step, eventChip(step.event)), 6),
      noteRow("still open", (log) => countOf(open, log), box),
      isStart(box) && noteRow("began earlier", (log) => countOf(earlier, log), box),
      otherFollowers(box, [...exits, open, ...(isStart(box) ? [earlier] : [])]),
    ),
    timeLeft(box),
    view.name !== "journeys" &&
      !isStart(box) &&
      html(
        "div.predecessors",
        {},
        columnHeads("What came before"),
        growingList(entries, (step) => stepRow(step, boxChip(step.source)), 4),
        noteRow("began earlier", (log) => countOf(earlier, log), box),
        noteRow(REST, (log) => restOf(box, [...entries, earlier], log), box),
      ),
    view.name === "process" && stateSection(box),
  ];
  return { content, ...selecting(box, exits.slice(0, NEIGHBOURS_DRAWN)) };
}

const boxChip = (box) => (isStart(box) ? html("span.event.end", {}, "start") : eventChip(box.event));

/** What is left of a box's count beside these steps: in a scored log, mostly steps that training lacked. */
const restOf = (box, steps, log) => countOf(box, log) - sum(steps, (step) => countOf(step, log));

/** What follows a box beside these steps: by name where the page has the names, and otherwise as one row. */
function otherFollowers(box, steps) {
  const named = newSteps[box.view.name]?.filter((step) => step.box === box.id) ?? [];
  const cell = (count, log) => {
    if (log === runLog) return shareCell(count, countOf(box, log), log);
    return restOf(box, steps, log) > 0 || log.mark ? "0 or few" : shareCell(0, countOf(box, log), log);
  };
  const row = (step) =>
    barRow(
      eventChip(step.event),
      logs.map((log) => cell(step.count, log)),
      undefined,
      exampleOpener(step),
    );
  return [
    named.length > 0 && html("div.new-steps", {}, note("Not on the graph:"), growingList(named, row, 3)),
    noteRow(REST, (log) => (log === runLog && named.length ? 0 : restOf(box, steps, log)), box),
    restOf(box, steps, trainingLog) > 0 && !isOneLog && note("This graph has too many steps for the page to name the rarest."),
  ];
}

const noteRow = (label, countIn, box) =>
  logs.some((log) => countIn(log) > 0) && shareRow(html("span.note", {}, label), countIn, box);

function uncountedNote({ event }) {
  if (event !== null && !drawnSymbols.has(event)) return note("The model never saw this event.");
  return note(
    `In ${logs[0].name} this came here never, or too seldom for the page to count it. `,
    event !== null && eventLink(event, "See the event as a whole."),
  );
}

function eventLink(event, label) {
  const [box] = views.events.boxesOf(event);
  return box && link(label, () => visit(boxPage(box)));
}

/** Which occurrences of its event a box counts. */
function scopeNote(box) {
  if (isStart(box)) return note("Every case begins here.");
  if (box.view.name === "journeys") return beginningNote(box);
  if (box.view.name === "stages")
    return note("A case enters it with this event, unless it is in a later stage. ", eventLink(box.event, "See the event."));
  const boxes = views.process.boxesOf(box.event);
  const showThem = () => show({ view: views.process, spotlight: boxesSpotlight([box.event]) });
  if (box.view.name === "events")
    return note("Wherever it happens. ", boxes.length > 0 && link("Show it in the process.", showThem));
  return boxes.length > 1
    ? note(
        `At one of ${whole(boxes.length)} points of the process where it happens. `,
        eventLink(box.event, "See them together."),
      )
    : note(`This is the one point of the process where it happens in ${logs[0].name}.`);
}

function beginningNote(box) {
  const events = box.view.wayTo(box).map((step) => step.event);
  return note("In cases that begin with ", eventChain(events));
}

/** The spotlight on the busiest boxes of some events. */
const boxesSpotlight = (events) => (view) => {
  const boxes = busiestFirst(events.flatMap((event) => view.boxesOf(event))).slice(0, NEIGHBOURS_DRAWN);
  return { marked: joined(view, boxes), found: boxes, focus: boxes[0] };
};

function flaggedAfter(box) {
  const rows = placeRows.filter((row) => row[box.view.name] === box.id),
    isStage = box.view === views.stages;
  const row = ({ key, count, rows: [{ previous }] }) =>
    barRow(userText(key), [html("b.flagged", {}, whole(count))], undefined, () =>
      visit(causePage(causeNamed(key), isStage ? undefined : previous)),
    );
  const byCause = grouped(rows, (each) => each.cause);
  return rows.length > 0 && [heading(isStage ? "Flagged in it" : "Flagged right after it"), growingList(byCause, row, 3)];
}

function stageEvents(box) {
  const contents = contentsOf(box),
    cases = countOf(box, trainingLog);
  const row = ({ symbol, count }) =>
    barRow(eventChip(nameOf(symbol)), [countText(count, trainingLog)], count / cases, () =>
      visit(searchPage(nameOf(symbol))),
    );
  const heads = columnHeads(isStart(box) ? "Events before the first stage" : "Its events", [trainingLog]);
  return contents.length > 0 && html("div.stage-events", {}, heads, growingList(contents, row, 8));
}

function timeLeft(box) {
  if (!logs.some((log) => figure(box, log, "leftMedian") >= 0)) return undefined;
  const row = (label, column) =>
    barRow(
      label,
      logs.map((log) => timeOf(box, log, column)),
    );
  return html(
    "div.time-left",
    {},
    columnHeads(isStart(box) ? "Time from first event to last" : "Time left, if a case goes on"),
    row("Usually", "leftMedian"),
    row("1 in 10 within", "leftLow"),
    row("9 in 10 within", "leftHigh"),
    logs.some((log) => log.open) && note("Cases that are still open are left out."),
  );
}

/** The model's side of a box: the state that it leads to, and why that is one of its own. */
function stateSection(box) {
  const { view, state } = box;
  const way = view.wayTo(box).map((step) => step.event);
  return html(
    "details",
    {},
    html("summary", {}, `In the model: state ${state}`),
    way.length > 0 && note("The busiest way here on the graph: ", eventChain(way)),
    whyApart(state),
  );
}

function whyApart(state) {
  if (groundStates.has(state))
    return note(
      "It is a ground state. It takes the cases whose past was too rare for a state of its own, and remembers only their last event.",
    );
  const { neighbour, witness, exact } = report.toldApart[state] ?? {};
  if (neighbour === undefined) return undefined;
  const id = views.process.boxes.states.indexOf(neighbour);
  const other =
    id < 0 ? `state ${neighbour}` : link(`state ${neighbour}`, () => visit(boxPage(views.process.box(id))));
  if (!witness) return note("No prefix tells it from ", other, ".");
  const [prefix, here, there] = witness;
  return [
    note(
      exact ? "The state most like it is " : "Of the states compared, the one most like it is ",
      other,
      ". They differ most in the model's chance of going on with ",
      eventChain(prefix),
    ),
    barRow("from here", [percent(here)], here),
    barRow(`from state ${neighbour}`, [percent(there)], there),
  ];
}
