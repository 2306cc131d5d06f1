// One state: how it is reached, what follows, and what sets it apart.

const FOLLOWERS = 6,
  ENTRIES = 3;

const stateChip = (state) => html("span.event.place", { title: `state ${state}` }, stateName(state));
const placeText = (state) =>
  state === START
    ? " at the start"
    : [stateEvent(state) === undefined ? " in " : " after ", stateChip(state)];

let lastState = START;

function showState(state = lastState, listed = FOLLOWERS) {
  lastState = state;
  const visits = states.visits[state],
    ends = states.ends[state],
    way = wayTo(state);
  const all = edgesFrom(state).filter((edge) => edge.event !== null),
    followers = all.slice(0, listed);
  const others = visits - followers.reduce((sum, edge) => sum + edge.count, ends);
  const row = (label, count, onclick) =>
    barRow(label, [whole(count), html("b", {}, percent(count / visits))], count / visits, { onclick });
  const entries = busiestEdges((at) => flow.targets[at] === state, ENTRIES);

  showPanel(
    "State",
    html("h2.title", {}, stateName(state)),
    note(
      stateEvent(state) !== undefined && `State ${state}, `,
      `${counted(visits, "visit")}. `,
      ends ? `Traces end here ${counted(ends, "time")} (${percent(ends / visits)}).` : "No trace ends here.",
    ),
    followers.length > 0 && heading("What follows"),
    followers.map((edge) => row(eventChip(edge.event), edge.count, () => showState(edge.target))),
    others > 1e-6 * visits &&
      (all.length > listed
        ? row(html("span.link", {}, counted(all.length - listed, "other event")), others, () =>
            showState(state, 5 * listed),
          )
        : row(html("span.note", {}, "other events"), others)),
    ends > 0 && row(eventChip(null), ends),
    heading("How it is reached"),
    state === START
      ? note("Every trace begins here.")
      : way.length
        ? [note("A shortest way:"), eventChain(way.map((edge) => edge.event))]
        : note("Only after a step too rare to have an arc of its own."),
    entries.length > 0 && note("Most often from:"),
    entries.map((edge) =>
      row(
        [
          stateChip(edge.source),
          edge.event !== stateEvent(state) && [html("span.note", {}, " on "), eventChip(edge.event)],
        ],
        edge.count,
        () => showState(edge.source),
      ),
    ),
    heading("Why it is a state of its own"),
    reason(state),
  );

  const onScreen = canvas.querySelector(`[data-state="${state}"]`);
  const untoned = (spotlight.edges ?? []).map((edge) => ({ ...edge, tone: undefined }));
  pointAt(
    onScreen
      ? { ...spotlight, selected: state, focus: state }
      : { edges: [...untoned, ...joined(way.slice(-1))], badges: spotlight.badges, selected: state },
  );
}

function reason(state) {
  if (states.kinds[state] === GROUND) {
    return note(
      "It is a ground state, not one that the learner told apart. It takes the traces whose past was too rare " +
        "for a state of its own, and remembers only their last event.",
    );
  }
  const found = report.reasons[state];
  if (!found)
    return note(
      report.reasonsCut ? "This page holds the reason only for the busiest states." : "It is the only one.",
    );
  const { neighbour, witness, exact } = found;
  const link = html("button.link", { onclick: () => showState(neighbour) }, `state ${neighbour}`);
  if (!witness) return note("No prefix tells it from ", link, ".");
  const [prefix, here, there] = witness;
  return [
    note(
      exact ? "The state most like it is " : "Of the states compared, the one most like it is ",
      link,
      ". They differ most in how often traces go on with:",
    ),
    eventChain(prefix),
    barRow("from here", percent(here), here),
    barRow(`from state ${neighbour}`, percent(there), there),
  ];
}
