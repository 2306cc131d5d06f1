// Elements and number formats. Text enters the page only through here, and only as text nodes.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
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

const heading = (text) => html("h2", {}, text);
const note = (...text) => html("p.note", {}, text);

/** A row of a list: a label and a figure, over a bar of the given share. */
function barRow(label, figure, share, attributes = {}) {
  const style = `--share: ${100 * Math.min(1, share)}%`;
  const tag = attributes.onclick ? "button.bar" : "div.bar";
  return html(tag, { style, ...attributes }, html("span.label", {}, label), html("span.figure", {}, figure));
}

const wholeFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const shortFormat = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const roughFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });

const whole = (number) => (number < 10 ? roughFormat : wholeFormat).format(number);
const short = (number) => (number < 10000 ? whole(number) : shortFormat.format(number));
const counted = (number, noun, plural = `${noun}s`) => `${whole(number)} ${number === 1 ? noun : plural}`;
const bitsText = (bits) => (Number.isFinite(bits) ? `${Math.abs(bits).toFixed(1)} bits` : "impossible");

function percent(share) {
  if (share > 0 && share < 0.0001) return "<0.01%";
  if (share > 0.9995 && share < 1 - 1e-9) return ">99.9%";
  return `${share > 0.99 && share <= 0.9995 ? (100 * share).toFixed(1) : roughFormat.format(100 * share)}%`;
}
