// The services that the summary suspects, and any one service with its calls.

const SUSPECTS_LISTED = 3;

/** What a suspect did, as in the summary of `score`. */
function faultText({ service, fault, seconds, spans, waits, event, links }) {
  const lost = `${duration(seconds)} lost`;
  if (fault === "errors" || fault === "calls") {
    const what = fault === "errors" ? "failed" : "made unusual calls";
    return [`${counted(spans, "trace")} ${what}, most at `, eventChip(event), !event.startsWith(`${service}|`) && ", which calls it"];
  }
  if (fault === "own work") return [`${lost} in its own work, most at `, eventChip(event)];
  if (fault !== "link") return `${lost} in ${counted(waits, "long wait")}`;
  const where = links.length === 1 ? "on the link" : "on its links, most on that";
  return [`${lost} ${where} from `, userText(links[0].caller), " to ", userText(links[0].callee)];
}

const worstTracesText = ({ fault }) => (fault === "errors" || fault === "calls" ? "Traces that show it" : "Its slowest traces");

function suspectList() {
  const card = (suspect) =>
    html(
      "div.card.suspect",
      {},
      html(
        "button",
        { onclick: () => visit(servicePage(suspect.service)) },
        html("span", {}, html("b", {}, userText(suspect.service)), html("span.note", {}, faultText(suspect))),
      ),
      html("p.options", {}, html("span.note", {}, worstTracesText(suspect)), namedCases(suspect.examples).slice(0, 2).map(caseLink)),
    );
  return suspects.length > 0 && [heading("Suspect services, worst first"), growingList(suspects, card, SUSPECTS_LISTED)];
}

async function servicePage(name) {
  const suspect = suspects.find(({ service }) => service === name),
    examples = namedCases(suspect?.examples ?? []);
  const linkList = (label, own, other) => {
    const links = (callMap?.links ?? []).filter((link) => link[own] === name).sort((a, b) => b.calls - a.calls);
    const row = (link) => {
      const slow = suspects.flatMap((each) => each.links ?? []).find((each) => each.caller === link.caller && each.callee === link.callee);
      const lost = slow && html("b.wait", {}, ` ${duration(slow.seconds)} lost`);
      return barRow([userText(link[other]), lost], [counted(link.calls, "call")], undefined, () => visit(servicePage(link[other])));
    };
    return links.length > 0 && html(`div.${other}s`, {}, heading(label), growingList(links, row));
  };
  const content = [
    title(userText(name)),
    suspect ? html("p", {}, faultText(suspect), ".") : run && note("It is not a suspect."),
    examples.length > 0 && html("div.worst-traces", {}, heading(worstTracesText(suspect)), examples.map(caseRow)),
    linkList("Called by", "callee", "caller"),
    linkList("It calls", "caller", "callee"),
  ];
  const page = { address: ["service", name], content };
  if (callMap) return { ...page, calls: { service: name, trace: examples[0]?.case } };
  return { ...(examples.length ? await casePage(examples[0]) : {}), ...page }; // the graph shows its slowest trace
}

function servicesPage() {
  const busiest = [...callMap.services].sort((a, b) => b.requests - a.requests);
  const row = ({ name, requests }) =>
    barRow(userText(name), [counted(requests, "request")], requests / busiest[0].requests, () => visit(servicePage(name)));
  return { tab: "Services", content: [title(counted(busiest.length, "service")), growingList(busiest, row, 20)], calls: {} };
}
