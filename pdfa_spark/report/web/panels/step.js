// One step: its own figures, and cases that take it. The last step of a journey stands for that journey.

function stepPage(step) {
  const { view, source, target } = step,
    isJourney = view.name === "journeys" && !target;
  const name = isJourney ? "A whole journey" : [boxChip(source), " → ", eventChip(step.event)];
  if (step.id === NOT_COUNTED) return { content: [title(name), uncountedNote(step)], ...selecting(step) };
  const way = view.wayTo(source),
    events = way.map((each) => each.event);
  const boxLink = (box) => link(boxChip(box), () => visit(boxPage(box)));
  const content = [
    title(name),
    isJourney ? html("p", {}, eventChain(events, 60)) : stepScope(step),
    figureTable(step),
    !isJourney &&
      !isStart(source) &&
      shareRow(["Of what follows ", boxChip(source)], (log) => countOf(step, log), source),
    exampleLinks(step),
    isJourney
      ? traceButtons(events)
      : html("p.options", {}, html("span.note", {}, "Go to"), boxLink(source), target && boxLink(target)),
  ];
  if (!isJourney) return { content, ...selecting(step) };
  return Promise.resolve(modelArcs()).then((arcs) => {
    const trace = { events, hasEnded: true };
    return { address: selecting(step).address, content, view: viewFor(arcs, trace), spotlight: traceSpotlight(arcs, trace) };
  });
}

/** Which occurrences of its pair of events a step counts. */
function stepScope({ view, source, event }) {
  if (view.name === "journeys" && !isStart(source)) return beginningNote(source);
  if (view.name === "stages") return note("From one stage to the next. Its wait is the time in the first.");
  if (view.name !== "process") return note("Wherever the one directly follows the other.");
  const [box] = isStart(source) ? [views.events.box(START)] : views.events.boxesOf(source.event);
  const everywhere = box && views.events.stepsFrom(box).find((step) => step.event === event);
  return note(
    "At this point of the process. ",
    everywhere && link("See this step everywhere.", () => visit(stepPage(everywhere))),
  );
}
