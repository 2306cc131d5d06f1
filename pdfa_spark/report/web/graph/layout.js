// Graphviz places the scene. It is told only sizes, measured in the page, and never sees an event's name.

const graphviz = await startingGraphviz;
const POINTS_PER_INCH = 72;
const LOOP_PORTS = "tailport=se headport=ne"; // from the foot of a stack back to its top
const NAME_WIDTHS = { narrow: 120, usual: 220, wide: 360, widest: 600 }; // pixels, at which names wrap
const MANY_ARROWS = 90; // beyond this, Graphviz is told to settle for less
const CURVED_ARROWS = 130; // more take seconds to route round the boxes

function sceneAsDot({ stacks, arrows }) {
  const effort = arrows.length > MANY_ARROWS ? "nslimit=1 nslimit1=2 mclimit=0.2" : "mclimit=4";
  const splines = arrows.length > CURVED_ARROWS ? "line" : "spline";
  const busiest = Math.max(1e-9, ...arrows.map((arrow) => arrow.count));
  const labelled = arrows.some((arrow) => arrow.label); // labels take a rank of their own
  const numbers = new Map(stacks.map((stack, at) => [stack, at]));
  const nodes = stacks.map(
    ({ width, height }, at) => `${at} [width=${width / POINTS_PER_INCH} height=${height / POINTS_PER_INCH}]`,
  );
  const edges = arrows.map(({ from, to, count, label }, at) => {
    const size = label && `width="${label.width}" height="${label.height}"`;
    const room = label ? `label=<<table border="0" fixedsize="true" ${size}><tr><td></td></tr></table>>` : "";
    const weight = 1 + Math.round((9 * count) / busiest);
    const ports = from === to ? LOOP_PORTS : "";
    return `${numbers.get(from)} -> ${numbers.get(to)} [id=${at} weight=${weight} ${ports} ${room}]`;
  });
  return `digraph { nodesep=0.25 ranksep=${labelled ? 0.14 : 0.27} splines=${splines} ${effort}
    node [shape=box fixedsize=true label=""] edge [arrowsize=0.8] ${nodes.join("\n")} ${edges.join("\n")} }`;
}

const onItsSide = (dot) => dot.replace("{", "{ rankdir=LR").replaceAll(LOOP_PORTS, "");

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
  if (fittingScale(best) < 0.85) consider(onItsSide(dots[0]), usual, 1.15);
  return best;
}
