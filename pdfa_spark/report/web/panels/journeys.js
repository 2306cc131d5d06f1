// The commonest whole journeys, and how cases begin and end.

function journeysPage() {
  const view = views.journeys,
    start = view.box(START);
  const journeys = report.journeys.filter((id) => id >= 0).map((id) => view.step(id));
  const stopped = (step, log) => countOf(step, log) + countOf(cutAt(step.source, "open"), log);
  const journeyRow = (step) => {
    const chain = eventChain(
      view.wayTo(step.source).map((each) => each.event),
      9,
    );
    return shareRow(
      chain,
      (log) => stopped(step, log),
      start,
      () => visit(stepPage(step)),
    );
  };
  const endings = placesOf(views.events.steps.targets, NOWHERE)
    .map((id) => views.events.step(id))
    .sort((a, b) => stopped(b, logs[0]) - stopped(a, logs[0]));
  const endingRow = (step) =>
    shareRow(
      boxChip(step.source),
      (log) => stopped(step, log),
      start,
      () => visit(stepPage(step)),
    );
  const share = sum(journeys, (step) => stopped(step, logs[0])) / logs[0].cases;
  const content = journeys.length
    ? [
        html("div.journeys", {}, columnHeads("The commonest journeys"), growingList(journeys, journeyRow, 6)),
        note(`These ${whole(journeys.length)} are ${percent(share)} of the cases of ${logs[0].name}.`),
      ]
    : note("No case is known to have ended within the few hundred events that the page follows.");
  return {
    tab: "Journeys",
    content: [
      content,
      endings.length > 0 && [columnHeads("Last event"), growingList(endings, endingRow, 5)],
      cutCases(logs[0], "They count here as far as the log shows them."),
    ],
  };
}
