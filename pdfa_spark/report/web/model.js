// The model as Python packed it: the graph of home states, and the arcs that give a trace its surprise.

const START = 0,
  NOWHERE = -1;
const END = 0,
  UNKNOWN = 1,
  FIRST_EVENT = 2;
const GROUND = 1;

const report = JSON.parse(byId("report-data").textContent);

async function unpack(packed) {
  const types = { uint8: Uint8Array, int32: Int32Array, float32: Float32Array, float64: Float64Array };
  const arrays = {};
  for (const [name, { type, data }] of Object.entries(packed)) {
    const text = atob(data),
      bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
    arrays[name] = new types[type](await new Response(stream).arrayBuffer());
  }
  return arrays;
}

const states = await unpack(report.states);
const flow = await unpack(report.flow);
let unpackedArcs; // much the largest part, so left packed until the first trace

const symbols = new Map(report.events.map((name, at) => [name, FIRST_EVENT + at]));
const symbolOf = (name) => symbols.get(name) ?? UNKNOWN;
const nameOf = (symbol) => report.events[symbol - FIRST_EVENT] ?? (symbol === END ? null : "any other event");

/** The first place from `low` up to `high` whose value is not below `value`. */
function bisect(values, value, low = 0, high = values.length) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** An edge's `event` is its name, or null where traces end. */
function edgeAt(at) {
  return {
    source: flow.sources[at],
    event: nameOf(flow.symbols[at]),
    target: flow.targets[at],
    count: flow.counts[at],
  };
}

const edgeKey = (edge) => JSON.stringify([edge.source, edge.event, edge.target]);

/** The edges that training traces took out of a state, busiest first. */
function edgesFrom(state) {
  const first = bisect(flow.sources, state);
  return Array.from({ length: bisect(flow.sources, state + 1) - first }, (_, at) => edgeAt(first + at));
}

/** The busiest edges among those whose number passes a test. */
function busiestEdges(test, limit) {
  const found = [];
  for (let at = 0; at < flow.counts.length; at++) if (test(at)) found.push(at);
  return found
    .sort((a, b) => flow.counts[b] - flow.counts[a])
    .slice(0, limit)
    .map(edgeAt);
}

function findEdge(source, event, target) {
  const symbol = event === null ? END : symbolOf(event);
  for (let at = bisect(flow.sources, source); flow.sources[at] === source; at++) {
    if (flow.symbols[at] === symbol && flow.targets[at] === target) return edgeAt(at);
  }
  return { source, event, target, count: 0 };
}

/** The edges of a shortest way from the start to a state. */
function wayTo(state) {
  const way = [];
  for (; states.parents[state] !== NOWHERE; state = states.parents[state]) {
    way.push(findEdge(states.parents[state], nameOf(states.entries[state]), state));
  }
  return way.reverse();
}

function takeStep(arcs, state, symbol) {
  for (let bits = 0; state !== NOWHERE; bits += arcs.backoffBits[state], state = arcs.backoffs[state]) {
    const end = arcs.starts[state + 1],
      at = bisect(arcs.symbols, symbol, arcs.starts[state], end);
    if (at < end && arcs.symbols[at] === symbol)
      return { bits: bits + arcs.bits[at], next: arcs.targets[at] };
  }
  return { bits: Infinity, next: NOWHERE };
}

/** The edge and the surprise of each event, where null is the end. An impossible event is the last step. */
async function walk(events) {
  const arcs = await (unpackedArcs ??= unpack(report.arcs));
  const steps = [];
  let state = START;
  for (const event of events) {
    const { bits, next } = takeStep(arcs, state, event === null ? END : symbolOf(event));
    steps.push({
      bits,
      edge: findEdge(arcs.homes[state], event, next === NOWHERE ? NOWHERE : arcs.homes[next]),
    });
    if (next === NOWHERE) break;
    state = next;
  }
  return steps;
}

/** The event after which a state is named, if nearly all traces enter it on one. */
const stateEvent = (state) => (states.names[state] === NOWHERE ? undefined : nameOf(states.names[state]));
const stateName = (state) => (state === START ? "Start" : (stateEvent(state) ?? `State ${state}`));

function eventChip(name) {
  return name === null
    ? html("span.event.end", {}, "end of trace")
    : html("span.event", { title: name }, name);
}

function eventChain(events, limit = 12) {
  const chips = (names) => names.map((name) => html("li", {}, eventChip(name)));
  if (events.length <= limit) return html("ol.chain", {}, chips(events));
  const gap = html("li.note", {}, `${whole(events.length - limit + 1)} more`);
  return html("ol.chain", {}, chips(events.slice(0, 2)), gap, chips(events.slice(3 - limit)));
}
