// What the graph shows: the ranked edges up to the slider, and whatever a panel asks to point at.

const MAX_EXTRA_EDGES = 80;
const slider = byId("detail");

// `edges` to add, each with an optional `tone` and `caption`; `badges`; the `selected` state; `dim`.
let spotlight = {};

function pointAt(wanted) {
  spotlight = wanted;
  redraw(READABLE_SCALE);
}

function redraw(leastScale) {
  const ranked = report.ranked.slice(0, report.cuts[slider.value]).map(edgeAt);
  const shown = new Map(ranked.map((edge) => [edgeKey(edge), edge]));
  const { edges = [], badges = new Map(), selected, dim = false } = spotlight;
  const marks = { tones: new Map(), captions: new Map(), badges, selected, dim };
  let cut = false;
  for (const edge of edges) {
    const key = edgeKey(edge),
      stands = edge.tone && edge.tone !== "path";
    if (shown.has(key) || stands || shown.size < ranked.length + MAX_EXTRA_EDGES) shown.set(key, edge);
    else cut = true;
    if (stands || (edge.tone && !marks.tones.has(key))) marks.tones.set(key, edge.tone);
    if (edge.caption) marks.captions.set(key, edge.caption);
  }
  const all = [...shown.values()],
    { stateCount, moved } = draw(all, marks);

  put(byId("legend"), legend());
  const focus = canvas.querySelector(`[data-state="${spotlight.focus ?? selected ?? START}"]`);
  if (moved || (focus && !inView(focus))) fit(leastScale, focus);
  const share = all.reduce((sum, edge) => sum + edge.count, 0) / report.traffic;
  put(
    byId("shown"),
    `Showing ${counted(stateCount, "state")}, ${percent(share)} of all steps`,
    cut && "; the path is drawn in part",
  );
}

/** Only the signs that are on the screen are explained. */
function legend() {
  const signs = [
    [
      ".state.named",
      "named",
      `state: the event that leads to it, how often${report.nominal ? ` in ${whole(report.nominal)} traces` : ""}`,
    ],
    [".state.unnamed", "unnamed", "entered on several events"],
    [".state.ground", "ground", "only the last event is known"],
    [".arrow", "traffic", "wider is busier"],
    [".loop", "again", "stays"],
    [".goes-on", "dots", "most of what follows is hidden"],
    [".badge", "alarm", "anomalies"],
    [".arrow.more, .tag.more", "more", "more likely"],
    [".arrow.less, .tag.less", "less", "less likely"],
  ];
  return signs.map(
    ([selector, sign, text]) =>
      canvas.querySelector(selector) && html("span", {}, html(`i.sign.${sign}`), text),
  );
}

/** These edges, after as much of the way to each as it takes to join them to the drawing. */
function joined(edges) {
  const drawn = new Set([
    START,
    ...report.ranked.slice(0, report.cuts[slider.value]).map((at) => flow.targets[at]),
  ]);
  return edges.flatMap((edge) => {
    const way = drawn.has(edge.source) ? [] : wayTo(edge.source);
    const added = [
      ...way.slice(
        Math.max(
          0,
          way.findLastIndex(({ source }) => drawn.has(source)),
        ),
      ),
      edge,
    ];
    for (const { target } of added) drawn.add(target);
    return added;
  });
}

/** Run `action` once the user has paused: a layout holds up the page. */
function afterPause(action, milliseconds = 150) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

slider.max = report.cuts.length - 1;
slider.value = report.mainCut;
slider.disabled = report.cuts.length === 1;
slider.oninput = afterPause(() => redraw(0));
addEventListener("resize", () => fit(READABLE_SCALE, canvas.querySelector(".start")));
