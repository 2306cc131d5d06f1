// From a list of edges to what is drawn: boxes of states, and the arrows between them.

/** Edges between the same two states share one arrow. An edge that ends a trace is no arrow but a tag. */
function bundle(edges) {
  const arrows = new Map();
  for (const edge of edges.filter(({ target }) => target !== NOWHERE)) {
    const key = `${edge.source} ${edge.target}`;
    if (!arrows.has(key)) arrows.set(key, { source: edge.source, target: edge.target, count: 0, edges: [] });
    arrows.get(key).count += edge.count;
    arrows.get(key).edges.push(edge);
  }
  return [...arrows.values()];
}

/** An arrow needs no label where the state that it enters is named after its event. */
const isPlain = (arrow) => arrow.edges.every((edge) => edge.event === stateEvent(arrow.target));

/** States that follow one another with no branch are stacked in one box, so that long processes fit. */
function buildScene(edges, mustShow) {
  const arrows = bundle(edges);
  const degrees = new Map([[START, { in: 1, out: 0 }]]);
  for (const state of edges.flatMap(({ source, target }) => [source, target])) {
    if (state !== NOWHERE && !degrees.has(state)) degrees.set(state, { in: 0, out: 0 });
  }
  for (const { source, target } of arrows) {
    degrees.get(source).out++;
    degrees.get(target).in++;
  }
  const stacks = (arrow) =>
    degrees.get(arrow.source).out === 1 && degrees.get(arrow.target).in === 1 && arrow.count > 0 &&
    stateEvent(arrow.source) !== undefined && isPlain(arrow) && !arrow.edges.some(mustShow) &&
    2 * arrow.count > Math.max(states.visits[arrow.source], states.visits[arrow.target]);

  // Edges come in order from the start, so the box of an arrow's source is there before its target's.
  const boxOf = new Map(), drawn = [];
  const boxFor = (state) => boxOf.get(state) ?? boxOf.set(state, { states: [state] }).get(state);
  boxFor(START);
  for (const arrow of arrows) {
    const from = boxFor(arrow.source);
    if (stacks(arrow) && !boxOf.has(arrow.target)) {
      from.states.push(arrow.target);
      boxOf.set(arrow.target, from);
    } else drawn.push({ ...arrow, from, to: boxFor(arrow.target) });
  }
  for (const state of degrees.keys()) boxFor(state);
  return { boxes: [...new Set(boxOf.values())], arrows: drawn, stateCount: degrees.size };
}
