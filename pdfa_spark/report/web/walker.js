// The way of a trace through an automaton, as model/automaton.py and detectors/surprise.py take it.

let unpackedArcs; // much the largest part of a page, so left packed until the first trace

/** The arcs of the model, or undefined if it was too large for the page. */
const modelArcs = () => (report.walker ? (unpackedArcs ??= unpack(report.walker.arcs)) : undefined);

/** The natural logarithm of a symbol's probability in a state, and the next state. */
function takeStep(arcs, state, symbol) {
  for (
    let weight = 0;
    state !== NOWHERE;
    weight += arcs.logBackoffWeights[state], state = arcs.backoffs[state]
  ) {
    const stop = arcs.starts[state + 1],
      at = bisect(arcs.symbols, symbol, arcs.starts[state], stop);
    if (at < stop && arcs.symbols[at] === symbol)
      return { logProb: weight + arcs.logProbs[at], next: arcs.targets[at] };
  }
  return { logProb: -Infinity, next: NOWHERE };
}

/** A step for each symbol: the `state` before it, its `logProb`, and the `next` state. */
function walk(arcs, symbols, state = START) {
  return symbols.map((symbol) => {
    const step = { state, ...takeStep(arcs, state, symbol) };
    state = step.next;
    return step;
  });
}

/** The walk that goes on after each odd event from the state that best explains what follows. */
function recoveredWalk(arcs, symbols, state = START) {
  let recoveries = 0;
  return symbols.map((symbol, at) => {
    const step = { state, ...takeStep(arcs, state, symbol) };
    const isOdd = step.logProb < (report.walker.oddLogProb ?? -Infinity);
    if (isOdd && step.next !== NOWHERE && recoveries++ < report.walker.recoveries)
      step.next = bestReading(arcs, step, symbol, symbols.slice(at + 1, at + 1 + report.walker.lookahead));
    state = step.next;
    return step;
  });
}

/** An odd event may be what it seems, or be extra, or stand in for a likely one, or follow a lost one. */
function bestReading(arcs, { state, next }, symbol, following) {
  const fit = (from) => sum(walk(arcs, following, from), (step) => step.logProb);
  const inPlaceOf = likeliestIn(arcs, state)
    .filter((usual) => usual !== END)
    .map((usual) => takeStep(arcs, state, usual).next);
  let best = { state: next, fit: fit(next) + report.walker.margin };
  for (const other of [state, ...inPlaceOf.flatMap((after) => [after, takeStep(arcs, after, symbol).next])])
    if (fit(other) > best.fit) best = { state: other, fit: fit(other) };
  return best.state;
}

/** The symbols that are expected in a state, likeliest first. */
function likeliestIn(arcs, state) {
  const kept = report.walker.likeliestKept;
  const row = state === NOWHERE ? [] : arcs.likeliest.subarray(kept * state, kept * (state + 1));
  return [...row].filter((symbol) => symbol !== NOWHERE);
}

const bitsOf = (step) => -step.logProb / Math.LN2;
