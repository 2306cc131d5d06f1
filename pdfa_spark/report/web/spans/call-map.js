// The services of a log of spans and the calls between them, in place of the graph. A trace's waterfall is under it.

const callMap = run?.callMap ?? report.callMap;
const SERVICES_DRAWN = 40; // beside the suspects
const LEAST_MAP_SCALE = 0.7; // a larger map is scrolled
const MAP_SHARE = 0.55; // of the height, above a waterfall

/** The worst suspect with its slowest trace, or with no suspect the oddest trace. */
function usualCalls() {
  const [suspect] = suspects,
    oddest = [...flaggedCases, ...(run?.nearMisses ?? []).map((number) => heldCases[number])];
  const ids = [...(suspect?.examples ?? []), ...oddest.map((held) => held.case)];
  return { service: suspect?.service, trace: ids.find((id) => waterfalls.has(id)) };
}

function drawCalls() {
  const { service, trace } = shown.calls,
    [map, area] = [html("div.call-map"), byId("calls")];
  showViewSwitch();
  put(area, map, waterfalls.has(trace) && waterfallElement(waterfalls.get(trace)));
  const hidden = drawMap(map, service, (waterfalls.has(trace) ? MAP_SHARE : 1) * area.clientHeight);
  const source = run ? runLog.name : `${counted(callMap.traces, "trace")} that the model keeps`;
  const signs = [
    html("span", {}, html("i.sign.count"), "requests"),
    area.querySelector(".slow") && html("span", {}, html("i.sign.waiting"), "slower than usual"),
    area.querySelector(".wrong") && html("span", {}, html("i.sign.alarm"), "failed, or made unusual calls"),
  ];
  put(byId("shown"), `The calls in ${source}${hidden ? `, but for ${counted(hidden, "quiet service")}` : ""}.`);
  put(byId("signs"), signs);
  showWorstSpan(area);
}

function serviceElement({ name, requests }, isChosen) {
  const suspect = suspects.find(({ service }) => service === name);
  const isWrong = suspect?.fault === "errors" || suspect?.fault === "calls";
  const classes = ["button.service", suspect && (isWrong ? "wrong" : "slow"), isChosen && "selected"];
  return html(
    classes.filter(Boolean).join("."),
    { onclick: () => visit(servicePage(name)) },
    userText(name),
    suspect?.fault === "own work" && html("b", {}, `+${duration(suspect.seconds)}`),
    html("span.count", {}, `×${short(requests)}`),
  );
}

/** `numbers` gives each service's place among the `boxes`. */
function mapAsDot(boxes, links, numbers, direction, gap) {
  const sized = (element) => tableAsDot(element.offsetWidth, [element.offsetHeight]);
  const edge = ({ caller, callee, label }, at) => `${numbers.get(caller)} -> ${numbers.get(callee)} [id=${at} ${label ? sized(label) : ""}]`;
  return `digraph { rankdir=${direction} nodesep=0.1 ranksep=${gap} node [shape=box margin=0 width=0 height=0]
    edge [arrowsize=0.7] ${boxes.map((box, at) => `${at} [${sized(box)}]`).join("\n")} ${links.map(edge).join("\n")} }`;
}

/** Draw the map into an element, if possible within a height. Gives the number of services left out. */
function drawMap(map, chosen, room) {
  const isSuspect = ({ name }) => name === chosen || suspects.some(({ service }) => service === name);
  const busiest = [...callMap.services].sort((a, b) => b.requests - a.requests);
  const services = busiest.filter((service, at) => at < SERVICES_DRAWN || isSuspect(service));
  const numbers = new Map(services.map(({ name }, at) => [name, at]));
  const slowLinks = suspects.flatMap((suspect) => suspect.links ?? []);
  const links = callMap.links
    .filter(({ caller, callee }) => numbers.has(caller) && numbers.has(callee))
    .map((link) => {
      const slow = slowLinks.find(({ caller, callee }) => caller === link.caller && callee === link.callee);
      return { ...link, label: slow && html("div.arrow-label.wait", {}, `+${duration(slow.seconds)}`) };
    });
  const boxes = services.map((service) => serviceElement(service, service.name === chosen));
  const sheet = html("div.sheet", {}, boxes, links.map((link) => link.label));
  put(map, sheet);

  const scaleOf = ({ width, height }) => Math.min(1, (map.clientWidth - 2 * MARGIN) / width, (room - 2 * MARGIN) / height);
  const tried = (wraps, direction, gap = 0.22) => {
    sheet.classList.toggle("wrapped", wraps);
    return { wraps, ...layOut(mapAsDot(boxes, links, numbers, direction, gap)) };
  };
  const layouts = [tried(false, "TB", 0.6), tried(false, "TB"), tried(false, "LR"), tried(true, "TB"), tried(true, "LR")];
  const [layout] = layouts.sort((a, b) => scaleOf(b) - scaleOf(a));
  sheet.classList.toggle("wrapped", layout.wraps);

  const centre = ({ style, offsetWidth, offsetHeight }, { x, y }) =>
    Object.assign(style, { left: `${x - offsetWidth / 2}px`, top: `${y - offsetHeight / 2}px` });
  boxes.forEach((box, at) => centre(box, layout.centres[at]));
  links.forEach(({ label }, at) => label && centre(label, layout.routes[at].label));
  const most = Math.max(...links.map((link) => link.calls));
  const arrow = ({ caller, callee, calls, label }, at) =>
    svg(
      "g",
      { class: `arrow ${label ? "wait slow" : "plain"}`, onclick: () => visit(servicePage(callee)) },
      svg("title", {}, `${caller} → ${callee}: ${counted(calls, "call")}`),
      arrowShape(layout.routes[at], Math.max(label ? 2.5 : 0, 0.8 + 3 * (calls / most) ** 0.75)),
    );
  const { width, height } = layout;
  sheet.prepend(svg("svg", { width, height }, links.map(arrow)));
  Object.assign(sheet.style, { width: `${width}px`, height: `${height}px`, zoom: Math.max(LEAST_MAP_SCALE, scaleOf(layout)) });
  sheet.style.setProperty("--width", width);
  map.style.maxHeight = `${room}px`;
  scrollWithin(map, map.querySelector(".selected") ?? boxes[0]);
  return busiest.length - services.length;
}

/** Scroll a frame, and nothing around it, so that an element is in its middle. */
function scrollWithin(frame, element) {
  const [inner, outer] = [element, frame].map((each) => each.getBoundingClientRect());
  frame.scrollBy((inner.left + inner.right - outer.left - outer.right) / 2, (inner.top + inner.bottom - outer.top - outer.bottom) / 2);
}
