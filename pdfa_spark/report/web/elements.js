// Elements. Text enters the page only through here, and only as text nodes.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== undefined) node.setAttribute(name, value);
  }
  return put(node, children);
}

/** Replace a node's children. Lists are flattened, and what is false or absent is left out. */
function put(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

/** `html("p.note.small", {title: "x"}, "text", child)` */
function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(
    document.createElement(tag),
    { class: classes.join(" ") || undefined, ...attributes },
    children,
  );
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const title = (...text) => html("h2.title", {}, text);
const heading = (...text) => html("h2", {}, text);
const note = (...text) => html("p.note", {}, text);
const caveat = (...text) => html("p.caveat", {}, text);
const link = (label, onclick) => html("button.link", { onclick }, label);

/** The items with a separator between each two. */
const separated = (items, separator) => items.map((item, at) => [at > 0 && separator, item]);

/** A row of a list: a label and figures, over a bar of the given share if there is one. */
function barRow(label, figures, share, onclick) {
  return html(
    `${onclick ? "button" : "div"}.row${share === undefined ? "" : ".bar"}`,
    { style: `--share: ${100 * Math.min(1, share || 0)}%`, onclick },
    html("span.label", {}, label),
    figures.map((figure) => html("span.figure", {}, figure)),
  );
}

/** The rows of the first few items, and a button that adds more for as long as there are any. */
function growingList(items, rowOf, first = 8) {
  const list = html("div.list", {}, items.slice(0, first).map(rowOf));
  const rest = items.slice(first);
  if (!rest.length) return list;
  const more = html("button.link.more-rows", {}, `Show more (${whole(rest.length)} left)`);
  more.onclick = () => {
    const added = growingList(rest, rowOf, 5 * first);
    more.replaceWith(added);
    added.querySelector("button")?.focus({ preventScroll: true });
  };
  list.append(more);
  return list;
}

/** Run `action` once the user has paused: a layout holds up the page. */
function afterPause(action, milliseconds = 150) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
