// The switches above the graph, and the legend below it.

const VIEW_MEANINGS = {
  process: "A box is an event at one point of the process",
  events: "A box is an event, wherever it happens",
  journeys: "A box is an event after exactly the events that lead to it",
  stages: "A box is a stage, from the event that names it to a later box's",
};

/** Fill a switch. Each choice has a `label`, a `hint`, the fields `toShow`, and says whether it `isOn`. */
function showSwitch(name, choices) {
  const group = byId(`${name}-switch`);
  group.hidden = choices.length < 2;
  if (group.children.length !== choices.length) {
    const button = ({ label, hint, toShow }) => html("button", { title: hint, onclick: () => show(toShow) }, label);
    put(group, choices.map(button));
  }
  choices.forEach(({ isOn }, at) => group.children[at].setAttribute("aria-pressed", isOn));
}

function showViewSwitch() {
  const ofView = (view) => ({
    label: capitalised(view.name),
    hint: VIEW_MEANINGS[view.name],
    toShow: { view, calls: undefined },
    isOn: !shown.calls && view === shown.view,
  });
  const ofCalls = { label: "Calls", hint: "The services, and which calls which", toShow: { calls: usualCalls() }, isOn: Boolean(shown.calls) };
  showSwitch("view", [...(callMap ? [ofCalls] : []), ...Object.values(views).map(ofView)]);
}

/** `isAlone` says that the steps are a path, drawn without the main ones. */
function showControls(steps, marks, isAlone) {
  const { view, log } = shown;
  const ofMeasure = (measure) => ({ label: capitalised(measure), toShow: { measure }, isOn: measure === shown.measure });
  const ofLog = (each) => ({ label: each.label, hint: `Figures of ${each.name}`, toShow: { log: each }, isOn: each === log });
  showViewSwitch();
  showSwitch("measure", ["traffic", ...(log.isTimed ? ["waits"] : [])].map(ofMeasure));
  showSwitch("log", logs.map(ofLog));
  Object.assign(slider, {
    max: view.notches.length - 1,
    value: view.notch,
    disabled: isAlone || view.notches.length === 1,
  });

  put(byId("shown"), `${isAlone ? `One path, with the figures of ${log.name}` : extentOf(steps)}. ${VIEW_MEANINGS[view.name]}.`);
  put(byId("signs"), signs(marks));
}

/** How much of a log these steps show. */
function extentOf(steps) {
  const { view, log } = shown;
  if (view.name === "journeys") return `The commonest beginnings of ${log.name}`;
  if (view.name === "stages")
    return `${percent(view.caseShares[view.notch])} of the cases of ${trainingLog.name} keep to these arrows`;
  const seenSteps = log.events + log.cases - log.open - log.began_earlier;
  return `${percent(sum(steps, (step) => countOf(step, log)) / seenSteps || 0)} of the steps of ${log.name}`;
}

/** Only the signs that are on the screen are explained. */
function signs({ badges }) {
  const onScreen = sum(drawnBoxes(), ({ box }) => badges.get(box) ?? 0);
  const all = [
    [".traffic .count", "count", `${shown.view === views.stages ? "cases" : "times"} in ${shown.log.name}`],
    [".waits .count", "waiting", "usual wait before it; darker and wider is more time in all"],
    [".stage-size", "stage", "are those of a case in the stage, on average"],
    [".tag.earlier", "earlier", "cases that began before the input"],
    [".tag.open", "open", "cases that may still go on"],
    [".loop", "loop", "repeats"],
    [".goes-on", "dots", "most that follows is hidden"],
    [".badge", "badge", `cases of ${runLog?.name} flagged ${shown.view === views.stages ? "in" : "right after"} it (${whole(onScreen)} drawn)`],
    [".alarm", "alarm", "blamed step"],
    [".repair", "repair", "repair"],
    [".unseen", "unseen", "rare or never seen"],
    [".rule", "rule", "a rule's figure with its condition, against that without"],
    [".more", "more", "more likely"],
    [".less", "less", "less likely"],
    [".wait", "wait", report.explained ? "a rule on time" : "changed wait"],
  ];
  return all.map(
    ([selector, sign, text]) =>
      viewport.querySelector(selector) && html("span", {}, html(`i.sign.${sign}`), text),
  );
}
