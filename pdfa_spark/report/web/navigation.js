// The side panel, and the way back through the pages that it has shown.
//
// A page has its `content`, and a `tab` or an `address`. It may have any fields of `shown` to set. The browser's
// history keeps the addresses, so that each page can be made again after a reload.

const panel = byId("panel"),
  tabs = new Map();
const trail = []; // the pages visited since the report was loaded, each with how it was left
let current = 0;
const ownsHistory = window === window.top; // a frame leaves that of its notebook alone
const edition = byId("report-data").textContent.length; // tells this report from one that the file held before

/** For each kind of address, a function that makes its page from the rest of the address, if it can. */
const openers = { tab: (name) => tabs.get(name)?.makePage() };

function addTab(name, makePage) {
  const button = html("button", { role: "tab", onclick: () => visit(makePage()) }, name);
  tabs.set(name, { button, makePage });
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
  for (const [name, { button }] of tabs) button.setAttribute("aria-selected", name === tab);
  if (byId("search").value.trim() !== query.trim()) byId("search").value = query;
  byId("back").disabled = current === 0;
  put(panel, element).scrollTop = 0;
}

const addressOf = (page) => JSON.stringify(page.address ?? ["tab", page.tab]);

function enter(page, index) {
  const { tab, query, content, address, ...toShow } = page;
  leavePage();
  trail[(current = index)] = { tab, query, address: addressOf(page), element: html("div", {}, content) };
  showPage(trail[current]);
  show({ spotlight: () => ({}), selected: undefined, calls: undefined, ...toShow });
}

/** Go to a page, or to the promise of one. It takes the place of the current one if it is that, or `replaces` it. */
async function visit(promised, replaces = false) {
  const page = await promised,
    wasInPanel = panel.contains(document.activeElement);
  replaces ||= addressOf(page) === trail[current].address;
  enter(page, replaces ? current : current + 1);
  trail.length = current + 1;
  const entry = { index: current, address: addressOf(page), edition };
  if (ownsHistory) history[replaces ? "replaceState" : "pushState"](entry, "");
  if (wasInPanel) panel.focus({ preventScroll: true });
  scrollTo(0, document.querySelector("main").offsetTop); // on a phone, past the header
}

/** Show an entry of the browser's history. Without one, or if its page is gone, that is the first tab. */
async function returnTo(entry) {
  const index = entry?.index ?? 0;
  if (!trail[index]) {
    const [kind, ...rest] = entry?.edition === edition ? JSON.parse(entry.address) : [];
    return enter(await (openers[kind]?.(...rest) ?? [...tabs.values()][0].makePage()), index);
  }
  if (index === current) return;
  leavePage();
  const { left } = trail[(current = index)];
  showPage(trail[index]);
  left.shown.view.notch = left.notch;
  show(left.shown);
  moveCamera(left.camera);
  panel.scrollTop = left.scrollTop;
  (elementOf(left.focus?.box) ?? left.focus)?.focus({ preventScroll: true });
}

addEventListener("popstate", (move) => returnTo(move.state));
byId("back").onclick = () => (ownsHistory ? history.back() : returnTo({ index: current - 1 }));
byId("skip").onclick = (click) => {
  click.preventDefault();
  byId("search").focus();
};
panel.onkeydown = (press) => {
  if (press.key === "Escape") (elementOf(shown.selected) ?? viewport).focus();
};

// The second click of a double click would land on whatever the first one has brought up.
let clickedOn;
function dropSecondClick(click) {
  if (click.detail <= 1) clickedOn = trail[current];
  else if (clickedOn !== trail[current] && click.target !== byId("back")) click.stopPropagation();
}
addEventListener("click", dropSecondClick, true);
