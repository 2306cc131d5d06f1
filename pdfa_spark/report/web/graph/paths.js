// A trace as a path on the graph, with its blamed step and its repair.
//
// A trace has `events` and `hasEnded`. A stretch of a longer one also has the index of its `first` event, and
// the `origin` state before that, as does one that `beganEarlier`.
// A flagged one may have a `position`, a `reason` and an `edit`.

const STEPS_DRAWN = 36,
  DRAWN_AFTER_BLAME = 6;

/** Without the model a page cannot place events in the process, nor a part of a case among the journeys. */
const canDraw = (view, arcs, { first, beganEarlier }) =>
  ({ events: true, process: Boolean(arcs), journeys: !first && !beganEarlier })[view.name];

const viewFor = (arcs, trace) =>
  [shown.view, views.process, views.events].find((view) => canDraw(view, arcs, trace));

/** A step for each event, and for the end if the trace has one. A stretch has none for its first event. */
function pathOf(view, arcs, { events, hasEnded, first = 0, origin = START }) {
  const walked = arcs ? walk(arcs, events.map(symbolOf), origin) : [];
  let box = view.box(START);
  const steps = events.map((event, at) => {
    const source = box;
    box = view.boxAfter(source, event, arcs?.homes[walked[at].next]);
    return first > 0 && at === 0 ? undefined : view.stepBetween(source, box);
  });
  return hasEnded ? [...steps, view.stepBetween(box, null)] : steps;
}

/** The steps that the repaired trace takes instead, up to the first event that it has in common again. */
function repairMarks(view, arcs, trace) {
  const { start, removed, added } = trace.edit,
    from = start - trace.first;
  const events = [...trace.events.slice(0, from), ...added, ...trace.events.slice(from + removed)];
  const steps = pathOf(view, arcs, { ...trace, events }).slice(from, from + added.length + 1);
  return steps.map((step, at) => ({ step, tone: "repair", caption: at === 0 && "repair" }));
}

/** The spotlight on a trace. It shows the steps that lead up to the one with the index `around`. */
function traceSpotlight(arcs, trace, around) {
  return (view) => {
    if (!canDraw(view, arcs, trace)) return {};
    const blamed = trace.position ? trace.position - 1 - (trace.first ?? 0) : undefined;
    const centre = around ?? blamed,
      stop =
        centre === undefined
          ? STEPS_DRAWN
          : Math.max(centre + 1 + DRAWN_AFTER_BLAME, around ? STEPS_DRAWN : 0);
    const marked = pathOf(view, arcs, {
      ...trace,
      hasEnded: trace.hasEnded || blamed === trace.events.length,
    }).map((step, at) =>
      at === blamed
        ? { step, tone: "alarm", caption: trace.reason }
        : { step, tone: "path", caption: at === 0 && trace.beganEarlier && "began earlier" },
    );
    const drawn = [
      ...marked.slice(Math.max(0, stop - STEPS_DRAWN), stop),
      ...(trace.edit ? repairMarks(view, arcs, trace) : []),
    ];
    const step = (marked[centre] ?? drawn.at(-1))?.step;
    const others = marked.map((mark) => ({ ...mark, isOptional: true }));
    return {
      marked: [...drawn, ...others].filter((mark) => mark.step),
      badges: new Map(),
      dim: true,
      focus: step?.target ?? step?.source,
    };
  };
}
