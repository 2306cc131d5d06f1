// Graphviz places the scene. It is told only sizes, measured in the page, and never sees an event's name.

const graphviz = await Viz.instance();
const POINTS_PER_INCH = 72;
const MANY_ARROWS = 90; // beyond this, Graphviz is told to settle for less

function sceneAsDot({ boxes, arrows }, direction) {
  const effort = arrows.length > MANY_ARROWS ? "nslimit=1 nslimit1=2 mclimit=0.2" : "mclimit=4";
  const busiest = Math.max(1e-9, ...arrows.map((arrow) => arrow.count));
  const labelled = arrows.some((arrow) => arrow.label); // labels take a rank of their own
  const numbers = new Map(boxes.map((box, at) => [box, at]));
  const nodes = boxes.map(
    (box, at) => `${at} [width=${box.width / POINTS_PER_INCH} height=${box.height / POINTS_PER_INCH}]`,
  );
  const edges = arrows.map(({ from, to, count, label }, at) => {
    const size = label && `width="${label.width}" height="${label.height}"`;
    const room = label ? `label=<<table border="0" fixedsize="true" ${size}><tr><td></td></tr></table>>` : "";
    const weight = 1 + Math.round((9 * count) / busiest);
    return `${numbers.get(from)} -> ${numbers.get(to)} [id=${at} weight=${weight} ${room}]`;
  });
  return `digraph { rankdir=${direction} nodesep=0.25 ranksep=${labelled ? 0.25 : 0.36} ${effort}
    node [shape=box fixedsize=true label=""] edge [arrowsize=0.8] ${nodes.join("\n")} ${edges.join("\n")} }`;
}

function layOut(scene, direction) {
  const result = JSON.parse(graphviz.renderString(sceneAsDot(scene, direction), { format: "json0" }));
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
  return { width, height, centres: result.objects.map((node) => point(node.pos)), routes };
}

/** Top to bottom, unless left to right lets a small scene be drawn clearly larger. */
function bestLayout(scene, scaleOf) {
  const down = layOut(scene, "TB");
  if (scaleOf(down) >= 1 || scene.arrows.length > MANY_ARROWS) return down;
  const across = layOut(scene, "LR");
  return scaleOf(across) > 1.15 * scaleOf(down) ? across : down;
}
