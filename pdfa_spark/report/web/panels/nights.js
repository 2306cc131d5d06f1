// The runs of a state: their alarms as a small chart, and cases that have stopped moving.

const nights = report.nights ?? [];
const NIGHTS_DRAWN = 60;

const nightName = ({ now }) => (now ? momentText(now) : "No time");

/** On how many of the runs before this one a cause was among the largest. */
function earlierNights({ id }) {
  const earlier = nights.slice(0, -1).filter((night) => night.causes.some((cause) => cause.id === id));
  const since = earlier[0]?.now && `, first on ${earlier[0].now.slice(0, 10)}`;
  return earlier.length > 0 && html("span.note", {}, `Also in ${counted(earlier.length, "earlier run")}`, since);
}

function nightText(night) {
  const { alarms, cases, verdict, expected_alarms: expected, causes } = night;
  const largest = causes.find((cause) => !cause.accepted);
  return [
    html("b", {}, `${nightName(night)}: ${verdict}. `),
    `${counted(alarms, "alarm")} in ${counted(cases, "case")}, where chance gives ${rough(expected)}.`,
    largest && [" Largest cause: ", userText(largest.text), `, in ${counted(largest.cases, "case")}.`],
  ];
}

/** A bar for each run's alarms, with a tick at the number that chance gives. */
function nightsChart() {
  if (!nights.length) return undefined;
  const drawn = nights.slice(-NIGHTS_DRAWN),
    [width, left, top, bottom] = [360, 34, 6, 50];
  const highest = Math.ceil(Math.max(1, ...drawn.flatMap((night) => [night.alarms, night.expected_alarms])));
  const room = (width - left) / drawn.length,
    barWidth = Math.min(18, 0.8 * room);
  const y = (alarms) => bottom - 2 - ((bottom - top - 2) * alarms) / highest;
  const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
  const told = note("Point at a run for its figures. A tick is what chance gives.");
  const bar = (night, at) => {
    const x = left + room * at + (room - barWidth) / 2,
      tell = () => void put(told, nightText(night));
    return svg(
      "g",
      { class: `night ${night.verdict}`, onpointerenter: tell, onclick: tell },
      svg("title", {}, `${nightName(night)}: ${night.verdict}, ${counted(night.alarms, "alarm")}`),
      svg("rect", { class: "grip", x: left + room * at, width: room, y: 0, height: bottom }),
      svg("rect", { x, width: barWidth, y: y(night.alarms), height: bottom - y(night.alarms) }),
      svg("line", { x1: x - 1, x2: x + barWidth + 1, y1: y(night.expected_alarms), y2: y(night.expected_alarms) }),
    );
  };
  const day = (night) => night.now?.slice(0, 10);
  const verdicts = ["abnormal", "unsure"].map((verdict) => [verdict, drawn.filter((each) => each.verdict === verdict)]);
  return html(
    "div.nights",
    {},
    heading(
      `Alarms in the last ${counted(drawn.length, "run")}`,
      verdicts.map(([verdict, some]) => some.length > 0 && html(`span.note.${verdict}`, {}, `${some.length} ${verdict}`)),
    ),
    svg(
      "svg",
      { class: "histogram", viewBox: `0 0 ${width} ${bottom + 14}`, role: "img", "aria-label": "Alarms by run" },
      [0, highest].map((alarms) => label(left - 5, y(alarms) + 4, "end", short(alarms))),
      drawn.map(bar),
      drawn.length > 1 && label(left, bottom + 12, "start", day(drawn[0])),
      label(width, bottom + 12, "end", day(drawn.at(-1))),
    ),
    told,
  );
}

/** Without a log, the runs are all that the page has of a state. */
function nightsPage() {
  const row = (night) => html("p", {}, nightText(night));
  const card = (cause) =>
    html("div.card", {}, html("b.size", {}, whole(cause.cases)), " ", userText(cause.text, "bdi.cause"), acceptLine(cause));
  const { causes } = nights.at(-1);
  const content = [
    nightsChart(),
    causes.length > 0 && [heading("The largest causes of the last run"), causes.map(card)],
    heading("Runs, latest first"),
    growingList([...nights].reverse(), row),
  ];
  return { tab: "Runs", content };
}

function standstill() {
  const { state } = run.summary;
  const row = (label, { moved, expected_to_move: expected }) =>
    barRow(label, [`${whole(moved)} moved, of about ${whole(expected)} expected`]);
  return (
    state?.standstill && [
      heading("Held cases are at a standstill"),
      row("In all", state),
      growingList(state.stalled_after, (each) => row(afterText(each.event), each), 5),
    ]
  );
}
