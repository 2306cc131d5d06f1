// The side panel, and the way back through the pages that it has shown.
//
// A page has its `content`, and may have a `tab` and any fields of `shown` to set.

const panel = byId("panel"),
  tabs = new Map();
const trail = []; // the pages visited, each with how it was left
let current = -1;
const ownsHistory = window === window.top; // a frame leaves that of its notebook alone

function addTab(name, makePage) {
  const button = html("button", { role: "tab", onclick: () => visit(makePage()) }, name);
  tabs.set(name, button);
  byId("tabs").append(button);
}

function leavePage() {
  if (!trail[current]) return;
  const { scrollTop } = panel;
  trail[current].left = {
    scrollTop,
    shown: { ...shown },
    camera: { ...camera },
    notch: shown.view.notch,
    focus: document.activeElement,
  };
}

function showPage({ tab, element, query = "" }) {
  for (const [name, button] of tabs) button.setAttribute("aria-selected", name === tab);
  if (byId("search").value.trim() !== query) byId("search").value = query;
  byId("back").disabled = current === 0;
  put(panel, element).scrollTop = 0;
}

/** Go to a page, or to the promise of one. With `replaces` it takes the place of the current one. */
async function visit(promised, replaces = false) {
  const { tab, query, content, ...toShow } = await promised;
  const wasInPanel = panel.contains(document.activeElement);
  leavePage();
  if (!replaces) current++;
  trail.splice(current, Infinity, { tab, query, element: html("div", {}, content) });
  if (ownsHistory) history[replaces || current === 0 ? "replaceState" : "pushState"](current, "");
  showPage(trail[current]);
  show({ spotlight: () => ({}), selected: undefined, ...toShow });
  if (wasInPanel) panel.focus({ preventScroll: true });
  if (current > 0) scrollTo(0, document.querySelector("main").offsetTop); // on a phone, past the header
}

function returnTo(index) {
  if (!trail[index] || index === current) return;
  leavePage();
  const { left } = trail[(current = index)];
  showPage(trail[index]);
  left.shown.view.notch = left.notch;
  show(left.shown);
  moveCamera(left.camera);
  panel.scrollTop = left.scrollTop;
  left.focus?.focus({ preventScroll: true });
}

addEventListener("popstate", (move) => returnTo(move.state));
byId("back").onclick = () => (ownsHistory ? history.back() : returnTo(current - 1));
byId("skip").onclick = (click) => {
  click.preventDefault();
  byId("search").focus();
};
