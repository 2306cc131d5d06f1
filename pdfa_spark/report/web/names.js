// The names of events: their symbols, their short forms, and how they show. In the page, null is the end.

const LONGEST_NAME = 72,
  NAME_HEAD = 26;

const symbols = new Map(report.events.map((name, at) => [name, FIRST_EVENT + at]));
const symbolOf = (event) => (event === null ? END : (symbols.get(event) ?? UNKNOWN));

// The graphs also have boxes for the events that only a second model knows.
const drawnEvents = [...report.events, ...report.secondEvents];
const drawnSymbols = new Map(drawnEvents.map((name, at) => [name, FIRST_EVENT + at]));
const nameOf = (symbol) => drawnEvents[symbol - FIRST_EVENT];

function sharedLength(name, other = "") {
  let length = 0;
  while (length < name.length && name[length] === other[length]) length++;
  return length;
}

/** A long name keeps its head, and the part where it first differs from the names most like it. */
function shortForms(names) {
  const sorted = [...names].sort(),
    owners = new Map(),
    forms = new Map();
  const piece = (name, from, to) => name.slice(from, to).replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, "");
  sorted.forEach((name, at) => {
    if (name.length <= LONGEST_NAME) return;
    const differsAt = Math.max(sharedLength(name, sorted[at - 1]), sharedLength(name, sorted[at + 1]));
    const room = LONGEST_NAME - NAME_HEAD,
      from = Math.max(NAME_HEAD, Math.min(differsAt - room / 2, name.length - room));
    const [gap, tail] = [from > NAME_HEAD, from + room < name.length].map((isCut) => (isCut ? "…" : ""));
    const form = gap
      ? piece(name, 0, NAME_HEAD) + gap + piece(name, from, from + room) + tail
      : piece(name, 0, LONGEST_NAME) + tail;
    if (owners.has(form))
      forms.delete(owners.get(form)); // both stay whole
    else forms.set(name, form);
    owners.set(form, name);
  });
  return forms;
}

const shortNames = shortForms(drawnEvents);
const shortName = (event) => shortNames.get(event) ?? event;

/** Users' text runs in its own direction, and leaves the sentence around it alone. */
const userText = (text, selector = "bdi") => html(selector, {}, text);

/** A name that may wrap between its parts, such as those of a path, before it wraps within one. */
const breakable = (name) =>
  name.split(/(?<=[|/.])(?=[a-z]{3})/i).flatMap((part, at) => [at > 0 && html("wbr"), part]);

function eventChip(event) {
  if (event === null) return html("span.event.end", {}, "end of case");
  return html("bdi.event", { title: event }, breakable(shortName(event)));
}

/** A sequence of events, with the middle of a long one left out. */
function eventChain(events, limit = 12) {
  const chips = (names) => names.map((name) => html("span", {}, eventChip(name)));
  if (!events.length) return html("span.note", {}, "no events");
  if (events.length <= limit) return html("span.chain", {}, chips(events));
  const gap = html("span.note", {}, `${whole(events.length - limit + 1)} more`);
  return html("span.chain", {}, chips(events.slice(0, 2)), gap, chips(events.slice(3 - limit)));
}

const pairText = ({ previous, event }) => [eventChip(previous), " → ", eventChip(event)];

/** Where something happened. `previous` is the event before it, or null if there was none. */
const afterText = (previous) => (previous === null ? "at the start" : ["after ", eventChip(previous)]);
