// Finding an event, a cause or a case.

const searchField = byId("search");

/** The items whose name holds the text, with an exact match first. */
function matching(items, nameOf, text) {
  const isExact = (item) => nameOf(item).toLowerCase() === text;
  const found = items.filter((item) => nameOf(item)?.toLowerCase().includes(text));
  return [...found.filter(isExact), ...found.filter((item) => !isExact(item))];
}

async function searchPage(query) {
  const text = query.toLowerCase();
  const allBoxes = Array.from(views.events.boxes.symbols, (_, id) => views.events.box(id));
  const boxes = matching(allBoxes, (box) => box.event, text);
  const foundCauses = matching(
    causes,
    ({ rows: [row] }) => (goesByRepair(row) ? row.repair : (subjectOf(row) ?? row.reason)),
    text,
  );
  const cases = matching(heldCases, (held) => held.case, text);
  const unknown = (newSteps.events ?? []).filter((step) => symbolOf(step.event) === UNKNOWN);
  const foundSteps = matching(unknown, (step) => step.event, text);

  const newEventRow = (step) =>
    barRow(
      [eventChip(step.event), " ", afterText(views.events.box(step.box).event ?? null)],
      [counted(step.count, "time")],
      undefined,
      exampleOpener(step),
    );
  const eventRow = (box) =>
    barRow(
      eventChip(box.event),
      logs.map((log) => countText(countOf(box, log), log)),
      undefined,
      () => visit(boxPage(box)),
    );
  const lists = (listedBoxes, listedCases) => [
    listedBoxes.length > 0 &&
      html(
        "div.found-events",
        {},
        columnHeads(`${counted(listedBoxes.length, "event")} found`),
        growingList(listedBoxes, eventRow),
      ),
    foundCauses.length > 0 && [heading("Causes of alarms"), growingList(foundCauses, causeCard, 3)],
    foundSteps.length > 0 &&
      html(
        "div.found-new",
        {},
        heading("New events that follow known ones"),
        growingList(foundSteps, newEventRow, 3),
      ),
    listedCases.length > 0 &&
      html(
        "div.found-cases",
        {},
        heading(`${counted(listedCases.length, "case")} found`),
        growingList(listedCases, caseRow, 5),
      ),
  ];
  const isExact = (name) => name?.toLowerCase() === text;
  // The one event or case that is meant opens at once, above what else was found.
  let page = {
    content: lists(boxes, cases),
    spotlight: boxesSpotlight(boxes.slice(0, NEIGHBOURS_DRAWN).map((box) => box.event)),
  };
  if (isExact(boxes[0]?.event) || (boxes.length === 1 && !isExact(cases[0]?.case))) {
    page.content = [boxPage(boxes[0]).content, lists(boxes.slice(1), cases)];
    page.spotlight = boxesSpotlight([boxes[0].event]);
  } else if (isExact(cases[0]?.case) && !foundCauses.some(({ rows }) => isExact(subjectOf(rows[0])))) {
    page = await casePage(cases[0]);
    page.content = [page.content, lists(boxes, cases.slice(1))];
  }
  if ([boxes, foundCauses, foundSteps, cases].every((found) => !found.length))
    page.content = [title("Nothing found"), note(whyNotFound(query))];
  return { ...page, query };
}

function whyNotFound(query) {
  if (symbols.has(query)) return "The model knows this event, but it is too rare for the page to count it.";
  if (!run)
    return "No event of the model has this in its name. The page has no cases, since no cases were judged.";
  const opening = "No event of the model, no blamed event and no case in this page has this in its name.";
  return flaggedCases.length < run.summary.anomalies
    ? `${opening} The page holds only the worst ${whole(run.flaggedLimit)} flagged cases, and some examples. The ${command} command lists them all.`
    : `${opening} The page holds every flagged case, so a case with this id was not flagged, or is not in the log.`;
}

searchField.placeholder = run ? "Find an event or a case" : "Find an event";
searchField.oninput = afterPause(() => {
  const query = searchField.value.trim(),
    isSearching = Boolean(trail[current].query);
  if (query) visit(searchPage(query), isSearching);
  else if (isSearching) byId("back").click();
});
