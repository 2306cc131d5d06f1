// One trace of spans as a waterfall, with each span's own time against the usual one.

const LONGEST_SPANS = 14; // so many are shown at first, beside those that went wrong

const isWrongSpan = (span) => span.has_failed || span.has_unusual_calls;

/** The long spans and the odd ones, with all that they were called from. */
function notableSpans(spans) {
  const longest = new Set([...spans].sort((a, b) => b.duration - a.duration).slice(0, LONGEST_SPANS));
  let neededAbove = 0; // the depth of the last span kept, going backward: its caller is the next that is less deep
  const isKept = (span) => {
    const isNotable = span.is_slow || isWrongSpan(span) || longest.has(span);
    if (!isNotable && span.depth >= neededAbove && span.depth > 0) return false;
    neededAbove = span.depth;
    return true;
  };
  return [...spans].reverse().filter(isKept).reverse();
}

function spanRow(span, length) {
  const { service, operation, callee, own_time: own, usual_own_time: usual } = span;
  const remarks = [span.has_failed && "failed", span.has_unusual_calls && "unusual calls", span.is_orphan && "caller missing"];
  const place = `left: ${(100 * span.start) / length}%; width: ${(100 * (span.duration ?? 0)) / length}%`;
  const row = html(
    `div.span${span.is_slow ? ".slow" : ""}${isWrongSpan(span) ? ".wrong" : ""}`,
    { title: `${service}${callee ? ` → ${callee}` : ""}: ${operation}` },
    html(
      "span.span-name",
      { style: `padding-left: ${Math.min(span.depth, 12) * 7}px` },
      remarks.some(Boolean) && html("b.remark", {}, remarks.filter(Boolean).join(", ")),
      html("span", {}, userText(service), callee && [" → ", userText(callee)]),
      html("span.operation", {}, userText(operation, "bdi.note")),
    ),
    html("span.lane", {}, html("i", { style: place, title: duration(span.duration ?? NaN) })),
    html("span.own", {}, duration(own)),
    html("span.usual", {}, usual === null ? "new" : duration(usual)),
  );
  return Object.assign(row, { excess: isWrongSpan(span) ? Infinity : own - (usual ?? own) });
}

function waterfallElement({ case: id, size, spans }, showsAll = false) {
  const length = Math.max(1e-9, ...spans.map((span) => span.start + (span.duration ?? 0)));
  const listed = showsAll ? spans : notableSpans(spans);
  const showAll = () => element.replaceWith(waterfallElement({ case: id, size, spans }, true));
  const held = heldById.get(id);
  const element = html(
    "div.waterfall",
    {},
    html(
      "p",
      {},
      html("b", {}, "Trace ", held ? caseLink(held) : userText(id)),
      ` took ${duration(length)}. `,
      listed.length < size && `Shown are the ${whole(listed.length)} long or odd ones of its ${whole(size)} spans. `,
      listed.length < spans.length && link("Show more", showAll),
    ),
    html(
      "div.spans",
      {},
      html(
        "div.span.heads",
        {},
        html("span", {}, "Span"),
        html("span.axis", {}, html("span", {}, "0"), duration(length)),
        html("span.own", { title: "Its time less that of the spans that it called. With →, that is time on the link." }, "Own time"),
        html("span.usual", {}, "Usual"),
      ),
      listed.map((span) => spanRow(span, length)),
    ),
  );
  return element;
}

function showWorstSpan(area) {
  const [worst] = [...area.querySelectorAll(".span:is(.slow, .wrong)")].sort((a, b) => b.excess - a.excess || 0);
  if (worst) scrollWithin(worst.parentElement, worst);
}
