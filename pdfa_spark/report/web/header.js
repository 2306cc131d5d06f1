// The head of the page: the verdict in a sentence, what it was made from, and what to beware of.

const RELIABLE = 0.9; // the share of planted faults that a model must find for the page to say nothing of them
const FEW_CASES = 200;

/** The verdict on the run, as `score` gives it. */
function runVerdict() {
  const { excess, excess_alarms: tooMany, anomalies, traces, expected_alarms: expected } = run.summary;
  const { excess_new_events: tooNew, new_event_share: share, usual_new_event_share: usual } = run.summary;
  if (!traces) return "The log has no cases.";
  return [
    html("b", {}, `This run is ${excess ? "abnormal" : "normal"}: `),
    html(tooMany ? "b.flagged" : "span", {}, whole(anomalies)),
    ` of ${counted(traces, "case")} flagged, ${tooMany ? "where chance gives" : "no more than chance, which gives"} `,
    expected < 1 ? "under 1" : `about ${whole(expected)}`,
    tooNew &&
      `, ${tooMany ? "and" : "but"} more events are new than usual (${percent(share)} against ${percent(usual)})`,
    ".",
  ];
}

function verdict() {
  const { changes } = report;
  const ofChanges =
    changes &&
    html(
      "b",
      {},
      changes.changed ? "The process has changed. " : "The process is unchanged, within sampling noise. ",
    );
  if (run || changes) return [ofChanges, run && runVerdict()];
  return "The learned process. No log was scored, so nothing is flagged.";
}

/** The last part of the first path, and how many more there are. */
function inputNames(paths, count) {
  if (!paths?.length) return "data in memory";
  const name = userText(lastPart(paths[0]));
  return [name, count > 1 && ` and ${whole(count - 1)} more`];
}

function madeFrom() {
  const { model, changes } = report;
  const days = [...new Set(run?.period.map((time) => time.slice(0, 10)))];
  const size = (cases, events) => `${counted(cases, "case")}, ${counted(events, "event")}`;
  return [
    run && [
      "Scored ",
      inputNames(run.inputs, run.inputCount),
      ` (${[size(runLog.cases, runLog.events), days.join(" to ")].filter(Boolean).join(", ")}). `,
    ],
    model.traces
      ? ["Learned from ", inputNames(model.input, model.inputs), ` (${size(model.traces, model.events)}). `]
      : "The model was not learned from a log. ",
    changes?.inputs.length > 0 && ["Compared with ", inputNames(changes.inputs), ". "],
    `Made on ${report.made}.`,
  ];
}

function caveats() {
  const { model, training } = report;
  const faults = { finds_new_event: "one new event", finds_misplaced_event: "one event out of place" };
  const missed = Object.entries(faults)
    .filter(([key]) => (model[key] ?? 1) < RELIABLE)
    .map(
      ([key, fault]) =>
        `${model[key] < 0.01 ? "nearly all" : `about ${percent(1 - model[key])} of`} cases with ${fault}`,
    );
  const skipped = (rows, events, name) =>
    rows > 0 &&
    `${capitalised(counted(rows, "bad row"))} of ${name} skipped, against ${counted(events, "event")} read.`;
  const isWholeLog =
    training.origin === "kept" && training.cases === model.traces && training.events === model.events;
  return [
    run && skipped(run.skippedRows, run.events, runLog.name),
    skipped(model.skipped_rows, model.events, "the training log"),
    run?.running && "Cases may still be running, so their ends are not judged.",
    isOneLog &&
      "The model learned from this very log, so its faults count as normal. The audit command finds them.",
    run?.summary.asked_rate < run?.summary.false_alarm_rate &&
      run.summary.asked_rate &&
      `Too few training cases to resolve a false-alarm rate of ${rough(run.summary.asked_rate)}.`,
    run &&
      missed.length > 0 &&
      `The training log is small or varied: the model misses ${missed.join(" and ")}.`,
    run &&
      model.traces < FEW_CASES &&
      `The model rests on only ${counted(model.traces, "case")}, so up to ${percent(run.summary.false_alarm_rate)} of normal ones are flagged.`,
    !isOneLog && !isWholeLog && trainingOrigin(),
  ].filter(Boolean);
}

put(byId("verdict"), verdict());
put(byId("made-from"), madeFrom());
put(byId("caveats"), separated(caveats(), " "));
