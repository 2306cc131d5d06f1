// Open the page on its most telling panel, which is the first.

const offered = [
  report.changes && [report.changes.by ? "Groups" : "Changes", changesPage],
  report.diff && ["Changes", diffPage],
  run && ["Anomalies", anomaliesPage],
  ["Journeys", journeysPage],
  timedLogs.length > 0 && ["Time", timePage],
  ["Trace", tracePage],
  ["About", aboutPage],
].filter(Boolean);

for (const [name, makePage] of offered) addTab(name, makePage);
const [[, openingPage]] = offered;
await visit(openingPage());
document.body.dataset.ready = performance.now();
