// Graphviz places the scene. It is told only sizes, measured in the page, and never sees an event's name.

const graphviz = await startingGraphviz;
const LOOP_PORTS = "tailport=se headport=ne"; // from the foot of a stack back to its top
const NAME_WIDTHS = { narrow: 120, usual: 220, wide: 360, widest: 600 }; // pixels, at which names wrap
const MANY_ARROWS = 90; // beyond this, Graphviz is told to settle for less
const CURVED_ARROWS = 130; // more take seconds to route round the boxes

/** Empty cells of these heights, one above the other. Each is a port, named by its number. */
function tableAsDot(width, heights) {
  const row = (height, at) =>
    `<tr><td port="${at}" fixedsize="true" width="${width}" height="${height}"></td></tr>`;
  return `label=<<table border="0" cellspacing="0" cellpadding="0">${heights.map(row).join("")}</table>>`;
}

/** The heights of a stack's first row, of its middle and of its last row, as far as it has them. */
function cellHeights({ height, rowHeights }) {
  if (rowHeights.length === 1) return [height];
  const [first, last] = [rowHeights[0], rowHeights.at(-1)];
  return height > first + last ? [first, height - first - last, last] : [first, height - first];
}

/** Arrows that meet stacks from the side leave at the last row and enter at the first, as cases do. */
function portsAtEnds(from, to) {
  const last = cellHeights(from).length - 1;
  return `${last > 0 ? `tailport=${last}` : ""} ${to.nodes.length > 1 ? "headport=0" : ""}`;
}

function sceneAsDot({ stacks, arrows }, isOnItsSide) {
  const effort = arrows.length > MANY_ARROWS ? "nslimit=1 nslimit1=2 mclimit=0.2" : "mclimit=4";
  const splines = arrows.length > CURVED_ARROWS ? "line" : "spline";
  const busiest = Math.max(1e-9, ...arrows.map((arrow) => arrow.count));
  const labelled = arrows.some((arrow) => arrow.label); // labels take a rank of their own
  const numbers = new Map(stacks.map((stack, at) => [stack, at]));
  const nodes = stacks.map((stack, at) => `${at} [${tableAsDot(stack.width, cellHeights(stack))}]`);
  const edges = arrows.map(({ from, to, count, label }, at) => {
    const room = label ? tableAsDot(label.width, [label.height]) : "";
    const weight = 1 + Math.round((9 * count) / busiest);
    const ports = isOnItsSide ? portsAtEnds(from, to) : from === to ? LOOP_PORTS : "";
    return `${numbers.get(from)} -> ${numbers.get(to)} [id=${at} weight=${weight} ${ports} ${room}]`;
  });
  return `digraph { nodesep=0.25 ranksep=${labelled ? 0.14 : 0.27} splines=${splines} ${effort}
    rankdir=${isOnItsSide ? "LR" : "TB"}
    node [shape=box margin=0 width=0 height=0] edge [arrowsize=0.8] ${nodes.join("\n")} ${edges.join("\n")} }`;
}

function layOut(dot) {
  const result = JSON.parse(graphviz.renderString(dot, { format: "json0" }));
  const [width, height] = result.bb.split(",").slice(2).map(Number);
  const point = (text) => {
    const [x, y] = text.split(",").slice(-2).map(Number);
    return { x, y: height - y };
  };
  const routes = [];
  for (const { id, pos, lp } of result.edges ?? []) {
    const [tip, ...curve] = pos?.split(" ").map(point) ?? [];
    routes[id] = { tip, curve, label: lp && point(lp) };
  }
  return { width, height, centres: (result.objects ?? []).map((node) => point(node.pos)), routes };
}

/** Long names suit one line in a tall graph and several in a wide one, and some graphs are best on their side. */
function bestLayout(dotFor, arrowCount) {
  const { narrow, usual, wide, widest } = NAME_WIDTHS,
    dots = [dotFor(usual)];
  let best = { ...layOut(dots[0]), nameWidth: usual };
  if (arrowCount > MANY_ARROWS) return best;
  const consider = (dot, nameWidth, margin) => {
    const other = !dots.includes(dot) && layOut(dot);
    dots.push(dot);
    if (other && fittingScale(other) >= margin * fittingScale(best)) best = { ...other, nameWidth };
  };
  const hasRoomAcross = () =>
    fittingScale(best) > 1 || best.height * viewport.clientWidth > best.width * viewport.clientHeight;
  if (!hasRoomAcross()) consider(dotFor(narrow), narrow, 1.1);
  for (const nameWidth of [wide, widest]) if (hasRoomAcross()) consider(dotFor(nameWidth), nameWidth, 1);
  if (fittingScale(best) < 0.85) consider(dotFor(usual, true), usual, 1.15);
  return best;
}
