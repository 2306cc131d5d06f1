// A result of `diff`: the steps whose chance or wait changed, and the beginnings that differ most.

const CHANGES_JOINED = 20; // so many are added to the graph, whatever the slider says
const WAITS_JOINED = 5;

const direction = ({ before, after }) => (after > before ? "more" : "less");
const shiftLabel = (change) => html(`b.${direction(change)}`, {}, shiftText(change.before, change.after));

/** The marks of the way to a changed step, and then its own. */
function changeMarks(view, arcs, change) {
  const hasEnded = change.event === null;
  const steps = pathOf(view, arcs, {
    events: hasEnded ? change.prefix : [...change.prefix, change.event],
    hasEnded,
  });
  const own = { step: steps.pop(), tone: direction(change), caption: shiftText(change.before, change.after) };
  return [...steps.map((step) => ({ step, tone: "path" })), own];
}

/** The spotlight on all changed steps. Each comes with as much of its way as joins it to the main steps. */
const changesSpotlight = (arcs, changes) => (view) => {
  if (!canDraw(view, arcs, {})) return {};
  const paths = changes.slice(0, CHANGES_JOINED).map((change) => changeMarks(view, arcs, change));
  const ways = paths.map((marks) => marks.slice(0, -1).map(({ step }) => step)),
    own = paths.map((marks) => marks.at(-1));
  // Where several changes fall on one step, the caption of the strongest comes last, and stays.
  return { marked: [...joinedWays(view, ways), ...own.reverse()], focus: own.at(-1).step.source };
};

const waitShift = ({ before, after }) => `${duration(before)} → ${duration(after)}`;

/** The spotlight on changed waits. They are those of a pair of events anywhere, so only one graph has them. */
const waitsSpotlight = (waits) => (view) => {
  if (view !== views.events) return {};
  const own = waits.map((wait) => ({ step: stepOfPair(wait), tone: "wait", caption: waitShift(wait) }));
  const ways = own.map(({ step }) => view.wayTo(step.source));
  return { marked: [...joinedWays(view, ways), ...own], focus: own[0].step.target };
};

/** A card that changes these fields of `shown`, and leaves the list where it is. */
function choiceCard(content, toShow) {
  const choose = ({ currentTarget }) => {
    for (const card of panel.querySelectorAll(".card"))
      card.classList.toggle("chosen", card.contains(currentTarget));
    show(toShow());
  };
  return html("div.card.change", {}, html("button", { onclick: choose }, html("span", {}, content)));
}

function waitCard(wait) {
  const content = [
    html("span.cause", {}, html("b.wait", {}, waitShift(wait)), ` ${wait.change}`),
    html("span.note", {}, pairText(wait)),
    html("span.note", {}, `The mean goes from ${wait.means.map(duration).join(" to ")}.`),
  ];
  return choiceCard(content, () => ({ view: views.events, spotlight: waitsSpotlight([wait]) }));
}

function changeCard(arcs, change) {
  const spotlight = (view) => {
    if (!canDraw(view, arcs, {})) return {};
    const marked = changeMarks(view, arcs, change).slice(-STEPS_DRAWN);
    return { marked, dim: true, focus: marked.at(-1).step.source };
  };
  const where = change.prefix.length
    ? ["at the point reached by ", eventChain(change.prefix, 30)]
    : "at the start";
  const content = [
    html("span.cause", {}, shiftLabel(change), " ", eventChip(change.event)),
    html("span.note", {}, where),
    countsNote(change),
  ];
  return choiceCard(content, () => ({ view: viewFor(arcs, {}), spotlight }));
}

const countsNote = ({ counts, totals }) =>
  counts &&
  html(
    "span.note",
    {},
    `${whole(counts[0])} of ${whole(totals[0])}, then ${whole(counts[1])} of ${whole(totals[1])}`,
  );

/** The lists of a diff, of which some may be absent. Those of tested steps stop at `limit` rows. */
function changeLists(arcs, diff, limit = diff.limit) {
  const section = (name, items, rowOf, first) =>
    items?.length > 0 && [
      heading(`${name} (${items.length === limit ? "the first " : ""}${whole(items.length)})`),
      growingList(items, rowOf, first),
    ];
  const pairRow = (pair) =>
    barRow([eventChip(pair.event), " ", afterText(pair.previous)], [shiftLabel(pair)]);
  const nameRow = (event) => barRow(eventChip(event), []);
  const prefixRow = (found) =>
    barRow(eventChain(found.prefix, 30), [shiftLabel(found)], undefined, () =>
      visit(tracePage(found.prefix)),
    );
  return [
    section("Steps whose chance changed", diff.changes, (change) => changeCard(arcs, change), CHANGES_JOINED),
    diff.changes?.length > CHANGES_JOINED &&
      note(`The graph marks the first ${CHANGES_JOINED}. Pick any other to see it.`),
    section("Steps whose usual wait changed", diff.changed_waits, waitCard, WAITS_JOINED),
    section("Events that are new", diff.new_events, nameRow, 5),
    section("Events that are gone", diff.vanished_events, nameRow, 5),
    section("Pairs of events whose chance changed", diff.changed_pairs, pairRow, 5),
    section(
      "Events whose share of all steps changed",
      diff.changed_events,
      (each) => barRow(eventChip(each.event), [shiftLabel(each)]),
      5,
    ),
    diff.changed &&
      section("The models' chance of beginning with", diff.prefixes?.slice(0, 10), prefixRow, 3),
  ];
}

async function diffPage() {
  const diff = report.diff,
    arcs = diff.changes.length ? await modelArcs() : undefined;
  const content = [
    title(diff.changed ? "The process has changed" : "No change beyond sampling noise"),
    note("The graph is that of the first model. Figures go from the first to the second."),
    changeLists(arcs, diff),
  ];
  return { tab: "Changes", content, ...changesView(arcs, diff) };
}

/** Changed chances are found at points of the process, and are drawn there. Without any, changed waits are. */
function changesView(arcs, { changes, changed_waits: waits }) {
  if (changes.length)
    return { view: arcs ? views.process : views.events, spotlight: changesSpotlight(arcs, changes) };
  return waits?.length ? { view: views.events, spotlight: waitsSpotlight(waits.slice(0, WAITS_JOINED)) } : {};
}
