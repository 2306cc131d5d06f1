// The commonest whole journeys, and how cases begin and end.

function journeysPage() {
  const view = views.journeys,
    start = view.box(START);
  const journeys = report.journeys.filter((id) => id >= 0).map((id) => view.step(id));
  const journeyRow = (step) => {
    const chain = eventChain(
      view.wayTo(step.source).map((each) => each.event),
      9,
    );
    return shareRow(
      chain,
      (log) => countOf(step, log),
      start,
      () => visit(stepPage(step)),
    );
  };
  const endings = busiestFirst(
    placesOf(views.events.steps.targets, NOWHERE).map((id) => views.events.step(id)),
  );
  const endingRow = (step) =>
    shareRow(
      boxChip(step.source),
      (log) => countOf(step, log),
      start,
      () => visit(stepPage(step)),
    );
  const share = sum(journeys, (step) => countOf(step, logs[0])) / logs[0].cases;
  const content = journeys.length
    ? [
        html("div.journeys", {}, columnHeads("The commonest journeys"), growingList(journeys, journeyRow, 6)),
        note(`These ${whole(journeys.length)} are ${percent(share)} of the cases of ${logs[0].name}.`),
      ]
    : note("No case is known to have ended within the few hundred events that the page follows.");
  return {
    tab: "Journeys",
    content: [content, endings.length > 0 && [columnHeads("Last event"), growingList(endings, endingRow, 5)]],
  };
}
