// What the graph shows: the steps of a view up to the slider, and whatever a panel points at.

const MOST_ADDED = 14; // a path that adds more steps to the drawing is drawn alone
const FEW_ADDED = 6;
// Of the width or height of a drawing. If less fits, as on a phone, or nearly all, it is left to be panned.
const LEAST_FITTING = 0.65,
  ENOUGH_FITTING = 0.9;
const slider = byId("detail");

// `spotlight` is a function from a view to what stands out in it: `marked` steps, each as `step` with an
// optional `tone` and `caption`, which are added to the drawing unless `isOptional`; `badges`; boxes that were `found`; the box to keep in `focus`; and whether
// to `dim` all else.
const shown = {
  view: views[report.opening],
  log: logs[0],
  measure: "traffic",
  spotlight: () => ({}),
  selected: undefined,
  change: undefined, // of a timeline, whose series is drawn
};

/** Change some of what is shown. */
function show(change) {
  if (change.view && change.view !== shown.view) camera.isMoved = false;
  Object.assign(shown, change);
  if (!shown.log.isTimed) shown.measure = "traffic";
  drawTimeline();
  redraw(READABLE_SCALE, "spotlight" in change);
}

const drawnBoxes = () => [...canvas.querySelectorAll(".box")];
const elementOf = (box) => drawnBoxes().find((element) => element.box === box);

function redraw(leastScale, seeksFocus) {
  const { view, selected } = shown;
  const { marked = [], found = [], badges = usualBadges(view), focus, dim = false } = shown.spotlight(view);
  const marks = {
    tones: new Map(),
    captions: new Map(),
    badges,
    selected: new Set([selected, ...found]),
    dim,
  };
  marks.near = new Set([focus, ...marks.selected, selected?.source, selected?.target]);
  for (const { step, tone, caption } of marked) {
    if (tone) marks.tones.set(step, strongest(tone, marks.tones.get(step)));
    if (caption) marks.captions.set(step, caption);
    if (tone && !(dim && tone === "path")) marks.near.add(step.target);
  }
  const main = view.mainSteps(),
    pointedAt = new Set(marked.filter((mark) => !mark.isOptional).map(({ step }) => step)),
    together = new Set([...main, ...pointedAt]);
  const isAlone = dim && together.size > main.length + (view.name === "journeys" ? 0 : MOST_ADDED);
  const steps = [...(isAlone ? pointedAt : together)];

  const anchors = camera.isMoved
    ? drawnBoxes().map((element) => ({ box: element.box, ...offCentre(element) }))
    : [];
  const hadFocus = document.activeElement?.box,
    moved = draw(steps, marks, isAlone);
  if (together.size <= main.length + FEW_ADDED && thinOut(view)) return redraw(leastScale, seeksFocus);
  showControls(steps, isAlone);
  const focused = elementOf(selected) ?? elementOf(focus);
  if (moved && !keepInPlace(anchors)) fit(leastScale, focused ?? drawnBoxes()[0]);
  if (focused && seeksFocus) bringIntoView(focused);
  if (hadFocus) elementOf(hadFocus)?.focus({ preventScroll: true });
}

const thinnedViews = new Set();

/** The first time that a view is drawn, lower its slider if it cannot be read whole; says whether it did. */
function thinOut(view) {
  if (thinnedViews.has(view)) return false;
  thinnedViews.add(view);
  const fitting = fittingScale(placed) / READABLE_SCALE;
  if (fitting >= ENOUGH_FITTING || fitting < LEAST_FITTING) return false;
  const wanted = view.notches[view.notch] * fitting ** 2;
  view.notch = Math.max(
    0,
    view.notches.findLastIndex((steps) => steps <= wanted),
  );
  placed = {};
  return true;
}

/** Put the box that was nearest to the centre back where it was on the screen; says whether there is one. */
function keepInPlace(anchors) {
  anchors.sort((a, b) => Math.hypot(a.x, a.y) - Math.hypot(b.x, b.y));
  const anchor = anchors.find(({ box }) => elementOf(box));
  if (anchor) place(elementOf(anchor.box), anchor);
  return Boolean(anchor);
}

/** Alarms that chance explains are not marked until the reader asks for one. */
const usualBadges = (view) => (isAbnormal ? badgesOf(causeRows, view) : new Map());

/** Marks for these boxes and steps, with as much of the way to each as joins it to the main steps. */
function joined(view, places) {
  const drawn = new Set([view.box(START), ...view.mainSteps().map((step) => step.target)]);
  return places.flatMap((place) => {
    const way = view.wayTo(place.source ?? place);
    const lastDrawn = way.findLastIndex((step) => drawn.has(step.target));
    const added = [...way.slice(lastDrawn + 1), ...(place.source ? [place] : [])];
    for (const step of added) drawn.add(step.target);
    return added.map((step) => ({ step }));
  });
}

slider.oninput = afterPause(() => {
  shown.view.notch = Number(slider.value);
  redraw(0, false);
});
addEventListener(
  "resize",
  () => camera.isMoved || fit(READABLE_SCALE, elementOf(shown.selected) ?? drawnBoxes()[0]),
);
