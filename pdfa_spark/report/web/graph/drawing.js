// A scene as elements: boxes and labels in HTML, so that the browser wraps their text, and arrows in SVG.
//
// `marks` says what stands out: `tones` and `captions` by step, `notes` and `badges` by box, the `selected` boxes and steps,
// the boxes `near` to what is pointed at, and whether to `dim` all else. `shown` says which figures are drawn.

const TONES = ["alarm", "more", "less", "wait", "repair", "path"]; // of several, the first wins
const NOTABLE_WAIT = 0.15; // of the longest total. A box with more is never folded away.

const NOTABLE_CUT = 0.1; // of a box's count. If so many cases are open there or first seen there, it says so.

const strongest = (...tones) => TONES.find((tone) => tones.includes(tone));

/** What gives a box its tint and an arrow its width. */
const weightOf = (place) =>
  shown.measure === "waits" ? figure(place, shown.log, "waitTotal") || 0 : countOf(place, shown.log);

/** The usual wait before a box or on a step, if the graph shows waits and there is one. */
function usualWait(place) {
  const hasOne = !Number.isNaN(figure(place, shown.log, "waitMedian"));
  return shown.measure === "waits" && hasOne && timeOf(place, shown.log, "waitMedian");
}

/** The end of cases, or an event that repeats, as a tag in its box. */
function tagElement(step, sign, marks) {
  const share = countOf(step, shown.log) / countOf(step.source, shown.log);
  const caption = marks.captions.get(step),
    text = caption ?? (shown.measure === "waits" ? usualWait(step) : share > 0 && percent(share));
  const classes = [
    "span.tag",
    marks.tones.get(step) ?? "plain",
    step.target ? "loop" : share > 0.5 && "final",
  ];
  const words = separated([sign, text].filter(Boolean), caption && !step.target ? ": " : " ");
  return Object.assign(html(classes.filter(Boolean).join("."), {}, words), { step });
}

function cutTag(box, kind) {
  const count = countOf(cutAt(box, kind), shown.log);
  const isNotable = count > 0 && count >= NOTABLE_CUT * countOf(box, shown.log);
  return isNotable && shown.measure === "traffic" && html(`span.tag.plain.${kind}`, {}, `${shown.log.mark}${short(count)} ${kind}`);
}

/** How many events a case has in a stage, on average. The page knows that only of the training log. */
function stageSize(box) {
  const events = sum(contentsOf(box), (row) => row.count) / countOf(box, trainingLog);
  const isKnown = !isStart(box) && (isOneLog || shown.log === trainingLog);
  return isKnown && html("span.stage-size", {}, `${rough(events)} event${rough(events) === "1" ? "" : "s"}`);
}

/** From the keyboard, the focus follows to the box's panel. Escape brings it back. */
async function openBox(box, click) {
  await visit(boxPage(box));
  if (click.detail === 0) panel.focus({ preventScroll: true });
}

function boxElement({ box, entries, exits, loop, stop }, marks, heaviest) {
  const count = countOf(box, shown.log),
    onward = [...exits, loop, stop].filter(Boolean);
  const cut = [cutAt(box, "open"), ...(isStart(box) ? [cutAt(box, "earlier")] : [])];
  const toneOf = (steps) => strongest(...steps.map((step) => marks.tones.get(step)));
  const classes = [
    "button.box",
    isStart(box) && "start",
    box.id === NOT_COUNTED && "unseen",
    toneOf(entries) ?? (marks.dim && toneOf(onward) && "path"),
    marks.selected.has(box) && "selected",
  ];
  const isMostlyFirst = box.view.wayTo(box).length === 1; // then only its few other occurrences have a wait
  const times = box.id !== NOT_COUNTED && `${shown.log.mark || "×"}${short(count)}`;
  const text = shown.measure === "waits" ? !isMostlyFirst && usualWait(box) : times;
  const element = html(
    classes.filter(Boolean).join("."),
    {
      style: `--weight: ${Math.sqrt(weightOf(box) / heaviest)}`,
      title: box.event,
      onclick: (click) => openBox(box, click),
    },
    userText(isStart(box) ? "Start" : breakable(shortName(box.event)), "bdi.name"),
    box.view === views.stages && stageSize(box),
    cutTag(box, "earlier"),
    cutTag(box, "open"),
    loop && tagElement(loop, "↻", marks),
    stop && tagElement(stop, "end", marks),
    marks.notes.has(box) && html(`span.tag.${marks.notes.get(box).tone}`, {}, marks.notes.get(box).caption),
    marks.badges.has(box) && html("span.badge", {}, short(marks.badges.get(box))),
    text && html("span.count", {}, text),
    2 * sum([...onward, ...cut], (each) => countOf(each, shown.log)) < count && html("span.goes-on", {}, "…"),
  );
  return Object.assign(element, { box });
}

const unfolded = new Set(); // boxes

function foldElement(nodes) {
  function unfold() {
    for (const { box } of nodes) unfolded.add(box);
    camera.isMoved = true;
    show({});
  }
  return html("button.fold", { onclick: unfold }, `${counted(nodes.length, "more event")} …`);
}

/** An arrow shows its wait only if others enter its box too. Otherwise the box says it. */
function labelOf(step, marks, nodes) {
  const text = marks.captions.get(step) ?? (nodes.get(step.target).entries.length > 1 && usualWait(step));
  const selector = `div.arrow-label.${marks.tones.get(step) ?? "plain"}`;
  if (!text) return undefined;
  return { element: Object.assign(html(selector, { onclick: () => visit(stepPage(step)) }, text), { step }) };
}

/** The line and the head of an arrow along a route of the layout. */
function arrowShape({ curve, tip }, width) {
  const [first, ...rest] = curve.map(({ x, y }) => `${x},${y}`),
    line = `M${first} C${rest.join(" ")}`;
  const base = curve.at(-1),
    half = (2.6 + 0.6 * width) / (Math.hypot(tip.x - base.x, tip.y - base.y) || 1);
  const dx = (tip.y - base.y) * half,
    dy = (base.x - tip.x) * half;
  return [
    svg("path", { class: "grip", d: line }),
    svg("path", { class: "line", d: line, "stroke-width": width }),
    svg("polygon", { points: `${tip.x},${tip.y} ${base.x + dx},${base.y + dy} ${base.x - dx},${base.y - dy}` }),
  ];
}

function arrowElement({ step }, route, marks, heaviest) {
  if (!route.tip) return undefined;
  const tone = marks.tones.get(step),
    count = countOf(step, shown.log);
  const width = Math.max(tone ? 2 : 0, 0.8 + 5.2 * (weightOf(step) / heaviest) ** 0.75);
  const classes = ["arrow", tone ?? "plain", !count && "unseen", marks.selected.has(step) && "selected"];
  return svg(
    "g",
    { class: classes.filter(Boolean).join(" "), onclick: () => visit(stepPage(step)) },
    svg(
      "title",
      {},
      `${step.source.event ?? "Start"} → ${step.event}${count ? `: ${counted(count, "time")}` : ""}`,
    ),
    arrowShape(route, width),
  );
}

let placed = {}; // the last layout, kept so that a change of colours alone moves nothing
let drawnSteps = [];

/** Draw these steps; says whether anything moved. */
function draw(steps, marks, isOnePath) {
  drawnSteps = steps;
  // A stack would suggest that a step which few take is the usual one.
  const isMinor = (step) =>
    3 * trafficOf(step) < Math.max(trafficOf(step.source), trafficOf(step.target));
  const scene = buildScene(steps, (step) => marks.captions.has(step) || (!isOnePath && isMinor(step)));
  const heaviest = (places) => Math.max(1e-9, ...places.map(weightOf));
  const heaviestBox = heaviest([...scene.nodes.keys()]),
    heaviestStep = heaviest(steps);
  const standsOut = (box) =>
    unfolded.has(box) ||
    marks.badges.has(box) ||
    marks.near.has(box) ||
    (shown.measure === "waits" && weightOf(box) > NOTABLE_WAIT * heaviestBox);
  const rowElement = (row) => (row.folded ? foldElement(row.folded) : boxElement(row, marks, heaviestBox));
  for (const stack of scene.stacks)
    stack.element = html("div.stack", {}, rowsOfStack(scene, stack, standsOut).map(rowElement));
  for (const arrow of scene.arrows)
    Object.assign(arrow, {
      count: trafficOf(arrow.step),
      label: labelOf(arrow.step, marks, scene.nodes),
    });
  const parts = [...scene.stacks, ...scene.arrows.flatMap((arrow) => arrow.label ?? [])];
  put(
    canvas,
    parts.map((part) => part.element),
  ).className = `${shown.measure} ${marks.dim ? "dimmed" : ""}`;

  const measured = (nameWidth, isOnItsSide) => {
    canvas.style.setProperty("--name-width", `${nameWidth}px`);
    for (const part of parts)
      Object.assign(part, { width: part.element.offsetWidth, height: part.element.offsetHeight });
    for (const stack of scene.stacks)
      stack.rowHeights = [...stack.element.children].map((row) => row.offsetHeight);
    return sceneAsDot(scene, isOnItsSide);
  };
  const dot = measured(NAME_WIDTHS.usual),
    moved = dot !== placed.dot;
  if (moved) placed = { dot, ...bestLayout(measured, scene.arrows.length) };
  measured(placed.nameWidth);

  const centre = ({ element, width, height }, { x, y }) =>
    Object.assign(element.style, { left: `${x - width / 2}px`, top: `${y - height / 2}px` });
  scene.stacks.forEach((stack, at) => centre(stack, placed.centres[at]));
  scene.arrows.forEach((arrow, at) => arrow.label && centre(arrow.label, placed.routes[at].label));
  const arrows = scene.arrows.map((arrow, at) => arrowElement(arrow, placed.routes[at], marks, heaviestStep));
  canvas.prepend(svg("svg", { width: placed.width, height: placed.height }, arrows));
  Object.assign(canvas.style, { width: `${placed.width}px`, height: `${placed.height}px` });
  viewport.style.setProperty("--width", placed.width);
  viewport.style.setProperty("--height", placed.height);
  return moved;
}
