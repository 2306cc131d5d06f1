// From a list of edges to what is drawn: boxes of states, and the arrows between them.

/** Each state with the edges that enter it, loop on it and stop in it, and its name and count on the screen. */
function gatherStates(edges) {
  const nodes = new Map();
  const nodeOf = (state) =>
    nodes.get(state) ?? nodes.set(state, { state, entries: [], loops: [], stops: [], exits: [] }).get(state);
  nodeOf(START);
  for (const edge of edges) {
    if (edge.target === NOWHERE) nodeOf(edge.source).stops.push(edge);
    else if (edge.target === edge.source) nodeOf(edge.source).loops.push(edge);
    else {
      nodeOf(edge.source).exits.push(edge);
      nodeOf(edge.target).entries.push(edge);
    }
  }
  for (const node of nodes.values()) {
    node.event = node.state === START ? undefined : (stateEvent(node.state) ?? onlyEvent(node.entries));
    node.symbol = node.event === undefined ? NOWHERE : symbolOf(node.event);
    node.count = node.event === undefined ? states.visits[node.state] : 0;
  }
  for (let at = 0; at < flow.counts.length; at++) {
    const node = nodes.get(flow.targets[at]);
    if (node?.symbol === flow.symbols[at]) node.count += flow.counts[at];
  }
  return nodes;
}

/** A state with no usual event is named after the one that is drawn entering it, if there is only one. */
function onlyEvent(entries) {
  const seen = entries.filter((edge) => edge.count > 0);
  const events = new Set((seen.length ? seen : entries).map((edge) => edge.event));
  return events.size === 1 ? [...events][0] : undefined;
}

/** The state in which all kinds of traces end is drawn once for each way in, and spares the long arrows. */
function copiesOf(node) {
  const { state, event, entries, exits, loops } = node;
  const final = event === undefined && state !== START && states.ends[state] > 0.9 * states.visits[state];
  if (!final || exits.length || loops.length || !entries.length) return [node];
  return entries.map((edge) => ({ ...node, entries: [edge], event: edge.event, count: edge.count }));
}

/** Edges between the same two states share one arrow. It is plain if the name of its target says it all. */
function arrowsInto(target, byState) {
  return [...new Set(target.entries.map((edge) => edge.source))].map((source) => {
    const edges = target.entries.filter((edge) => edge.source === source);
    const count = edges.reduce((sum, edge) => sum + edge.count, 0);
    return {
      source: byState.get(source),
      target,
      edges,
      count,
      plain: edges.every((edge) => edge.event === target.event),
    };
  });
}

/** States that follow one another with no branch are stacked in one box, so that long processes fit. */
function buildScene(edges, needsArrow) {
  const byState = gatherStates(edges),
    nodes = [...byState.values()].flatMap(copiesOf);
  nodes.sort((a, b) => (a.exits.length === 0) - (b.exits.length === 0)); // the foot of a stack comes after the rest
  const stacks = ({ source, target, plain, count, edges }) =>
    plain &&
    source.state !== START &&
    source.exits.length === 1 &&
    target.entries.length === 1 &&
    !needsArrow(edges[0]) &&
    3 * count > Math.max(source.count, target.count);

  const boxOf = new Map(),
    arrows = [];
  for (const node of nodes) {
    const entering = arrowsInto(node, byState);
    const box = entering.some(stacks) && boxOf.get(entering[0].source);
    if (!box) arrows.push(...entering);
    boxOf
      .set(node, box || { nodes: [] })
      .get(node)
      .nodes.push(node);
  }
  for (const arrow of arrows)
    Object.assign(arrow, { from: boxOf.get(arrow.source), to: boxOf.get(arrow.target) });
  return { nodes, boxes: [...new Set(boxOf.values())], arrows, stateCount: byState.size };
}
