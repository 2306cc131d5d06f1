// A result of `diff`: the steps whose chance or wait changed, and the beginnings that differ most.

const CHANGES_JOINED = 20; // so many are added to the graph, whatever the slider says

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

function changeCard(arcs, change) {
  const spotlight = (view) => {
    if (!canDraw(view, arcs, {})) return {};
    const marked = changeMarks(view, arcs, change).slice(-STEPS_DRAWN);
    return { marked, dim: true, focus: marked.at(-1).step.source };
  };
  const choose = ({ currentTarget }) => {
    for (const card of panel.querySelectorAll(".card"))
      card.classList.toggle("chosen", card.contains(currentTarget));
    show({ view: viewFor(arcs, {}), spotlight });
  };
  const where = change.prefix.length
    ? ["at the point reached by ", eventChain(change.prefix, 30)]
    : "at the start";
  const content = [
    html("span.cause", {}, shiftLabel(change), " ", eventChip(change.event)),
    html("span.note", {}, where),
    countsNote(change),
  ];
  return html("div.card.change", {}, html("button", { onclick: choose }, html("span", {}, content)));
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
  const waitRow = ({ change, previous, event, before, after }) =>
    barRow(
      [eventChip(event), " ", afterText(previous)],
      [[html("b", {}, change), ` ${duration(before)} → ${duration(after)}`]],
    );
  const nameRow = (event) => barRow(eventChip(event), []);
  const prefixRow = (found) =>
    barRow(eventChain(found.prefix, 30), [shiftLabel(found)], undefined, () =>
      visit(tracePage(found.prefix)),
    );
  return [
    section("Steps whose chance changed", diff.changes, (change) => changeCard(arcs, change), CHANGES_JOINED),
    diff.changes?.length > CHANGES_JOINED &&
      note(`The graph marks the first ${CHANGES_JOINED}. Pick any other to see it.`),
    section("Steps whose usual wait changed", diff.changed_waits, waitRow, 8),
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
  return { tab: "Changes", content, ...changesView(arcs, diff.changes) };
}

/** Changes are found at points of the process, so that is where they are drawn. */
const changesView = (arcs, changes) =>
  changes.length
    ? { view: arcs ? views.process : views.events, spotlight: changesSpotlight(arcs, changes) }
    : {};
