// A trace, typed or picked: its path, and the surprise at each step.

const STEPS_LISTED = 200;
const FULL_BAR_BITS = 16;
const SURPRISING_BITS = 7; // less than 1 in 128

const traceInput = html("textarea", {
  id: "trace-input",
  rows: 2,
  spellcheck: "false",
  "aria-label": "A trace",
  placeholder: "Type a trace: its events, with commas or spaces between them",
  oninput: afterPause(() => showSteps({ events: parseTrace(traceInput.value) }), 250),
});
const traceResult = html("div", { id: "trace-result" });

const namesByLength = [...report.events].filter(Boolean).sort((a, b) => b.length - a.length);

/** Names may hold spaces and commas, so at each place the longest known name wins. */
function parseTrace(text) {
  const separators = /^[\s,→]*/,
    word = /[,→\n]/.test(text) ? /^[^,→\n]+/ : /^\S+/;
  const events = [];
  while ((text = text.replace(separators, ""))) {
    const unknown = text.match(word)[0].trimEnd();
    const known = namesByLength.find(
      (name) => text.startsWith(name) && /^[\s,→]?$/.test(text.charAt(name.length)),
    );
    events.push(known ?? unknown);
    text = text.slice(events.at(-1).length);
  }
  return events;
}

function showTraces() {
  showPanel("Trace", traceInput, traceResult);
  showSteps({ events: parseTrace(traceInput.value) });
}

/** `trace` has `events`, and from scored data a `title`, a `cause`, the `position` that is to blame, and whether it is `cut`. */
function showTrace(trace) {
  traceInput.value = trace.events.join(", ");
  showPanel("Trace", traceInput, traceResult);
  showSteps(trace);
}

function typicalTraces() {
  const row = ({ events, probability }) =>
    barRow(
      events.length ? eventChain(events, 9) : "a trace with no events",
      percent(probability),
      probability / report.typical[0].probability,
      { onclick: () => showTrace({ events }) },
    );
  return (
    report.typical.length > 0 && [heading("Or pick one of the likeliest traces"), report.typical.map(row)]
  );
}

async function showSteps({ events, title, cause, position, cut }) {
  if (!events.length && !title) {
    put(traceResult, typicalTraces());
    return pointAt({});
  }
  const steps = await walk(cut ? events : [...events, null]);
  const worst = steps.reduce((best, step, at) => (step.bits > steps[best].bits ? at : best), 0);
  const blamed = position ? position - 1 : steps[worst].bits > SURPRISING_BITS ? worst : undefined;
  const first = Math.max(0, Math.min((blamed ?? 0) - STEPS_LISTED / 2, steps.length - STEPS_LISTED));
  const row = ({ edge, bits }, at) => {
    const step = barRow(
      [html("span.position", {}, first + at + 1), eventChip(edge.event)],
      bitsText(bits),
      bits / FULL_BAR_BITS,
      {
        onclick: () =>
          pointAt({
            ...spotlight,
            selected: edge.target === NOWHERE ? edge.source : edge.target,
            focus: undefined,
          }),
      },
    );
    step.classList.add("step", first + at === blamed ? "alarm" : "plain");
    return step;
  };
  const next = steps.at(-1).edge.event === null ? edgesFrom(steps.at(-1).edge.source) : [];
  const append = ({ event }) =>
    html("button.link", { onclick: () => showTrace({ events: [...events, event] }) }, eventChip(event));
  const options = next.filter(({ event }) => event !== null).slice(0, 4);

  put(
    traceResult,
    html(
      "p.options",
      {},
      html("button.link", { onclick: () => showTrace({ events: [] }) }, "Clear"),
      !title && options.length > 0 && [html("span.note", {}, "or add"), options.map(append)],
    ),
    heading(title ?? "Surprise at each step"),
    cause && html("div.cause", {}, cause),
    !cut &&
      note(
        `The least likely step is number ${worst + 1}, at ${bitsText(steps[worst].bits)}. Each bit halves the chance.`,
      ),
    report.approximate &&
      html(
        "p.caveat",
        {},
        "These figures are approximate, since the model is too large " +
          "to go into this page whole. The score command gives the exact ones.",
      ),
    cut &&
      html(
        "p.caveat",
        {},
        `This page holds only the first ${whole(events.length)} events of the trace. `,
        `Its blamed event is number ${whole(position)}.`,
      ),
    steps.length > STEPS_LISTED &&
      note(`Steps ${whole(first + 1)} to ${whole(first + STEPS_LISTED)} of ${whole(steps.length)}:`),
    steps.slice(first, first + STEPS_LISTED).map(row),
  );
  const alarm = traceResult.querySelector(".alarm"),
    panel = byId("panel");
  if (title && alarm) panel.scrollTop = alarm.offsetTop + 120 - panel.clientHeight;

  const edges = steps.map(({ edge, bits }, at) =>
    at === blamed ? { ...edge, tone: "alarm", caption: bitsText(bits) } : { ...edge, tone: "path" },
  );
  pointAt({ edges, dim: true, focus: steps[blamed]?.edge.source });
}
