// The changes of a log along its cases, with the course of the surest step of the chosen one.

const timeline = byId("timeline");
const PLOT = { left: 76, right: 12, top: 18, bottom: 84, height: 102 }; // pixels
const TICK_ROOM = 150,
  DIGIT_WIDTH = 7,
  NUMBER_GAP = 7;

const chosenSeries = new Map(); // of each change that has two

const seriesName = (series) => [
  series.kind === "wait" ? "Usual wait for " : "Share of ",
  eventChip(series.event),
  " ",
  whereText(series),
];

function drawTimeline() {
  const { bins, changes, cases } = report.changes ?? {};
  if (!changes?.length) return;
  shown.change ??= surestFirst(changes)[0];
  timeline.hidden = false;
  const all = shown.change.series,
    series = chosenSeries.get(shown.change) ?? all.at(isWaitSurest(shown.change) ? -1 : 0);
  const other = all.find((each) => each !== series);
  function showOther() {
    chosenSeries.set(shown.change, other);
    drawTimeline();
    timeline.querySelector("button").focus();
  }
  const caption = html(
    "figcaption",
    {},
    html("b", {}, `Change ${changes.indexOf(shown.change) + 1}`),
    series && html("span.series-name", {}, seriesName(series)),
    other && link(`Show the ${other.kind}`, showOther),
  );
  const width = timeline.clientWidth - 32,
    x = (caseNumber) => PLOT.left + ((width - PLOT.left - PLOT.right) * (caseNumber - 1)) / cases;
  const plot = [axis(bins, x, width), moments(changes, x), series && seriesLine(series, bins, x, width)];
  put(
    timeline,
    caption,
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${PLOT.height}`, role: "img", "aria-label": "Timeline of the changes" },
      plot,
    ),
  );
}

/** The axis runs evenly over the cases. Where the log has dates, it names when those began. */
function axis(bins, x, width) {
  const days = (Date.parse(bins.at(-1).end) - Date.parse(bins[0].start)) / 86400e3;
  const label = ({ start, first_case: number }) =>
    !start ? `case ${whole(number)}` : days > 10 ? start.slice(0, 10) : momentText(start);
  const every = Math.ceil((bins.length * TICK_ROOM) / width);
  const ticks = bins.filter((bin, at) => at % every === 0 && x(bin.first_case) < width - TICK_ROOM / 1.5);
  return [
    svg("line", { x1: PLOT.left, x2: width - PLOT.right, y1: PLOT.bottom, y2: PLOT.bottom }),
    ticks.map((bin) => [
      svg("line", { x1: x(bin.first_case), x2: x(bin.first_case), y1: PLOT.bottom, y2: PLOT.height }),
      svg("text", { x: x(bin.first_case) + 3, y: PLOT.height - 5 }, label(bin)),
    ]),
  ];
}

/** A line at each change, in a band as wide as the change was gradual. The surest are numbered, as far as there is room. */
function moments(changes, x) {
  const room = DIGIT_WIDTH * String(changes.length).length + NUMBER_GAP,
    numbered = [];
  for (const change of [shown.change, ...surestFirst(changes)])
    if (numbered.every((other) => Math.abs(x(other.case_number) - x(change.case_number)) >= room)) numbered.push(change);
  return changes.map((change, at) => {
    const middle = x(change.case_number),
      isChosen = change === shown.change;
    const [from, to] = change.gradual
      ? [x(change.gradual.first_case), x(change.gradual.last_case)]
      : [middle - 3, middle + 3];
    return svg(
      "g",
      { class: isChosen ? "moment chosen" : "moment", onclick: () => visit(changePage(change)) },
      svg("title", {}, whenText(change)),
      svg("rect", { x: from, width: to - from, y: PLOT.top - 4, height: PLOT.bottom - PLOT.top + 4 }),
      svg("line", { x1: middle, x2: middle, y1: PLOT.top - 4, y2: PLOT.bottom }),
      numbered.includes(change) && svg("text", { x: middle, y: PLOT.top - 7, "text-anchor": "middle" }, at + 1),
    );
  });
}

/** The line breaks where the step is absent. */
function seriesLine({ kind, values }, bins, x, width) {
  const highest = Math.max(...values) || 1,
    text = kind === "wait" ? duration : percent;
  const y = (value) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * value) / highest;
  const moves = values.map((value, at) => {
    const point = `${x((bins[at].first_case + bins[at].last_case + 1) / 2)},${y(value)}`;
    return value === null ? "" : (values[at - 1] ?? null) === null ? `M${point}h0` : `L${point}`;
  });
  return [
    svg("line", { x1: PLOT.left, x2: width - PLOT.right, y1: PLOT.top, y2: PLOT.top }),
    [0, highest].map((value) =>
      svg("text", { x: PLOT.left - 5, y: y(value) + 4, "text-anchor": "end" }, text(value)),
    ),
    svg("path", { class: "series", d: moves.join("") }),
  ];
}

addEventListener("resize", drawTimeline);
