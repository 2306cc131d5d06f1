// A result of `changes`: when the process of one log changed, or how its groups of cases differ.

const groupName = (name) => (name === null ? html("i", {}, "no value") : ["“", userText(name), "”"]);
const SUREST_LISTED = 5;

// Each row of a contrast gets the names of its two groups.
for (const contrast of report.changes?.contrasts ?? [])
  for (const list of ["changes", "changed_pairs", "changed_events", "changed_waits"])
    for (const row of contrast[list] ?? []) row.sides = [contrast.against, contrast.group].map((name) => name ?? "no value");

const surestFirst = (findings) => [...findings].sort((a, b) => a.p_value - b.p_value);
const sureness = ({ p_value: p }) =>
  p < 1e-12 ? "p < 1e-12" : `p = ${p < 0.001 ? p.toExponential(0) : rough(p)}`;

function changesVerdict({ changed, changes, cases, by, contrasts, groups }) {
  if (groups?.length === 1) return ["Every case has the same ", userText(by), ", so there are no groups to compare."];
  if (changed === null) return "Too few cases to tell.";
  if (!by)
    return `${changed ? capitalised(counted(changes.length, "change")) : "No change found"} in ${counted(cases, "case")}.`;
  const differing = contrasts.filter((contrast) => contrast.differs).length;
  const [{ group, against }] = contrasts;
  const finding =
    contrasts.length === 1
      ? [groupName(group), differing ? " differs" : " is not found to differ"]
      : `${differing} of ${contrasts.length} groups ${differing === 1 ? "differs" : "differ"}`;
  const standard = contrasts.every((each) => each.against === against) ? groupName(against) : "the largest group of their time";
  return ["By ", userText(by), ", ", finding, " from ", standard, "."];
}

const changesCaveats = ({ cases, sampled, searched, mixed_cases: mixed, contrasts = [] }) => [
  contrasts.some(({ dates }) => dates === "matched") &&
    "Groups whose dates differ are compared on cases that began at about the same time.",
  ...contrasts
    .filter(({ dates, differs }) => differs && dates === "apart")
    .map(({ group }) => [groupName(group), ": No other group has cases of the same dates, so this may be a change over time."]),
  sampled < cases && `The search rests on a sample of ${counted(sampled, "case")}.`,
  searched < sampled &&
    `The search left out ${counted(sampled - searched, "case")} that the edges of the input may have cut.`,
  mixed > 0 && `${capitalised(counted(mixed, "case"))} with more than one value went by the first.`,
];

function whenText({ gradual, time, case_number: number }) {
  if (!gradual) return time ? `From ${momentText(time)}` : `From case ${whole(number)}`;
  return gradual.start
    ? `Gradually, ${momentText(gradual.start)} to ${momentText(gradual.end)}`
    : `Gradually, over cases ${whole(gradual.first_case)} to ${whole(gradual.last_case)}`;
}

/** Where a changed step lies: at a point of the process, after an event, or anywhere. */
function whereText({ prefix, previous }) {
  if (prefix) return prefix.length ? ["on some paths after ", eventChip(prefix.at(-1))] : "at the start";
  return previous === undefined ? "among all steps" : afterText(previous);
}

/** The surest share and the surest wait of a change or contrast, the surer one first. */
function headline(found) {
  const share = surestShare(found),
    [wait] = found.changed_waits ?? [];
  const lines = [
    share && [shiftLabel(share), " ", eventChip(share.event), " ", whereText(share)],
    wait && [html("b.wait", {}, waitShift(wait)), " for ", eventChip(wait.event), " ", afterText(wait.previous)],
  ].filter(Boolean);
  return (isWaitSurest(found) ? lines.reverse() : lines).map((line) => html("span.note", {}, line));
}

const findingCard = (name, found, makePage) =>
  html(
    "div.card",
    {},
    html(
      "button",
      { onclick: () => visit(makePage(found)) },
      html("span", {}, html("b.cause", {}, name), headline(found)),
    ),
  );

/** One change or contrast, with all its lists. */
async function findingPage(name, found, scope) {
  const arcs = await modelArcs();
  const horizon =
    found.horizon !== null &&
    `Cases are compared on their first ${duration(found.horizon)}, as the latest had no longer. An end means that no further event came in that time.`;
  const content = [
    title(name),
    note(scope, ` (${sureness(found)}). `, horizon),
    changeLists(arcs, found, report.changes.limit),
    note(`Each list has at most ${counted(report.changes.limit, "row")}. The option --top gives more.`),
  ];
  return { content, ...changesView(arcs, found) };
}

const changeName = (change) => `${report.changes.changes.indexOf(change) + 1}. ${whenText(change)}`;

async function changePage(change) {
  const { changes } = report.changes,
    at = changes.indexOf(change);
  const { cases, gradual, case_number: number } = change;
  const scope = gradual
    ? `Compared: ${counted(cases[0], "case")} before case ${whole(gradual.first_case)}, and ${whole(cases[1])} after case ${whole(gradual.last_case)}. Those between are left out`
    : `Compared: ${counted(cases[0], "case")} before case ${whole(number)}, and ${whole(cases[1])} from it on`;
  return { ...(await findingPage(changeName(change), change, scope)), change, address: ["change", at] };
}

const contrastName = ({ group, against }) => [groupName(group), " against ", groupName(against)];

async function contrastPage(contrast) {
  const { group, against, cases } = contrast;
  const scope = [
    `Compared: ${counted(cases[0], "case")} of `,
    groupName(against),
    `, and ${whole(cases[1])} of `,
    groupName(group),
  ];
  const page = await findingPage(contrastName(contrast), contrast, scope);
  return { ...page, address: ["contrast", report.changes.contrasts.indexOf(contrast)] };
}

async function changesPage() {
  const { by, changes, contrasts, groups, order } = report.changes;
  const findings = by ? contrasts.filter((contrast) => contrast.differs) : changes;
  const [surest] = surestFirst(findings);
  const drawn = surest ? changesView(await modelArcs(), surest) : {};
  const surestName = by ? groupName(surest?.group ?? null) : `change ${changes.indexOf(surest) + 1}`;
  const opening = [
    title(changesVerdict(report.changes)),
    note("The graph is of the whole log", drawn.spotlight && [", and marks the steps of ", surestName], "."),
  ];
  if (!by) {
    const card = (change) => findingCard(changeName(change), change, changePage);
    const cards = [
      changes.length > SUREST_LISTED && [
        html("div.surest", {}, heading(`The ${SUREST_LISTED} surest`), surestFirst(changes).slice(0, SUREST_LISTED).map(card)),
        heading("All, from the first to the last"),
      ],
      growingList(changes, card, 20),
    ];
    const inOrder = note(
      order === "start"
        ? "Cases are in order of their start, and times are UTC."
        : "Cases are in the order of the input.",
    );
    const { changed, visible_shift: shift, shortest_stretch: shortest } = report.changes;
    const limits =
      changed === false &&
      note(
        `It would show if a common choice moved by about ${rough(100 * shift)} percentage points midway. What lasts for under ${counted(shortest, "case")} does not count.`,
      );
    return { tab: "Changes", content: [opening, cards, limits, inOrder], change: surest, ...drawn };
  }
  const verdictOn = ({ name, compared }) => {
    const contrast = contrasts.find(({ group }) => group === name);
    return !compared
      ? "not compared"
      : !contrast
        ? "the reference"
        : contrast.differs
          ? "differs"
          : "no difference found";
  };
  const content = [
    opening,
    findings.map((contrast) => findingCard(contrastName(contrast), contrast, contrastPage)),
    heading("Groups"),
    growingList(groups, (group) =>
      barRow(
        [groupName(group.name), html("span.note", {}, ` ${verdictOn(group)}`)],
        [counted(group.cases, "case")],
      ),
    ),
  ];
  return { tab: "Groups", content, ...drawn };
}
