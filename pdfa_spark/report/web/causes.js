// The causes of the summary, and the places where their alarms were raised (report/causes.py).

const NEW_EVENT = "new event ";
const causes = run?.summary.causes ?? [];
const newEvents = run?.summary.new_events ?? [];
const placeRows = run ? rowsOf(await unpack(run.causePlaces)) : [];

/** Rows with a `count` in groups with a `key`, `rows` and their total `count`, largest first. */
function grouped(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row),
      group = remembered(groups, key, () => ({ key, rows: [], count: 0 }));
    group.rows.push(row);
    group.count += row.count;
  }
  return [...groups.values()].sort((a, b) => b.count - a.count);
}

const placesByCause = new Map(grouped(placeRows, (row) => row.cause).map((group) => [group.key, group]));
const placeRowsOf = ({ text, accepted }) => (!accepted && placesByCause.get(text)?.rows) || [];
const isNewEvent = (text) => text.startsWith(NEW_EVENT);

/** The cause with these words, be it too small for the summary to list, or a new event that flags no case. */
function causeNamed(text, accepted = false) {
  const listed = causes.find((cause) => cause.text === text && cause.accepted === accepted);
  const placed = !accepted && placesByCause.get(text),
    event = newEvents.find(({ event }) => NEW_EVENT + event === text);
  if (listed || !(placed || event)) return listed;
  const id = placed ? placed.rows[0].cause_id : undefined;
  return { text, id, cases: event?.cases ?? placed.count, accepted, examples: [] };
}

/** Whether a cause is part of why the run is not normal. The others' alarms are no more than chance gives. */
const isToBlame = (text) =>
  isAudit || isDoubtful || run.summary.excess_alarms || (run.summary.excess_new_events && isNewEvent(text));

/** For each box of a graph, how many of these rows' cases were blamed on what came right after it. */
function badgesOf(rows, view) {
  const placed = grouped(rows, (row) => row[view.name]).filter(({ key }) => key >= 0);
  return new Map(placed.map(({ key, count }) => [view.box(key), count]));
}

const isCountFault = ({ reason }) => reason === "too few" || reason === "too many";
const isAboutOrder = ({ reason }) =>
  ["unexpected event", "new event", "stopped early", "overdue"].includes(reason);
const isSlow = ({ reason }) => reason === "too slow" || reason === "overdue";

/** The `reason` of a row of `score`, with its event. Too few are blamed on the end, and expect "more EVENT". */
function reasonText(row) {
  const subject = row.reason === "too few" ? row.expected.replace(/^more /, "") : row.event;
  const openings = { "unexpected event": "Unexpected", "too slow": "Too slow:", "too fast": "Too fast:" };
  if (row.attribute) return ["Unusual ", userText(row.attribute), " at ", eventChip(subject)];
  if (subject === null) return capitalised(row.reason);
  return [openings[row.reason] ?? capitalised(row.reason), " ", eventChip(subject)];
}

const reasonWithPlace = (row) => [reasonText(row), !isCountFault(row) && !report.areTrees && [" ", afterText(row.previous)]];

const suspects = run?.summary.slow_services ?? []; // worst first
