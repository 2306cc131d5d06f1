// Finding a case, an event or a cause. Only the exact id stands for a case, and it is answered first.

const searchField = byId("search");

/** The items whose name holds the query, in any letter case. Those that are most like it come first. */
function matching(items, nameOf, query) {
  const text = query.toLowerCase(),
    likeness = (item) => (nameOf(item) === query) + (nameOf(item).toLowerCase() === text);
  const found = items.filter((item) => nameOf(item)?.toLowerCase().includes(text));
  return found.sort((a, b) => likeness(b) - likeness(a));
}

async function searchPage(query) {
  const allBoxes = Array.from(views.events.boxes.symbols, (_, id) => views.events.box(id));
  const boxes = matching(allBoxes, (box) => box.event, query),
    cases = matching(knownCases, (row) => row.case, query);
  const others = [foundServices(query), foundCauses(query), foundNewSteps(query)];
  const isEvent = boxes[0]?.event === query || newEvents.some(({ event }) => event === query);
  const theCase = cases[0]?.case === query ? cases.shift() : undefined;
  const isMeant = boxes[0]?.event === query || (!theCase && (boxes.length === 1 || boxes[0]?.event.toLowerCase() === query.toLowerCase()));
  const theBox = isMeant ? boxes.shift() : undefined;

  let page = eventsPage(theBox, boxes);
  if (theCase && !theBox) page = await casePage(theCase);
  const isNothing = !theCase && !theBox && !boxes.length && !cases.length && !others.some(Boolean);
  const content = [
    isNothing && [title("Nothing found"), note(noEventText(query))],
    theCase
      ? theBox && html("div.the-case", {}, caseHead(theCase), link("Show this case", () => visit(casePage(theCase))))
      : run && !isEvent && html("p.no-case", {}, noCaseText(query)),
    page.content,
    foundEvents(boxes),
    others,
    cases.length > 0 &&
      html("div.found-cases", {}, heading(`${counted(cases.length, "other id")} like it`), growingList(cases, caseRow, 5)),
  ];
  return { ...page, content, query, address: ["search", query] };
}

/** Outline the event that is meant, or else those that were found, on a graph that has them. */
function eventsPage(theBox, boxes) {
  const events = (theBox ? [theBox] : boxes.slice(0, NEIGHBOURS_DRAWN)).map((box) => box.event);
  const isDrawable = (view) => events.every((event) => view.boxesOf(event).length);
  const view = [shown.view, views.events].find(isDrawable);
  return { content: theBox && boxPage(theBox).content, view, spotlight: boxesSpotlight(events) };
}

function foundEvents(boxes) {
  const counts = (box) => logs.map((log) => countText(countOf(box, log), log));
  const row = (box) => barRow(eventChip(box.event), counts(box), undefined, () => visit(boxPage(box)));
  const heads = columnHeads(`${counted(boxes.length, "event")} found`);
  return boxes.length > 0 && html("div.found-events", {}, heads, growingList(boxes, row));
}

function foundServices(query) {
  const found = matching(callMap?.services ?? [], (service) => service.name, query);
  const row = ({ name, requests }) => barRow(userText(name), [counted(requests, "request")], undefined, () => visit(servicePage(name)));
  return found.length > 0 && [heading("Services"), growingList(found, row, 3)];
}

/** By their words or their id. */
function foundCauses(query) {
  const listed = new Set(causes.map((cause) => cause.text));
  const texts = [...placesByCause.keys(), ...newEvents.map(({ event }) => NEW_EVENT + event)];
  const smaller = [...new Set(texts)].filter((text) => !listed.has(text)).map((text) => causeNamed(text));
  const found = matching([...causes, ...smaller], (cause) => (cause.id === query ? query : cause.text), query);
  return found.length > 0 && [heading("Causes"), growingList(found, causeCard, 3)];
}

function foundNewSteps(query) {
  const unknown = (newSteps.events ?? []).filter((step) => symbolOf(step.event) === UNKNOWN);
  const found = matching(unknown, (step) => step.event, query);
  const row = (step) =>
    barRow(
      [eventChip(step.event), " ", afterText(views.events.box(step.box).event ?? null)],
      [counted(step.count, "time")],
      undefined,
      exampleOpener(step),
    );
  return found.length > 0 && html("div.found-new", {}, heading("New events that follow known ones"), growingList(found, row, 3));
}

function noEventText(query) {
  if (symbols.has(query)) return "The model knows this event, but it is too rare for the page to count it.";
  return run
    ? "No event and no cause has this in its name."
    : "No event of the model has this in its name. This page knows no case ids. That of a scored or audited log does.";
}

function noCaseText(query) {
  const id = ["“", userText(query), "”"];
  if (run.statuses) return [`No case of ${runLog.name} has the id `, id, "."];
  const flagged = flaggedLimitNote() ? `The ${command} command lists them all.` : "If it is, it was not flagged in this run.";
  return [
    "The page cannot tell whether a case ",
    id,
    ` is in the log. Of a log with over ${whole(run.statusLimit)} cases it holds only ${whole(knownCases.length)} ids. ${flagged}`,
  ];
}

searchField.placeholder = run ? "Find a case, an event or a cause" : "Find an event";
searchField.oninput = afterPause(() => {
  // An id may begin or end with a space.
  const query = knownCases.some((row) => row.case === searchField.value) ? searchField.value : searchField.value.trim();
  const isSearching = Boolean(trail[current].query);
  if (query) visit(searchPage(query), isSearching);
  else if (isSearching) byId("back").click();
});
