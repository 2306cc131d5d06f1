// The graphs of report/graphs.py. Their boxes and steps are objects, made once each when first needed.
//
// A box has an `event` (undefined at the start) and a `state`. A step has a `source`, a `target` (null at the
// end) and an `event`. Both have a `view`, a `kind` and an `id`. A path may need ones that the training log
// did not have: those have the id NOT_COUNTED, and no figures.

const NOT_COUNTED = -1;

/** The value that a map has for a key, which `make` gives the first time. */
const remembered = (map, key, make) => map.get(key) ?? map.set(key, make()).get(key);

class View {
  #boxes = new Map();
  #steps = new Map();
  #boxIds;

  constructor(name, { ranked, notches, mainNotch, caseShares }, boxes, steps) {
    Object.assign(this, { name, ranked, notches, notch: mainNotch, caseShares, boxes, steps });
  }

  box(id) {
    const event = nameOf(this.boxes.symbols[id]),
      state = this.boxes.states[id];
    return remembered(this.#boxes, id, () => ({ view: this, kind: "boxes", id, key: id, event, state }));
  }

  step(id) {
    return remembered(this.#steps, id, () => {
      const target = this.steps.targets[id] === NOWHERE ? null : this.box(this.steps.targets[id]);
      return this.#newStep(id, this.box(this.steps.sources[id]), target);
    });
  }

  #newStep(id, source, target) {
    return { view: this, kind: "steps", id, source, target, event: target && target.event };
  }

  /** The steps that the slider shows. */
  mainSteps() {
    return this.ranked.slice(0, this.notches[this.notch]).map((id) => this.step(id));
  }

  stepsFrom(box) {
    const [first, stop] = [box.id, box.id + 1].map((id) => bisect(this.steps.sources, id));
    return Array.from({ length: stop - first }, (_, at) => this.step(first + at));
  }

  stepsInto(box) {
    return box.id === NOT_COUNTED ? [] : placesOf(this.steps.targets, box.id).map((id) => this.step(id));
  }

  boxesOf(event) {
    return placesOf(this.boxes.symbols, drawnSymbols.get(event)).map((id) => this.box(id));
  }

  /** The steps of the busiest way from the start to a box. */
  wayTo(box) {
    const way = [];
    for (let id; (id = this.boxes.waysIn[box.id]) >= 0; box = way.at(-1).source) way.push(this.step(id));
    return way.reverse();
  }

  /** The box of an event that comes after the box `source`, and leads to this home state of the model. */
  boxAfter(source, event, state) {
    if (this.name === "journeys") {
      const known = this.stepsFrom(source).find((step) => step.event === event);
      return known?.target ?? this.#uncountedBox(`${source.key} ${event}`, event);
    }
    if (this.name === "events") state = START;
    const keyOf = (state, symbol) => state * (FIRST_EVENT + drawnEvents.length) + symbol;
    this.#boxIds ??= new Map(
      Array.from(this.boxes.symbols, (symbol, id) => [keyOf(this.boxes.states[id], symbol), id]),
    );
    const id = this.#boxIds.get(keyOf(state, drawnSymbols.get(event)));
    return id === undefined ? this.#uncountedBox(`${state} ${event}`, event) : this.box(id);
  }

  #uncountedBox(name, event) {
    const key = `new${this.#boxes.size}`;
    return remembered(this.#boxes, name, () => ({ view: this, kind: "boxes", id: NOT_COUNTED, key, event }));
  }

  stepBetween(source, target) {
    return (
      this.stepsFrom(source).find((step) => step.target === target) ??
      remembered(this.#steps, `${source.key} ${target?.key}`, () =>
        this.#newStep(NOT_COUNTED, source, target),
      )
    );
  }
}

function placesOf(values, wanted) {
  const places = [];
  for (let at = values.indexOf(wanted); at >= 0; at = values.indexOf(wanted, at + 1)) places.push(at);
  return places;
}

const views = await mapValues(
  report.views,
  async (packed, name) => new View(name, packed, await unpack(packed.boxes), await unpack(packed.steps)),
);

/** The step of the graph of events from `previous` to `event`. Null is the start, or the end. */
function stepOfPair({ previous, event }) {
  const { events } = views,
    boxOf = (name) => events.boxAfter(undefined, name);
  return events.stepBetween(previous === null ? events.box(START) : boxOf(previous), event === null ? null : boxOf(event));
}

/** A figure of a box or step in a log, such as its `count`; NaN if there is none. */
const figure = (place, log, column) => log.figures[place.view.name][place.kind][column]?.[place.id] ?? NaN;
const countOf = (place, log) => figure(place, log, "count") || 0;
const perCase = (place, log) => (log ? countOf(place, log) / (log.cases || 1) : 0);
const trafficOf = (place) => perCase(place, logs[0]) + perCase(place, secondLog);
const busiestFirst = (places) => [...places].sort((a, b) => trafficOf(b) - trafficOf(a));

/** A time of a box or step in a log, as text. It is marked if the log has only a sample of its times. */
function timeOf(place, log, column) {
  const seconds = figure(place, log, column);
  return `${Number.isNaN(seconds) ? "" : log.timeMark}${duration(seconds)}`;
}

/** The cases at a box that are still `open` there, or that began `earlier` and are first seen there. */
const cutAt = (box, kind) => ({ ...box, kind });
const isStart = (box) => box.id === START;

/** The events within each stage, as rows of `Milestones.contents` in report/stages.py. */
const stageContents = views.stages ? rowsOf(await unpack(report.views.stages.contents)) : [];
const contentsOf = (box) => stageContents.filter((row) => row.milestone === box.view.boxes.symbols[box.id]);
