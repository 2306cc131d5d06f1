// Parts that several panels share. Figures stand in a column for each log.

/** The heads of the columns, beside a heading. */
const columnHeads = (text, someLogs = logs) =>
  html(
    "div.row.heads",
    {},
    html("h2.label", {}, text),
    someLogs.map((log) => html("span.figure", {}, log.label)),
  );

const countText = (count, log) => `${count ? log.mark : ""}${whole(count)}`;

/** A count in a log, with its share of a total. */
const shareCell = (count, total, log) => [
  html("span.number", {}, countText(count, log)),
  html("b", {}, total ? percent(count / total) : "–"),
];

/** A row with a count in each log, as a share of the count of `among`. */
function shareRow(label, countIn, among, onclick) {
  const cells = logs.map((log) => shareCell(countIn(log), countOf(among, log), log));
  return barRow(label, cells, countIn(logs[0]) / countOf(among, logs[0]), onclick);
}

/** How often a box or step was passed, in how many cases, and after what wait. */
function figureTable(place) {
  const row = (label, cellOf) => barRow(label, logs.map(cellOf));
  const wait = (label, column) =>
    logs.some((log) => figure(place, log, column) >= 0) &&
    row(label, (log) => timeOf(place, log, column));
  const isSampled = logs.some((log) => log.isTimed && log.timeMark);
  return html(
    "div.figures",
    {},
    columnHeads(""),
    !(place.kind === "boxes" && isStart(place)) &&
      row("Times", (log) => html("span.number", {}, countText(countOf(place, log), log))),
    row("Cases", (log) => shareCell(figure(place, log, "cases"), log.cases, log)),
    wait("Usual wait before it", "waitMedian"),
    wait("9 in 10 waits within", "waitHigh"),
    isSampled &&
      logs.some((log) => figure(place, log, "waitNumber") > 0) &&
      row(html("span.note", {}, "Waits that these rest on"), (log) => whole(figure(place, log, "waitNumber") || 0)),
  );
}

const caseLink = (held) => link(userText(held.case), () => visit(casePage(held)));

/** What opens the `example` of a row, if the page holds that case. */
const exampleOpener = ({ example }) => heldCases[example] && (() => visit(casePage(heldCases[example])));

/** Links to cases of the judged log that pass a box or a step. */
function exampleLinks(place) {
  if (!run) return undefined;
  const examples = examplesOf(place),
    cases = figure(place, runLog, "cases");
  if (!cases) return note(`No case of ${runLog.name} passes here.`);
  if (!examples.length) return note("The page holds example cases only for the busier steps.");
  const opening = examples.length < cases ? "Cases such as" : cases > 1 ? "Cases" : "Case";
  return html("p.options.examples", {}, html("span.note", {}, opening), examples.map(caseLink));
}

/** A case in a list, with its verdict. */
function caseRow(row) {
  const isAlarm = row.status === "flagged" || row.status === "flagged earlier";
  const verdict = isAlarm ? html("span.flagged", {}, row.reason ?? "flagged") : row.status === "normal" ? "not flagged" : "accepted";
  const seconds = report.areTrees ? row.own_time : row.waited;
  const wait = isSlow(row) && seconds !== null && ` ${duration(seconds)}`;
  const extent = [row.began_earlier && "began earlier", row.open && ["open", row.last !== null && [" after ", eventChip(row.last)]]].filter(Boolean);
  const label = [userText(row.case, "bdi.link"), extent.length > 0 && html("span.note", {}, " ", separated(extent, ", "))];
  return barRow(label, [[verdict, wait]], undefined, () => visit(casePage(row)));
}

/** `expected` of `score`: names that " | " joins. */
function expectedChips(expected) {
  const names = expected.split(" | ").map((name) => (name === END_NAME ? null : name));
  const areKnown = names.every((name) => symbolOf(name) !== UNKNOWN);
  return areKnown ? separated(names.map(eventChip), " or ") : userText(expected);
}

function copyButton(label, text) {
  const button = html("button.button", {}, label);
  button.onclick = () => {
    // The older way of copying also works from a file or a notebook's frame.
    const field = html("textarea.offscreen", {}, text);
    button.after(field);
    field.select();
    put(button, document.execCommand("copy") ? "Copied" : "The browser refused");
    field.remove();
    button.focus();
    setTimeout(() => put(button, label), 1500);
  };
  return button;
}
