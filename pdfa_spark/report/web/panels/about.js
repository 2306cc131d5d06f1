// What the page was made from, and how its figures were counted.

function aboutPage() {
  const { model, diff } = report;
  const fact = (label, value) => value && barRow(label, [typeof value === "number" ? whole(value) : value]);
  const paths = (names, count) => [
    names?.map((name) => html("p.path", {}, userText(name))),
    count > names?.length && note(`and ${whole(count - names.length)} more`),
  ];
  const content = [
    run && [
      heading(isOneLog ? "The log" : "The scored log"),
      paths(run.inputs, run.inputCount),
      run.where && note("Only rows where ", userText(run.where)),
      fact("Cases", run.summary.traces),
      fact("Events", run.events),
      fact("First event", run.period[0] && `${run.period[0]} UTC`),
      fact("Last event", run.period[1] && `${run.period[1]} UTC`),
      fact("Bad rows skipped", run.skippedRows || undefined),
      note(
        `Its figures count every case. The page holds the id of ${run.statuses ? "each" : counted(heldCases.length, "case")}, `,
        `and the events of ${whole(heldCases.length)}, so share it as you would the log.`,
      ),
    ],
    finding && [heading("The log"), paths(finding.inputs, finding.inputCount), fact("Cases", finding.cases)],
    heading(isAudit || finding ? "The model that was learned from it" : "The model"),
    paths(model.input, model.inputs),
    fact("Cases learned", model.traces),
    fact("Events", model.events),
    fact("Kinds of event", model.symbols),
    fact("States", model.states),
    fact("Bad rows skipped", model.skipped_rows || undefined),
    fact("Runaway cases left out", model.runaway_cases || undefined),
    !isOneLog && note(trainingOrigin(), " ", timesOrigin()),
    diff?.inputs.length > 0 && [heading("The second model"), paths(diff.inputs)],
    heading("The graphs"),
    Object.keys(views).map((name) => html("p", {}, html("b", {}, capitalised(name)), `. ${VIEW_MEANINGS[name]}.`)),
    note(
      "In the process, an event has a box for each state of the model that it leads to. A usual wait is the median, ",
      "to within 4%. Drag or use the arrow keys to pan, and scroll, pinch or press + and − to zoom.",
    ),
  ];
  return { tab: "About", content };
}

/** From what the training log's figures were counted. */
function trainingOrigin() {
  const { origin, cases, events } = report.training;
  const size = `${counted(cases, "case")} with ${counted(events, "event")}`;
  return {
    kept: `Figures of ${trainingLog.name} are counted from the ${size} that the model keeps.`,
    sampled: "Figures marked ≈ are estimated from the sample of cases that the model keeps.",
    generated: `The model keeps no training cases, so the figures are counted from ${size} that it generated.`,
  }[origin];
}

function timesOrigin() {
  const { isTimed, timeMark, timedCases } = trainingLog;
  return isTimed && timeMark && `Times marked ≈ are those of a sample of ${counted(timedCases, "case")}.`;
}
