// A result of `diff`: the steps whose chance or wait changed, and the beginnings that differ most.

const CHANGES_JOINED = 20; // so many are added to the graph, whatever the slider says
const WAITS_JOINED = 5;

const direction = ({ before, after }) => (after > before ? "more" : "less");

/** Two figures, before and after, or with the `sides` of a contrast each with its group's name, on two lines of the graph. */
const sidesText = ([before, after], sides) =>
  sides ? `${before} in ${sides[0]},\n${after} in ${sides[1]}` : `${before} → ${after}`;
const shiftText = ({ before, after, sides }) => sidesText(toldApart(before, after), sides);
const waitShift = ({ before, after, sides }) => sidesText([before, after].map(duration), sides);
const shiftLabel = (change) => html(`b.${direction(change)}`, {}, userText(shiftText(change)));

/** The marks of the way to a changed step, and then its own. */
function changeMarks(view, arcs, change) {
  const hasEnded = change.event === null;
  const steps = pathOf(view, arcs, {
    events: hasEnded ? change.prefix : [...change.prefix, change.event],
    hasEnded,
  });
  const own = { step: steps.pop(), tone: direction(change), caption: shiftText(change) };
  return [...steps.map((step) => ({ step, tone: "path" })), own];
}

/** The spotlight on these marks. The first are added to the graph, with as much of their ways as it lacks. */
function marksSpotlight(view, marks) {
  const added = marks.slice(0, CHANGES_JOINED).map(({ step }) => step);
  const own = marks.map((mark) => ({ ...mark, isOptional: true }));
  return { marked: [...joined(view, added), ...own], focus: added[0]?.source };
}

/** The spotlight on the steps that differ between two models. Each has its own share of its box in the two logs. */
function arrowsSpotlight(view) {
  const marks = report.diff.arrows[view.name].map((id) => {
    const step = view.step(id);
    const [before, after] = [trainingLog, secondLog].map((log) => countOf(step, log) / countOf(step.source, log));
    return { step, tone: direction({ before, after }), caption: shiftText({ before, after }) };
  });
  return marksSpotlight(view, marks);
}

/**
 * The spotlight on a finding of `changes`, whose sides the page has not counted. The shares of a pair of events are
 * those of its arrow. Those of a point of the process are not those of any one box, so its arrows get no figures.
 */
const findingSpotlight = (arcs, found) => (view) => {
  const ofPair = (pair) => ({ step: stepOfPair(pair), tone: direction(pair), caption: shiftText(pair) });
  if (view === views.events) return marksSpotlight(view, found.changed_pairs.map(ofPair));
  if (view !== views.process || !arcs) return {};
  const ofPoint = (change) => {
    const { source } = changeMarks(view, arcs, change).at(-1).step;
    const boxes = placesOf(view.boxes.states, source.state).map((id) => view.box(id));
    const steps = boxes.flatMap((box) => view.stepsFrom(box)).filter((step) => step.event === change.event);
    return steps.map((step) => ({ step, tone: direction(change) }));
  };
  return marksSpotlight(view, found.changes.flatMap(ofPoint));
};

/** The spotlight on changed waits. They are those of a pair of events anywhere, so only one graph has them. */
const waitsSpotlight = (waits) => (view) => {
  if (view !== views.events) return {};
  const own = waits.map((wait) => ({ step: stepOfPair(wait), tone: "wait", caption: waitShift(wait) }));
  return { ...marksSpotlight(view, own), focus: own[0].step.target };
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
    html("span.note", {}, "The mean: ", userText(sidesText(wait.means.map(duration), wait.sides))),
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
    ? ["after paths such as ", eventChain(change.prefix, 30)]
    : "at the start";
  const content = [
    html("span.cause", {}, shiftLabel(change), " ", eventChip(change.event)),
    html("span.note", {}, where),
    countsNote(change),
  ];
  return choiceCard(content, () => ({ view: viewFor(arcs, {}), spotlight }));
}

function countsNote({ counts, totals, sides }) {
  const texts = counts?.map((count, at) => `${whole(count)} of ${counted(totals[at], "time")}`);
  return texts && html("span.note", {}, userText(sidesText(texts, sides)));
}

/** The lists of a diff, of which some may be absent. Those of tested steps stop at `limit` rows. */
function changeLists(arcs, diff, limit = diff.limit) {
  const changed = diff.against === undefined ? "changed" : "differs";
  const section = (name, items, rowOf, first, about) =>
    items?.length > 0 && [
      heading(`${name} (${items.length === limit ? "the first " : ""}${whole(items.length)})`),
      about && note(about),
      growingList(items, rowOf, first),
    ];
  // With the names of groups, the figures need a line of their own.
  const shiftRow = (label, change) =>
    change.sides ? barRow([label, html("span.below", {}, shiftLabel(change))], []) : barRow(label, [shiftLabel(change)]);
  const pairRow = (pair) => shiftRow([eventChip(pair.event), " ", afterText(pair.previous)], pair);
  const withCases = (events, log) =>
    events
      ?.map((event) => ({ event, log, cases: sum(views.events.boxesOf(event), (box) => figure(box, log, "cases") || 0) }))
      .sort((a, b) => b.cases - a.cases);
  const nameRow = ({ event, log, cases }) =>
    barRow(eventChip(event), cases ? [log.mark + counted(cases, "case")] : [], undefined, () => visit(searchPage(event)));
  const prefixRow = (found) =>
    barRow(eventChain(found.prefix, 30), [shiftLabel(found)], undefined, () =>
      visit(tracePage(found.prefix)),
    );
  return [
    section("Events that are new", withCases(diff.new_events, secondLog), nameRow, 5),
    section("Events that are gone", withCases(diff.vanished_events, trainingLog), nameRow, 5),
    section(
      `Steps whose chance ${changed}`,
      diff.changes,
      (change) => changeCard(arcs, change),
      CHANGES_JOINED,
      "Each counts all the paths that have the same future as the one it names. Pick one to see that path.",
    ),
    section(`Steps whose usual wait ${changed}`, diff.changed_waits, waitCard, WAITS_JOINED),
    section(`Pairs of events whose chance ${changed}`, diff.changed_pairs, pairRow, 5),
    section(
      `Events whose share of all steps ${changed}`,
      diff.changed_events,
      (each) => shiftRow(eventChip(each.event), each),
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
    note(
      `Figures go from the first model to the second, at a false-alarm rate of ${rough(diff.rate)}. `,
      "The graph has the steps of both logs. A marked arrow has its own share of its box.",
    ),
    changeLists(arcs, diff),
  ];
  const view = [views.stages, views.process, views.events]
    .filter((each) => each && (each !== views.stages || report.opening === "stages"))
    .find((each) => diff.arrows[each.name].length);
  return { tab: "Changes", content, ...(view ? { view, spotlight: arrowsSpotlight } : waitsView(diff)) };
}

const waitsView = ({ changed_waits: waits }) =>
  waits?.length ? { view: views.events, spotlight: waitsSpotlight(waits.slice(0, WAITS_JOINED)) } : {};

const surestShare = (found) => found.changes[0] ?? found.changed_pairs[0] ?? found.changed_events[0];

/** Whether the surest difference of a finding is a wait, as in `surest_difference` of cli/differences.py. */
const isWaitSurest = (found) => found.changed_waits?.[0]?.p_value < (surestShare(found)?.p_value ?? Infinity);

/** A finding opens on its waits if one is surest, or else on its changed pairs, or on its points of the process. */
function changesView(arcs, found) {
  const view = found.changed_pairs.length ? views.events : found.changes.length && arcs && views.process;
  return view && !isWaitSurest(found) ? { view, spotlight: findingSpotlight(arcs, found) } : waitsView(found);
}
