// Flagged cases by cause. A cause is a reason of `score` with its event, wherever that happened.

const isCountFault = ({ reason }) => reason === "too few" || reason === "too many";
const isAboutOrder = ({ reason }) =>
  ["unexpected event", "new event", "stopped early", "overdue"].includes(reason);
const isSlow = ({ reason }) => reason === "too slow" || reason === "overdue";

/** The event that a row's reason is about. Too few are blamed on the end, and `expected` is "more EVENT". */
const subjectOf = (row) => (row.reason === "too few" ? row.expected.replace(/^more /, "") : row.event);

/** For an unusual value, `repair` only describes it. */
const editText = (row) => (row.attribute ? null : row.repair);

/** As in its summary, an audit goes by the repair, whichever event that made look odd. */
const goesByRepair = (row) => isAudit && Boolean(editText(row));
const causeKey = (row) =>
  goesByRepair(row) ? row.repair : [row.reason, row.attribute, subjectOf(row)].join("\0");

/** Rows of report/causes.py in groups with a `key`, `rows` and their total `count`, largest first. */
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

const causeRows = run ? rowsOf(await unpack(run.causes)) : [];
const causes = grouped(causeRows, causeKey);

/** For each box of a graph, how many of these rows' cases were blamed on what came right after it. */
function badgesOf(rows, view) {
  const placed = grouped(rows, (row) => row[view.name]).filter(({ key }) => key >= 0);
  return new Map(placed.map(({ key, count }) => [view.box(key), count]));
}

/** A cause in words, from one of its rows or cases. */
const causeText = (row) =>
  goesByRepair(row) ? ["Slip: ", userText(row.repair, "bdi.slip")] : reasonText(row);

function reasonText(row) {
  const subject = subjectOf(row);
  const openings = { "unexpected event": "Unexpected", "too slow": "Too slow:", "too fast": "Too fast:" };
  if (row.attribute) return ["Unusual ", userText(row.attribute), " at ", eventChip(subject)];
  if (subject === null) return capitalised(row.reason);
  return [openings[row.reason] ?? capitalised(row.reason), " ", eventChip(subject)];
}

const reasonWithPlace = (row) => [reasonText(row), !isCountFault(row) && [" ", afterText(row.previous)]];
const causeWithPlace = (row) => (goesByRepair(row) ? causeText(row) : reasonWithPlace(row));
