// Open the page on its most telling panel, which is the first.

const offered = [
  report.changes && [report.changes.by ? "Groups" : "Changes", changesPage],
  explained && ["Rules", rulesPage],
  report.diff && ["Changes", diffPage],
  run && ["Anomalies", anomaliesPage],
  !run && nights.length > 0 && ["Runs", nightsPage],
  callMap && ["Services", servicesPage],
  ["Journeys", journeysPage],
  timedLogs.length > 0 && ["Time", timePage],
  ["Trace", tracePage],
  ["About", aboutPage],
].filter(Boolean);

for (const [name, makePage] of offered) addTab(name, makePage);
Object.assign(openers, {
  search: searchPage,
  case: (id) => casePage(heldById.get(id) ?? knownCases.find((row) => row.case === id)),
  cause: (text, accepted, previous) => causePage(causeNamed(text, accepted), previous),
  boxes: (view, id) => (id === NOT_COUNTED ? undefined : boxPage(views[view].box(id))),
  steps: (view, id) => (id === NOT_COUNTED ? undefined : stepPage(views[view].step(id))),
  service: servicePage,
  change: (at) => changePage(report.changes.changes[at]),
  contrast: (at) => contrastPage(report.changes.contrasts[at]),
});
await returnTo(ownsHistory ? history.state : undefined);
document.body.dataset.ready = performance.now();
