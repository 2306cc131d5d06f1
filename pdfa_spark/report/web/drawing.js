// A scene as elements: boxes and labels in HTML, so that the browser wraps their text, and arrows in SVG.
//
// `marks` says what stands out: `tones` and `captions` by edge key, `badges` by state, the `selected` state,
// and whether to `dim` all else.

const LABEL_EVENTS = 3;
const TONES = ["alarm", "more", "less", "path"]; // where an arrow has several, the first wins

const toneOf = (edges, marks) => TONES.find((tone) => edges.some((edge) => marks.tones.get(edgeKey(edge)) === tone));

function stateElement(state, edges, marks, busiest) {
  const visits = states.visits[state], own = edges.filter((edge) => edge.target === state);
  const stops = edges.filter((edge) => edge.source === state && edge.target === NOWHERE);
  const kind = state === START ? "start" : stateEvent(state) === undefined ? "unnamed" : "named";
  const lit = toneOf(own, marks) ?? (edges.some((edge) => edge.source === state && toneOf([edge], marks)) && "path");
  const classes = [kind, states.kinds[state] === GROUND && "ground", lit, state === marks.selected && "selected"];
  const goesOn = visits > states.ends[state] && !edges.some((edge) => edge.source === state && edge.event !== null);
  const stopTag = (edge) => html(`span.stop.${toneOf([edge], marks) ?? "plain"}.${2 * edge.count > visits ? "usual" : "rare"}`, {},
    edge.event === null ? `end ${marks.captions.get(edgeKey(edge)) ?? percent(edge.count / (visits || 1))}` : edge.event);
  return html(
    ["button.state", ...classes.filter(Boolean)].join("."),
    {
      "data-state": state,
      style: `--traffic: ${Math.sqrt(Math.min(1, visits / busiest))}`,
      title: `${stateName(state)}\nstate ${state}, ${counted(visits, "visit")}`,
      onclick: () => showState(state),
    },
    html("span.name", {}, kind === "unnamed" ? `#${state}` : stateName(state)),
    html("span.count", {}, short(visits)),
    stops.map(stopTag),
    goesOn && 2 * states.ends[state] < visits && html("span.count.goes-on", {}, "…"),
    marks.badges.has(state) && html("span.badge", { title: "Anomalies that begin here" }, short(marks.badges.get(state))),
  );
}

function labelElement(arrow, marks) {
  const captioned = (edge) => marks.captions.has(edgeKey(edge));
  const plain = isPlain(arrow);
  if (plain && !arrow.edges.some(captioned)) return undefined;
  const marked = (edge) => marks.tones.has(edgeKey(edge));
  const edges = [...arrow.edges].sort((a, b) => marked(b) - marked(a) || b.count - a.count);
  const lines = edges.slice(0, LABEL_EVENTS).map((edge) => html("div", { title: edge.event },
    !plain && html("span.name", {}, edge.event), captioned(edge) && html("b", {}, marks.captions.get(edgeKey(edge)))));
  const rest = edges.length > LABEL_EVENTS && html("div.note", {}, `and ${edges.length - LABEL_EVENTS} more`);
  return { element: html(`div.arrow-label.${toneOf(edges, marks) ?? "plain"}`, {}, lines, rest) };
}

function arrowElement(arrow, { curve, tip }, marks, busiest) {
  if (!tip) return undefined;
  const tone = toneOf(arrow.edges, marks);
  const width = Math.max(tone ? 1.8 : 0, 0.8 + 5.2 * (arrow.count / busiest) ** 0.75);
  const [first, ...rest] = curve.map(({ x, y }) => `${x},${y}`);
  const base = curve.at(-1), along = Math.hypot(tip.x - base.x, tip.y - base.y) || 1, half = (2.6 + 0.6 * width) / along;
  const dx = (tip.y - base.y) * half, dy = (base.x - tip.x) * half;
  const title = arrow.edges.map((edge) => `${edge.event}: ${edge.count ? counted(edge.count, "time") : "not seen here"}`);
  return svg("g", { class: `arrow ${tone ?? "plain"} ${arrow.count ? "" : "unseen"}` },
    svg("title", {}, title.join("\n")),
    svg("path", { d: `M${first} C${rest.join(" ")}`, "stroke-width": width }),
    svg("polygon", { points: `${tip.x},${tip.y} ${base.x + dx},${base.y + dy} ${base.x - dx},${base.y - dy}` }));
}

let placed = {}; // the last layout, kept so that a change of marks alone moves nothing

/** Draw these edges; says how many states that took, and whether anything moved. */
function draw(edges, marks) {
  const scene = buildScene(edges, (edge) => marks.captions.has(edgeKey(edge)));
  const busiestState = Math.max(1e-9, ...scene.boxes.flatMap((box) => box.states.map((state) => states.visits[state])));
  const busiestEdge = Math.max(1e-9, ...scene.arrows.map((arrow) => arrow.count));
  for (const box of scene.boxes) {
    box.element = html("div.box", {}, box.states.map((state) => stateElement(state, edges, marks, busiestState)));
  }
  for (const arrow of scene.arrows) arrow.label = labelElement(arrow, marks);
  const parts = [...scene.boxes, ...scene.arrows.flatMap((arrow) => arrow.label ?? [])];
  put(canvas, parts.map((part) => part.element));
  canvas.classList.toggle("dimmed", marks.dim);
  for (const part of parts) Object.assign(part, { width: part.element.offsetWidth, height: part.element.offsetHeight });

  const shape = sceneAsDot(scene, "TB"), moved = shape !== placed.shape;
  if (moved) placed = { shape, ...bestLayout(scene, fittingScale) };
  const centre = ({ element, width, height }, { x, y }) =>
    Object.assign(element.style, { left: `${x - width / 2}px`, top: `${y - height / 2}px` });
  scene.boxes.forEach((box, at) => centre(box, placed.centres[at]));
  scene.arrows.forEach((arrow, at) => arrow.label && centre(arrow.label, placed.routes[at].label));
  const arrows = scene.arrows.map((arrow, at) => arrowElement(arrow, placed.routes[at], marks, busiestEdge));
  canvas.prepend(svg("svg", { width: placed.width, height: placed.height }, arrows));
  Object.assign(canvas.style, { width: `${placed.width}px`, height: `${placed.height}px` });
  return { stateCount: scene.stateCount, moved };
}
