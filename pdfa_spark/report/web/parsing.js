// A typed or pasted trace as a list of events.

const SEPARATOR = /^\s*(?:,|;|-+>|=*>|→|⇒|›|\n|\t|$)/;
const QUOTED = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/g;
// What `predict` prints, or its one line, after any events that it goes on from.
const PREDICTED = /^([^]*?)(?:Next event:[^]*?)?Likeliest way to the end \([^)]*\): (.*)/;
const BRACKETED = /^(?:\[([^]*)\]|\(([^]*)\)|<([^]*)>|⟨([^]*)⟩)$/;
const END_NAME = "<end>";

const namesByLength = [...report.events.filter(Boolean), END_NAME].sort((a, b) => b.length - a.length);
const namesHaveSpaces = report.events.some((name) => /\s/.test(name));

function parseTrace(text) {
  const [, prefix, way] = text.match(PREDICTED) ?? [];
  if (way !== undefined) return [...parseTrace(prefix), ...parseTrace(way)];
  const typed = text.trim();
  const events = fromJson(typed) ?? fromQuoted(typed) ?? fromBracketed(typed) ?? fromPlain(typed);
  return events.at(-1) === END_NAME && !symbols.has(END_NAME) ? events.slice(0, -1) : events;
}

/** A list, or a row of `traces` or the result of `predict`, which hold one. */
function fromJson(text) {
  try {
    const value = symbols.has(text) ? [text] : JSON.parse(text);
    const list = Array.isArray(value) ? value : (value.events ?? value.completion);
    return list.filter((event) => event !== null).map(String);
  } catch {
    return undefined; // it is no such JSON
  }
}

/** Names in quotes, as in a shell or a Python list. */
function fromQuoted(text) {
  const quoted = text.match(QUOTED);
  if (!quoted || /[^\s,[\]()]/.test(text.replace(QUOTED, "")) || quoted.some((name) => symbols.has(name)))
    return;
  return quoted.map((name) => name.slice(1, -1).replace(/\\(["'\\])/g, "$1"));
}

/** A list in brackets with no quotes, unless the brackets are part of names that the model knows. */
function fromBracketed(text) {
  const inside = text.match(BRACKETED)?.slice(1).find((part) => part !== undefined);
  const unknown = (events) => events.filter((event) => !symbols.has(event) && event !== END_NAME).length;
  if (inside === undefined) return undefined;
  const events = fromPlain(inside.trim());
  return unknown(events) <= unknown(fromPlain(text)) ? events : undefined;
}

/** Names may hold separators, so at each place the longest known name that a separator follows wins. */
function fromPlain(text) {
  const pieces = [];
  while (text) {
    const known = namesByLength.find(
      (name) => text.startsWith(name) && SEPARATOR.test(text.slice(name.length)),
    );
    let length = known?.length ?? 0;
    while (!SEPARATOR.test(text.slice(length))) length++;
    if (length) pieces.push(text.slice(0, length));
    text = text.slice(length).replace(SEPARATOR, "").trimStart();
  }
  // Where there are separators, a piece that is not made of known names is one unknown name.
  return pieces.flatMap((piece) => {
    const words = splitAtSpaces(piece);
    return pieces.length === 1 || !namesHaveSpaces || words.every((word) => symbols.has(word))
      ? words
      : [piece];
  });
}

/** Known names, longest first. The words between them are one unknown name, if names may hold spaces. */
function splitAtSpaces(text) {
  const events = [];
  let wasUnknown = false;
  while (text) {
    const known = namesByLength.find((name) => text.startsWith(name) && !text.charAt(name.length).trim());
    const word = known ?? text.match(/^\S+/)[0];
    events.push(!known && wasUnknown && namesHaveSpaces ? `${events.pop()} ${word}` : word);
    wasUnknown = !known;
    text = text.slice(word.length).trimStart();
  }
  return events;
}

/** A trace as text that `parseTrace` reads back. */
function traceText(events) {
  const plain = events.join(", "),
    json = JSON.stringify(events);
  return JSON.stringify(parseTrace(plain)) === json ? plain : json;
}

/** The known name that shares the most pairs of letters with an unknown one, if it shares most of them. */
function nameMostLike(unknown) {
  const pairsOf = (name) =>
    new Set(Array.from(` ${name}`, (_, at) => ` ${name} `.toLowerCase().slice(at, at + 2)));
  const wanted = pairsOf(unknown);
  let best = { likeness: 0.6 };
  for (const name of report.events) {
    const pairs = [...pairsOf(name)];
    const likeness = (2 * pairs.filter((pair) => wanted.has(pair)).length) / (pairs.length + wanted.size);
    if (likeness > best.likeness) best = { name, likeness };
  }
  return best.name;
}
