// A scene as elements: boxes and labels in HTML, so that the browser wraps their text, and arrows in SVG.
//
// `marks` says what stands out: `tones` and `captions` by edge key, `badges` by state, the `selected` state,
// and whether to `dim` all else.

const LABEL_EVENTS = 3;
const TONES = ["alarm", "more", "less", "path"]; // where an arrow has several, the first wins

const toneOf = (edges, marks) =>
  TONES.find((tone) => edges.some((edge) => marks.tones.get(edgeKey(edge)) === tone));

/** A line for each of the first few edges, marked ones first. */
function edgeLines(edges, marks, line) {
  const marked = (edge) => marks.tones.has(edgeKey(edge));
  const first = [...edges].sort((a, b) => marked(b) - marked(a) || b.count - a.count).slice(0, LABEL_EVENTS);
  return [
    first.map(line),
    edges.length > LABEL_EVENTS && html("span.note", {}, `and ${edges.length - LABEL_EVENTS} more`),
  ];
}

function stateElement({ state, event, count, entries, loops, stops, exits }, marks, busiest) {
  const visits = states.visits[state];
  const kind = state === START ? "start" : event === undefined ? "unnamed" : "named";
  const lit = toneOf(entries, marks) ?? (toneOf([...loops, ...stops, ...exits], marks) && "path");
  const classes = [
    kind,
    states.kinds[state] === GROUND && "ground",
    lit,
    state === marks.selected && "selected",
  ];
  const tag = (edge, ...text) =>
    html(
      `span.tag.${toneOf([edge], marks) ?? "plain"}${edge.event === null && 2 * edge.count > visits ? ".final" : ""}`,
      { title: edge.event ?? "Traces end here" },
      text,
      html("span", {}, marks.captions.get(edgeKey(edge)) ?? percent(edge.count / (visits || 1))),
    );
  const name = (edge) => html("span.name", {}, edge.event),
    loop = () => html("span.loop", {}, "↻");
  const accounted = [...exits, ...loops].reduce((sum, edge) => sum + edge.count, states.ends[state]);
  const otherLoops = loops.filter((edge) => edge.event !== event);
  return html(
    ["button.state", ...classes.filter(Boolean)].join("."),
    {
      "data-state": state,
      style: `--traffic: ${Math.sqrt(Math.min(1, count / busiest))}`,
      title: [event, `State ${state}, ${counted(visits, "visit")}`].join("\n").trim(),
      onclick: () => showState(state),
    },
    html(
      "span.row",
      {},
      html("span.name", {}, state === START ? "Start" : (event ?? `#${state}`)),
      loops.filter((edge) => edge.event === event).map((edge) => tag(edge, loop())),
      stops.map((edge) => tag(edge, edge.event === null ? "end" : name(edge))),
      marks.badges.has(state) && html("span.badge", { title: "Anomalies" }, short(marks.badges.get(state))),
      count > 0 && html("span.count", {}, `×${short(count)}`),
      2 * accounted < visits && html("span.count.goes-on", {}, "…"),
    ),
    edgeLines(otherLoops, marks, (edge) => tag(edge, loop(), name(edge))),
  );
}

function labelElement({ edges, plain }, marks) {
  const caption = (edge) => marks.captions.get(edgeKey(edge));
  if (plain && !edges.some(caption)) return undefined;
  const line = (edge) =>
    html(
      "div",
      { title: edge.event },
      !plain && html("span.name", {}, edge.event),
      caption(edge) && html("b", {}, caption(edge)),
    );
  return {
    element: html(`div.arrow-label.${toneOf(edges, marks) ?? "plain"}`, {}, edgeLines(edges, marks, line)),
  };
}

function arrowElement(arrow, { curve, tip }, marks, busiest) {
  if (!tip) return undefined;
  const tone = toneOf(arrow.edges, marks);
  const width = Math.max(tone ? 1.8 : 0, 0.8 + 5.2 * (arrow.count / busiest) ** 0.75);
  const [first, ...rest] = curve.map(({ x, y }) => `${x},${y}`);
  const base = curve.at(-1),
    along = Math.hypot(tip.x - base.x, tip.y - base.y) || 1,
    half = (2.6 + 0.6 * width) / along;
  const dx = (tip.y - base.y) * half,
    dy = (base.x - tip.x) * half;
  const title = arrow.edges.map(
    (edge) => `${edge.event}: ${edge.count ? counted(edge.count, "time") : "not seen here"}`,
  );
  return svg(
    "g",
    { class: `arrow ${tone ?? "plain"} ${arrow.count ? "" : "unseen"}` },
    svg("title", {}, title.join("\n")),
    svg("path", { d: `M${first} C${rest.join(" ")}`, "stroke-width": width }),
    svg("polygon", {
      points: `${tip.x},${tip.y} ${base.x + dx},${base.y + dy} ${base.x - dx},${base.y - dy}`,
    }),
  );
}

let placed = {}; // the last layout, kept so that a change of marks alone moves nothing

/** Draw these edges; says how many states that took, and whether anything moved. */
function draw(edges, marks) {
  const scene = buildScene(edges, (edge) => marks.captions.has(edgeKey(edge)));
  const busiest = (items) => Math.max(1e-9, ...items.map((item) => item.count));
  const busiestState = busiest(scene.nodes),
    busiestArrow = busiest(scene.arrows);
  for (const box of scene.boxes)
    box.element = html(
      "div.box",
      {},
      box.nodes.map((node) => stateElement(node, marks, busiestState)),
    );
  for (const arrow of scene.arrows) arrow.label = labelElement(arrow, marks);
  const parts = [...scene.boxes, ...scene.arrows.flatMap((arrow) => arrow.label ?? [])];
  put(
    canvas,
    parts.map((part) => part.element),
  ).classList.toggle("dimmed", marks.dim);

  const measured = (nameWidth) => {
    canvas.style.setProperty("--name-width", `${nameWidth}px`);
    for (const part of parts)
      Object.assign(part, { width: part.element.offsetWidth, height: part.element.offsetHeight });
    return sceneAsDot(scene);
  };
  const narrow = measured(NAME_WIDTHS[0]),
    moved = narrow !== placed.narrow;
  if (moved) placed = { narrow, ...bestLayout(measured, scene.arrows.length, fittingScale) };
  measured(placed.nameWidth);

  const centre = ({ element, width, height }, { x, y }) =>
    Object.assign(element.style, { left: `${x - width / 2}px`, top: `${y - height / 2}px` });
  scene.boxes.forEach((box, at) => centre(box, placed.centres[at]));
  scene.arrows.forEach((arrow, at) => arrow.label && centre(arrow.label, placed.routes[at].label));
  const arrows = scene.arrows.map((arrow, at) => arrowElement(arrow, placed.routes[at], marks, busiestArrow));
  canvas.prepend(svg("svg", { width: placed.width, height: placed.height }, arrows));
  Object.assign(canvas.style, { width: `${placed.width}px`, height: `${placed.height}px` });
  return { stateCount: scene.stateCount, moved };
}
