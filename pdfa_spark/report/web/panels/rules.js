// A result of `explain`: its rules, each on the arrow that it decides, or on the box after which it holds.

const explained = report.explained;
const CONDITION_LENGTH = 44; // characters on the graph
const PERIODS_LISTED = 5;

const isOfTime = (rule) => rule.share_with === null;
const ruleTone = (rule) => (isOfTime(rule) ? "wait" : rule.share_with > rule.share_without ? "more" : "less");

/** The figures with the condition and without it. Of waits, the means if the medians are alike. */
function ruleFigures(rule) {
  if (!isOfTime(rule)) return { values: [rule.share_with, rule.share_without], text: (share) => percent(share, 3) };
  const values = rule.text.includes("on average") ? [rule.mean_wait_with, rule.mean_wait_without] : [rule.wait_with, rule.wait_without];
  return { values, text: duration };
}

function ruleCaption(rule) {
  const { values, text } = ruleFigures(rule),
    number = explained.rules.indexOf(rule) + 1;
  const name = rule.attribute.replace(/^<(.*)>$/, "$1"); // as in <hour>
  const letters = [...`${rule.given ? `${rule.given} and ` : ""}${name} ${rule.condition}`];
  const condition = letters.slice(0, CONDITION_LENGTH).join("") + (letters.length > CONDITION_LENGTH ? "…" : "");
  const figures = values.map((value) => text(value)).join(" vs ");
  return html(`span.rule.${ruleTone(rule)}`, {}, number > 0 && `${number}. `, userText(condition), `: ${figures}`);
}

/** Rules go by event, so only the graph of events has them. */
const rulesSpotlight = (rules) => (view) => {
  if (view !== views.events || !rules.length) return {};
  const placeOf = ({ after, event, changes }) => {
    const step = stepOfPair({ previous: after, event });
    return changes === "next" || changes === "wait" ? step : step.source;
  };
  const byPlace = new Map();
  for (const rule of rules) remembered(byPlace, placeOf(rule), () => []).push(rule);
  const marks = [...byPlace].map(([place, own]) => ({ place, tone: ruleTone(own[0]), caption: own.map(ruleCaption) }));
  const [ofSteps, ofBoxes] = ["steps", "boxes"].map((kind) => marks.filter(({ place }) => place.kind === kind));
  return {
    marked: [...joined(view, [...byPlace.keys()]), ...ofSteps.map((mark) => ({ ...mark, step: mark.place }))],
    notes: new Map(ofBoxes.map((mark) => [mark.place, mark])),
    focus: marks[0].place.source ?? marks[0].place,
  };
};

function ruleCard(rule) {
  const { values, text } = ruleFigures(rule),
    number = explained.rules.indexOf(rule) + 1,
    full = isOfTime(rule) ? Math.max(...values) : 1;
  const side = (label, cases, value) =>
    barRow(html("span.note", {}, `${label}, in ${counted(cases, "case")}`), [text(value)], value / full);
  const content = [
    html("span.cause", {}, number > 0 && html("b", {}, `${number}. `), userText(rule.text)),
    html("span.sides", {}, side("With it", rule.cases, values[0]), side("Without", rule.cases_without, values[1])),
    html("span.note", {}, sureness(rule), rule.gives_away && ". It gives the outcome away"),
  ];
  return choiceCard(content, () => ({ view: views.events, spotlight: rulesSpotlight([rule]) }));
}

function explainedVerdict() {
  const { target, cases, share, wait, rules, periods, unlisted } = explained;
  const none = periods.length ? "No rule but those of the date" : "No rule";
  const found = html("b", {}, rules.length ? `${unlisted ? "The strongest " : ""}${counted(rules.length, "rule")}` : none);
  const of = ` in ${counted(cases, "case")}.`;
  if (target === null) return [found, ` on the branches and long waits${of}`];
  const figure = share !== null ? `${percent(share, 3)} overall` : wait !== null ? `usually ${duration(wait)}` : "never seen";
  return [found, " on ", userText(target), ` (${figure})${of}`];
}

function explainedCaveats() {
  const { rules, cases, sampled, case_attributes: ofCases } = explained;
  const telling = new Set(rules.filter((rule) => rule.gives_away).map((rule) => rule.attribute));
  return [
    ...[...telling].map((name) => ["“", userText(name), "” gives the outcome away. If it is filled in afterwards, no rule on it explains anything."]),
    rules.some((rule) => ofCases.includes(rule.attribute) && !rule.gives_away) &&
      "The log does not tell when a case attribute was filled in. Check that it was known by then.",
    sampled < cases && `Rules were sought in ${whole(sampled)} of the cases, and counted in all.`,
  ];
}

function rulesPage() {
  const { rules, periods, unlisted, between, attributes, ids } = explained;
  const names = (columns) => separated(columns.map((name) => userText(name)), ", ");
  const content = [
    title(rules.length ? "Rules, strongest first" : `No value makes a difference${periods.length ? " beyond the date" : ""}`),
    rules.length > 0 && note("Each is an association, and need not be a cause. Pick one to see it alone."),
    between &&
      note(
        eventChip(between.second), " follows ", eventChip(between.first),
        ` in ${counted(between.cases, "case")}, and comes before it in ${whole(between.reversed_cases)}.`,
      ),
    html("div.rules", {}, growingList(rules, ruleCard, CHANGES_JOINED)),
    rules.some((rule) => rule.text.includes("in like cases")) &&
      note("“Like cases” are those of the same date and path, which the earlier rules treat alike."),
    periods.length > 0 && [heading("What the date explains, which no attribute is credited with"), growingList(periods, ruleCard, PERIODS_LISTED)],
    unlisted > 0 && note(`The option --top lists ${whole(unlisted)} more.`),
    cutCases(explained, "They count only as far as they were seen."),
    note("Columns looked at: ", attributes.length ? names(attributes) : "none", ".", ids.length > 0 && [" Left out as ids: ", names(ids), "."]),
  ];
  const drawn = rules.length ? rules.slice(0, CHANGES_JOINED) : periods.slice(0, PERIODS_LISTED);
  return { tab: "Rules", content, view: views.events, spotlight: rulesSpotlight(drawn) };
}
