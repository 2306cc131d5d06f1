// From a list of steps to what is drawn: stacks of boxes, and the arrows between them.

/** A node for each box, with the drawn steps that enter it and leave it, and its `loop` and its `stop`. */
function gatherNodes(steps) {
  const nodes = new Map();
  const nodeOf = (box) => remembered(nodes, box, () => ({ box, entries: [], exits: [] }));
  for (const step of steps) {
    const source = nodeOf(step.source);
    if (!step.target) source.stop = step;
    else if (step.target === step.source) source.loop = step;
    else {
      source.exits.push(step);
      nodeOf(step.target).entries.push(step);
    }
  }
  return nodes;
}

// In boxes. Only a crowded scene has folds.
const CROWDED = 45,
  LONG_STACK = 6,
  SHORTEST_FOLD = 3;

/** The rows of a stack: its nodes, of which a long stack has runs of plain ones together as `folded`. */
function rowsOfStack(scene, { nodes }, standsOut) {
  if (scene.nodes.size <= CROWDED || nodes.length <= LONG_STACK) return nodes;
  const rows = [];
  nodes.forEach((node, at) => {
    if (at === 0 || at === nodes.length - 1 || node.loop || node.stop || standsOut(node.box)) rows.push(node);
    else if (rows.at(-1).folded) rows.at(-1).folded.push(node);
    else rows.push({ folded: [node] });
  });
  return rows.flatMap((row) => (row.folded?.length < SHORTEST_FOLD ? row.folded : row));
}

/** Boxes that follow one another with no branch are stacked, so that long processes fit. */
function buildScene(steps, needsArrow) {
  const nodes = gatherNodes(steps),
    stackOf = new Map(),
    inside = new Set();
  const isStacked = (step) =>
    !isStart(step.source) &&
    nodes.get(step.source).exits.length === 1 &&
    nodes.get(step.target).entries.length === 1 &&
    !needsArrow(step);
  for (const node of nodes.values()) {
    const [entry] = node.entries;
    const above = entry && isStacked(entry) && stackOf.get(entry.source);
    if (above) inside.add(entry);
    stackOf.set(node.box, above || { nodes: [] });
    stackOf.get(node.box).nodes.push(node);
  }
  const arrows = [...nodes.values()]
    .flatMap((node) => node.entries)
    .filter((step) => !inside.has(step))
    .map((step) => ({ step, from: stackOf.get(step.source), to: stackOf.get(step.target) }));
  return { nodes, stacks: [...new Set(stackOf.values())], arrows };
}
