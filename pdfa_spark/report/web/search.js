// Finding an event, whether or not the slider shows it.

const SEARCH_DRAWN = 6,
  SEARCH_LISTED = 40;

function search() {
  const text = byId("search").value.trim().toLowerCase();
  if (!text) return showOpening();
  const names = report.events.filter((name) => name.toLowerCase().includes(text));
  const exact = names.filter((name) => name.toLowerCase() === text);
  // Among numbered pages, "12" means page 12 and not also the hundreds whose numbers hold it.
  const wanted = new Set((exact.length && names.length > SEARCH_DRAWN ? exact : names).map(symbolOf));
  const edges = busiestEdges((at) => wanted.has(flow.symbols[at]), SEARCH_LISTED);
  const row = (edge) =>
    barRow([eventChip(edge.event), placeText(edge.source)], whole(edge.count), edge.count / edges[0].count, {
      onclick: () => showState(edge.target),
    });
  showPanel(
    undefined,
    heading(wanted.size ? `${counted(wanted.size, "event")} found` : "No event has this in its name"),
    edges.length > 0 && [note("Where it happens most often:"), edges.map(row)],
  );

  const onScreen = new Set(
    report.ranked.slice(0, report.cuts[slider.value]).map((at) => edgeKey(edgeAt(at))),
  );
  const found = edges.filter((edge, rank) => rank < SEARCH_DRAWN || onScreen.has(edgeKey(edge)));
  pointAt({
    edges: joined(found.map((edge) => ({ ...edge, tone: "path" }))),
    dim: found.length > 0,
    focus: found[0]?.target,
  });
}

byId("search").oninput = afterPause(search);
