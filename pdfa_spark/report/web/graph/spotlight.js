// What a panel points at. A spotlight is a function from a view to any of these:
//
// - `marked`: steps, each as `step` with any `tone` and `caption`. They are added unless `isOptional`.
// - `badges`: a number of flagged cases for some boxes.
// - `notes`: a `tone` and a `caption` for some boxes.
// - `found`: boxes to outline.
// - `focus`: the box to keep in view.
// - `dim`: whether to fade all else.

const MOST_ADDED = 14; // a path that adds more steps to the drawing is drawn alone

/** The main steps and the marked ones; how many were `added`; and whether the marked ones are drawn alone. */
function stepsToDraw(view, { marked = [], dim = false }) {
  const main = view.mainSteps(),
    pointedAt = marked.filter((mark) => !mark.isOptional).map(({ step }) => step);
  const added = new Set([...main, ...pointedAt]).size - main.length;
  const isAlone = dim && added > (view.name === "journeys" ? 0 : MOST_ADDED);
  return { steps: [...new Set([...(isAlone ? [] : main), ...pointedAt])], added, isAlone };
}

/** The marks as drawing.js takes them. */
function marksOf(
  view,
  { marked = [], found = [], notes = new Map(), badges = usualBadges(view), focus, dim = false },
  selected,
) {
  const tones = new Map(),
    captions = new Map();
  const near = new Set([focus, ...found, ...notes.keys(), selected, selected?.source, selected?.target]);
  for (const { step, tone, caption } of marked) {
    if (tone) tones.set(step, strongest(tone, tones.get(step)));
    if (caption) captions.set(step, caption);
    if (tone && tone !== "path") near.add(step.target);
  }
  return { tones, captions, notes, badges, near, selected: new Set([selected, ...found]), dim };
}

/** Alarms that chance explains are not marked until the reader asks for one. */
const blamedRows = isAbnormal ? placeRows.filter((row) => isToBlame(row.cause)) : [];
const usualBadges = (view) => badgesOf(blamedRows, view);

/** Marks for as much of each of these ways from the start as joins its end to the main steps. */
function joinedWays(view, ways) {
  const drawn = new Set(view.mainSteps().map((step) => step.target));
  return ways.flatMap((way) => {
    const added = way.slice(way.findLastIndex((step) => drawn.has(step.target)) + 1);
    for (const step of added) drawn.add(step.target);
    return added.map((step) => ({ step }));
  });
}

/** The busiest way to a box. Where the page counts none, a step that is not counted stands for it. */
function drawnWayTo(box) {
  const { view } = box,
    way = view.wayTo(box);
  return way.length || isStart(box) ? way : [view.stepBetween(view.box(START), box)];
}

/** Marks that add these boxes and steps to the drawing. */
function joined(view, places) {
  const ways = places.map((place) => drawnWayTo(place.source ?? place));
  return [...joinedWays(view, ways), ...places.filter((place) => place.source).map((step) => ({ step }))];
}
