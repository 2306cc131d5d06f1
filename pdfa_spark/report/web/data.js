// The data that Python packed, and the logs whose figures the page shows.

const END = 0,
  UNKNOWN = 1,
  FIRST_EVENT = 2;
const START = 0,
  NOWHERE = -1;

const startingGraphviz = Viz.instance(); // it compiles while the data is unpacked
const report = JSON.parse(byId("report-data").textContent);
const run = report.run; // the judged log, if there is one

async function unpackColumn({ type, data }) {
  const text = atob(data),
    bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const inflated = new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate")));
  if (type === "json") return inflated.json();
  const types = { int32: Int32Array, float32: Float32Array, float64: Float64Array };
  return new types[type](await inflated.arrayBuffer());
}

/** An object with each of its values mapped, by a function that may be asynchronous. */
async function mapValues(object, map) {
  const entries = Object.entries(object).map(async ([name, value]) => [name, await map(value, name)]);
  return Object.fromEntries(await Promise.all(entries));
}

const unpack = (columns) => mapValues(columns, unpackColumn);

/** Columns as rows, each with its `number` and the methods of `Base`. Cells stay in the columns until read. */
function rowsOf(columns, Base = Object) {
  class Row extends Base {}
  for (const [name, cells] of Object.entries(columns))
    Object.defineProperty(Row.prototype, name, {
      get() {
        return cells[this.number];
      },
    });
  return Array.from(Object.values(columns)[0], (_, number) => Object.assign(new Row(), { number }));
}

/** The first place from `low` up to `high` whose value is not below `value`. */
function bisect(values, value, low = 0, high = values.length) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A log's `figures` are columns, by graph and then by kind, as in `GraphFigures` of report/figures.py. */
async function openLog(facts, names) {
  const figures = await mapValues(facts.figures, (ofGraph) => mapValues(ofGraph, unpack));
  // These stand before each of its counts, and before each of its times.
  const mark = facts.origin === "sampled" ? "≈" : "",
    timeMark = facts.hasAllTimes ? "" : "≈";
  const isTimed = "waitMedian" in figures.events.steps && !report.areTrees; // a tree has own times instead
  return { ...facts, ...names, mark, timeMark, figures, isTimed };
}

const isAudit = Boolean(run?.isAudit);
const isOneLog = isAudit || Boolean(run?.summary.is_training_log);
const isAbnormal = isAudit ? run.summary.anomalies > 0 : run?.summary.verdict === "abnormal";
const isDoubtful = run?.summary.verdict === "unsure";
const command = isAudit ? "audit" : "score"; // which judged the run

// The result of `changes` or `explain`, whose log the model was learned from for the page alone.
const finding = report.changes ?? report.explained;

const THIS_LOG = { label: "This log", name: "this log" };
const trainingLog = await openLog(
  report.training,
  finding || isOneLog
    ? THIS_LOG
    : report.second
      ? { label: "First", name: "the first model's log" }
      : report.training.origin === "generated"
        ? { label: "Generated", name: "the generated cases" }
        : { label: "Training", name: "the training log" },
);
const secondLog =
  report.second && (await openLog(report.second, { label: "Second", name: "the second model's log" }));
const runLog =
  run &&
  (await openLog(
    {
      cases: run.summary.traces,
      events: run.events,
      began_earlier: run.summary.began_earlier,
      open: run.running ? run.summary.traces : run.summary.open,
      hasAllTimes: true,
      figures: run.figures,
    },
    isOneLog ? THIS_LOG : { label: "Scored", name: "the scored log" },
  ));
const logs = [!isOneLog && trainingLog, isOneLog && runLog, secondLog, !isOneLog && runLog].filter(Boolean);
