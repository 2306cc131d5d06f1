// The side panel. Each tab is a function that fills it and says what the graph should point at.

const tabs = new Map();

function addTab(name, show) {
  const button = html("button", { role: "tab", onclick: () => show() }, name);
  tabs.set(name, button);
  byId("tabs").append(button);
}

function showPanel(name, ...content) {
  for (const [other, button] of tabs) button.setAttribute("aria-selected", other === name);
  put(byId("panel"), content).scrollTop = 0;
}

/** Mark one row of the panel as the one that the graph shows. */
function choose(row) {
  for (const other of byId("panel").querySelectorAll(".chosen")) other.classList.remove("chosen");
  row.classList.add("chosen");
}
