// The verdict of `score` on a typed trace. It follows detectors/evidence.py, the detectors of order and counts,
// and detectors/calibration.py, with their constants and tables (report/judge_tables.py).

const judge = report.judge;
const ROUNDING = 1e-4; // of a deviation, at most: the page's probabilities have seven digits

let unpackedHeldOut, unpackedCounts;

/** The statistics `step` and `mean` of these surprises. */
function addUp(surprises, usual) {
  const rule = judge.evidence;
  const padding = Math.max(rule.least_padding, rule.padding_share * usual.steps);
  let [worstStep, excess] = [0, 0];
  surprises.forEach((surprise, at) => {
    const bits = Math.min(surprise, rule.most_bits);
    const discount = rule.discount_bits * Math.log2(Math.max(1, (at + 1) / usual.steps));
    excess += bits - usual.bits;
    worstStep = Math.max(worstStep, bits - Math.min(discount, rule.most_step_discount));
  });
  const count = surprises.length,
    mean = excess / (count - 1 + padding) / Math.max(1, count / (rule.long_trace * usual.steps));
  return { step: worstStep, mean: judge.running ? -Infinity : mean * (usual.steps + padding) };
}

function deviationOf(statistic, value) {
  const { origin, spread } = judge.scales[statistic];
  return (value - origin) / spread;
}

function orderDeviation(steps) {
  const statistics = Object.entries(addUp(steps.map(bitsOf), judge.usual));
  return Math.max(...statistics.map(([name, value]) => deviationOf(`order_${name}`, value)));
}

/** The row of the counts of these symbols among the familiar ones. Row 0 is for all that are new. */
function familiarRow(arcs, symbols) {
  const key = symbols.reduce((total, symbol) => (total + arcs.keys[symbol]) % 2 ** judge.counts.keyBits, 0);
  return symbols.includes(UNKNOWN) ? 0 : Math.max(0, arcs.familiarKeys.indexOf(key));
}

/** New counts are also judged by an automaton over sorted events, where an event's rarity adds to its surprise. */
async function countsDeviation(events) {
  if (!judge.counts || judge.running) return -Infinity;
  const arcs = await (unpackedCounts ??= unpack(judge.counts.arcs));
  const known = new Map(judge.counts.events.map((name, at) => [name, FIRST_EVENT + at]));
  const sorted = events
    .map((event) => known.get(event) ?? UNKNOWN)
    .sort((a, b) => arcs.ranks[a] - arcs.ranks[b]);
  const row = familiarRow(arcs, sorted);
  if (row) return deviationOf("counts_step", arcs.familiarBits[row]);
  const shortness = arcs.lengthBits.reduce(
    (least, bits, at) => (arcs.familiarLengths[at] <= sorted.length ? Math.min(least, bits) : least),
    Infinity,
  );
  const rarity = (at) => (at < sorted.length ? -Math.log2(Math.min(1, arcs.perTrace[sorted[at]])) : shortness);
  const surprises = walk(arcs, [...sorted, END]).map((step, at) => bitsOf(step) + rarity(at));
  const { step } = addUp(surprises, { bits: 0, steps: sum(arcs.perTrace, Number) });
  return deviationOf("counts_step", Math.max(step, arcs.familiarBits[0]));
}

/** Why the page cannot judge a trace of so many events, if it cannot. */
function obstacleTo(length) {
  if (isAudit) return "an audit judges only the cases of its log";
  if (finding) return "it shows one log, and has no model to judge by";
  if (!report.walker) return "the model is too large to go into it";
  if (!judge) return "it does not hold all the detectors of this model";
  if (judge.longest === 0) return "the model cuts cases into windows of time, and a typed trace has no times";
  if (length > (judge.longest ?? Infinity))
    return `the model cuts cases into windows of ${judge.longest} events`;
}

/**
 * `anomaly`, `p_value` and, if the order objects, `position`, `event`, `previous` and `reason`, as in a row of
 * `score`. Or else an `obstacle`.
 */
async function judgeTrace(events) {
  if (obstacleTo(events.length)) return { obstacle: obstacleTo(events.length) };
  const arcs = await modelArcs(),
    judged = judge.running ? events : [...events, null];
  const ofOrder = orderDeviation(walk(arcs, judged.map(symbolOf))),
    ofCounts = await countsDeviation(events);
  const limit = judge.limit ?? -Infinity,
    deviation = Math.max(ofOrder, ofCounts);
  if ([ofOrder, deviation].some((each) => Math.abs(each - limit) < ROUNDING))
    return { obstacle: "it is too close to the threshold for the page's rounded figures" };

  const { levels, reaching } = await (unpackedHeldOut ??= unpack(judge.heldOut));
  const verdict = {
    anomaly: deviation > limit,
    p_value: (1 + reaching[bisect(levels, deviation)]) / (1 + reaching[0]),
  };
  if (ofOrder <= limit) return verdict;
  const surprises = recoveredWalk(arcs, judged.map(symbolOf)).map(bitsOf);
  const place = surprises.reduce((worst, bits, at) => (bits > surprises[worst] ? at : worst), 0);
  const event = judged[place];
  const reason = event === null ? "stopped early" : symbols.has(event) ? "unexpected event" : "new event";
  return { ...verdict, position: place + 1, event, previous: events[place - 1] ?? null, reason };
}
