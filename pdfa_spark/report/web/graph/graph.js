// What the graph shows: the steps of a view up to the slider, and whatever a panel points at.

const FEW_ADDED = 6; // steps. If a panel adds more, the slider is not to blame for a large drawing.
const LEAST_FITTING = 0.65; // of a drawing's width or height. If less fits, as on a phone, it is left to be panned.
const slider = byId("detail");

const shown = {
  view: views[report.opening],
  log: logs[0],
  measure: "traffic",
  spotlight: () => ({}), // see spotlight.js
  selected: undefined,
  calls: undefined, // if the calls of spans are shown in place of the graph: any `service` and `trace` to point at
  change: undefined, // of a timeline, whose series is drawn
};

/** Change some of what is shown. */
function show(change) {
  if (change.view && change.view !== shown.view) camera.isMoved = false;
  Object.assign(shown, change);
  if (!shown.log.isTimed) shown.measure = "traffic";
  drawTimeline();
  document.querySelector("main").classList.toggle("of-calls", Boolean(shown.calls));
  byId("calls").hidden = !shown.calls;
  if (shown.calls) drawCalls();
  else redraw(READABLE_SCALE, "spotlight" in change);
}

const drawnBoxes = () => [...canvas.querySelectorAll(".box")];
const elementOf = (box) => box && drawnBoxes().find((element) => element.box === box);

function redraw(leastScale, seeksFocus) {
  const { view, selected } = shown,
    lit = shown.spotlight(view);
  const { steps, added, isAlone } = stepsToDraw(view, lit),
    marks = marksOf(view, lit, selected);
  const anchors = camera.isMoved
    ? drawnBoxes().map((element) => ({ box: element.box, ...offCentre(element) }))
    : [];
  const hadFocus = document.activeElement?.box,
    moved = draw(steps, marks, isAlone);
  if (!isAlone && added <= FEW_ADDED && thinOut(view)) return redraw(leastScale, seeksFocus);
  showControls(steps, marks, isAlone);

  // A phone shows only a part of most drawings, and at first that is the start.
  const isOpeningOnPhone = current === 0 && matchMedia("(max-width: 720px)").matches;
  const focused = elementOf(selected) ?? (isOpeningOnPhone ? undefined : elementOf(lit.focus));
  if (moved && !keepInPlace(anchors)) fit(leastScale, focused ?? drawnBoxes()[0]);
  if (focused && seeksFocus) bringIntoView(focused);
  if (hadFocus) elementOf(hadFocus)?.focus({ preventScroll: true });
}

const thinnedViews = new Set();

/** When a view is first drawn, lower its slider until it can be read whole; says whether it did. */
function thinOut(view) {
  const fitting = fittingScale(placed) / READABLE_SCALE;
  if (fitting >= ENOUGH_FITTING || fitting < LEAST_FITTING || view.notch === 0 || view === views.stages) thinnedViews.add(view);
  if (thinnedViews.has(view)) return false;
  const wanted = view.notches[view.notch] * fitting ** 2;
  view.notch = Math.min(
    view.notch - 1,
    view.notches.findIndex((steps) => steps >= wanted),
  );
  placed = {};
  return true;
}

/**
 * Put the box that was nearest to the centre back where it was on the screen, or in the centre if it was off it.
 * Says whether it did. It does not if the camera is so far out that the drawing would be a speck.
 */
function keepInPlace(anchors) {
  anchors.sort((a, b) => Math.hypot(a.x, a.y) - Math.hypot(b.x, b.y));
  const anchor = anchors.find(({ box }) => elementOf(box));
  if (!anchor || camera.scale < ENOUGH_FITTING * Math.min(READABLE_SCALE, fittingScale(placed))) return false;
  place(elementOf(anchor.box), anchor.isInView ? anchor : { x: 0, y: 0 });
  return true;
}

slider.oninput = afterPause(() => {
  shown.view.notch = Number(slider.value);
  redraw(0, false);
});
addEventListener(
  "resize",
  () => (shown.calls ? drawCalls() : camera.isMoved || fit(READABLE_SCALE, elementOf(shown.selected) ?? drawnBoxes()[0])),
);
