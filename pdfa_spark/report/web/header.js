// The head of the page: the verdict in a sentence, what it was made from, and what to beware of.

const RELIABLE = 0.9; // the share of planted faults that a model must find for the page to say nothing of them
const FEW_CASES = 200;

const NEW_EVENTS_NAMED = 3;

/** The verdict on the run, as `score` gives it. What makes it abnormal comes first. */
function runVerdict() {
  const { verdict, excess_alarms: tooMany, anomalies, traces, expected_alarms: expected } = run.summary;
  const { excess_new_events: tooNew, accepted_anomalies: accepted, state } = run.summary;
  const byChance = expected < 1 ? "under 1" : `about ${whole(expected)}`;
  if (!traces) return "The log has no cases.";
  const alarms = [
    html(tooMany ? "b.flagged" : "span", {}, whole(anomalies)),
    ` of ${counted(traces, "case")} flagged${state ? " for the first time" : ""}, `,
    tooMany || isDoubtful ? `where chance gives ${byChance}` : `no more than chance explains (${byChance} on average)`,
    accepted > 0 && `, and ${whole(accepted)} for accepted causes`,
    ". ",
  ];
  const opening = html("b", {}, isDoubtful ? "Cannot tell whether this run is normal: " : `This run is ${verdict}: `);
  if (isAbnormal && !tooNew && !tooMany) return [opening, suspectText("the"), severeText(), alarms];
  if (tooNew && !tooMany) return [opening, suspectText("the"), newEventsText(suspects.length ? "More" : "more"), alarms];
  return [opening, suspectText("the"), alarms, tooNew && newEventsText("More")];
}

function suspectText(the) {
  const [suspect] = suspects;
  return suspect && [`${the} suspect is `, html("b", {}, userText(suspect.service)), " (", faultText(suspect), "). "];
}

function severeText() {
  const { service } = suspects.find((each) => each.is_severe);
  return ["The spans of ", userText(service), " are far worse than usual, taken together. Singly, "];
}

function newEventsText(more) {
  const { new_event_share: share, usual_new_event_share: usual } = run.summary;
  const counting = newEvents.filter((each) => !each.accepted),
    others = counting.length - NEW_EVENTS_NAMED;
  const named = counting.slice(0, NEW_EVENTS_NAMED).map(({ event, cases }) => [eventChip(event), ` in ${counted(cases, "case")}`]);
  return [
    `${more} events are new than usual (${percent(share)} against ${percent(usual)}): `,
    separated(named, ", "),
    others > 0 ? ", and more. " : ". ",
  ];
}

function auditVerdict() {
  const { anomalies, traces } = run.summary;
  if (!anomalies && run.summary.too_short)
    return html("b", {}, `The log is too short to tell which of its ${counted(traces, "case")} are deviant.`);
  if (!anomalies)
    return html("b", {}, `None of ${counted(traces, "case")} looks like a slip of a commoner one.`);
  return [
    html("b.flagged", {}, whole(anomalies)),
    ` of ${counted(traces, "case")} flagged as deviant (${percent(anomalies / traces)}). `,
    suspectText("The"),
  ];
}

function verdict() {
  const { diff, changes } = report;
  if (changes) return html("b", {}, changesVerdict(changes));
  if (explained) return explainedVerdict();
  if (isAudit) return auditVerdict();
  const ofDiff =
    diff &&
    html(
      "b",
      {},
      diff.changed ? "The process has changed. " : "The process is unchanged, within sampling noise. ",
    );
  return run || diff
    ? [ofDiff, run && runVerdict()]
    : nights.length
      ? ["The state's last run, ", nightText(nights.at(-1))]
      : "The learned process. No log was scored, so nothing is flagged.";
}

/** The last part of the first path, and how many more there are. */
function inputNames(paths, count) {
  if (!paths?.length) return "data in memory";
  const name = userText(lastPart(paths[0]));
  return [name, count > 1 && ` and ${whole(count - 1)} more`];
}

function madeFrom() {
  const { model, diff, changes } = report;
  const size = (cases, events) => `${counted(cases, "case")}, ${counted(events, "event")}`;
  const days = (times) => [...new Set(times.filter(Boolean).map((time) => time.slice(0, 10)))].join(" to ");
  const sentence = (verb, paths, count, ...facts) => [
    `${verb} `,
    inputNames(paths, count),
    ` (${facts.filter(Boolean).join(", ")}). `,
  ];
  const made = `Made on ${report.made}.`;
  if (changes) {
    const period = days([changes.stretches?.[0]?.start, changes.stretches?.at(-1)?.end]);
    return [
      sentence(
        "Searched",
        changes.inputs,
        changes.inputCount,
        counted(changes.cases, "case"),
        period && `begun ${period}`,
      ),
      made,
    ];
  }
  if (explained) return [sentence("Searched", explained.inputs, explained.inputCount, counted(explained.cases, "case")), made];
  const ofRun =
    run &&
    sentence(
      isAudit ? "Audited" : "Scored",
      run.inputs,
      run.inputCount,
      `${run.summary.state ? "with those that the state holds, " : ""}${size(runLog.cases, runLog.events)}`,
      days(run.period),
    );
  const ofModel = model.traces
    ? sentence("Learned from", model.input, model.inputs, size(model.traces, model.events))
    : "The model was not learned from a log. ";
  const comparedWith = ({ model: second, inputs }) =>
    second.traces
      ? sentence("Compared with a model of", second.input, second.inputs, size(second.traces, second.events))
      : inputs.length > 0 && ["Compared with ", inputNames(inputs), ". "];
  return [ofRun, !isAudit && ofModel, diff && comparedWith(diff), made];
}

const skippedText = (rows, events, name) =>
  rows > 0 &&
  `${capitalised(counted(rows, "bad row"))} of ${name} skipped, against ${counted(events, "event")} read.`;

/** What limits the verdicts of `score`. */
function scoreCaveats() {
  const { model } = report,
    { false_alarm_rate: rate } = run.summary;
  const faults = { finds_new_event: "one new event", finds_misplaced_event: "one event out of place" };
  const missed = Object.entries(faults)
    .filter(([key]) => (model[key] ?? 1) < RELIABLE)
    .map(
      ([key, fault]) =>
        `${model[key] < 0.01 ? "nearly all" : `about ${percent(1 - model[key])} of`} cases with ${fault}`,
    );
  const isRateResolved = rate * (model.traces + 1) >= 1;
  return [
    run.running && "Cases may still be running, so their ends are not judged.",
    missed.length > 0 && `The training log is small or varied: the model misses ${missed.join(" and ")}.`,
    model.traces < FEW_CASES &&
      `The model rests on only ${counted(model.traces, "case")}, and may flag ${isRateResolved ? `${percent(rate)} of` : "many"} normal ones.`,
  ];
}

function caveats() {
  const { model, training, changes } = report;
  const isWholeLog = training.origin === "kept" && training.cases - training.began_earlier === model.traces;
  return [
    ...new Set([...(run?.summary.warnings ?? []), ...(report.warnings ?? [])]),
    run && skippedText(run.skippedRows, run.events, runLog.name),
    !isOneLog && skippedText(finding?.skippedRows ?? model.skipped_rows, model.events, trainingLog.name),
    ...(isAudit ? [] : run ? scoreCaveats() : changes ? changesCaveats(changes) : explained ? explainedCaveats() : []),
    !isOneLog && !isWholeLog && trainingOrigin(),
    !isOneLog && timesOrigin(),
  ].filter(Boolean);
}

put(byId("verdict"), verdict());
put(byId("made-from"), madeFrom());
put(byId("caveats"), caveats().map((text) => html("li", {}, text)));
