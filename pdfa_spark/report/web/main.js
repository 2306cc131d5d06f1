// Open the page on its most telling panel.

const showOpening = report.changes ? showChanges : report.scores ? showAnomalies : showTraces;

put(
  byId("figures"),
  report.figures.map(([number, noun]) =>
    html("span", {}, html("b", {}, whole(number)), ` ${noun}${number === 1 ? "" : "s"}`),
  ),
);
if (report.changes) addTab("Changes", showChanges);
if (report.scores) addTab("Anomalies", showAnomalies);
addTab("Trace", showTraces);
addTab("State", showState);
await showOpening();
document.body.dataset.ready = performance.now();
