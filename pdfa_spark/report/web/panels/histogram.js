// The cases of the judged log by their p-value. Both scales are logarithmic.

function histogram({ bins, binsPerDecade }) {
  const [width, left, top, bottom] = [360, 44, 8, 74];
  const binCount = Math.max(2 * binsPerDecade, ...bins.map(([bin]) => bin)) + 2;
  const barWidth = (width - left) / binCount,
    x = (bin) => left + barWidth * bin;
  const tallest = Math.max(10, ...bins.map(([, , cases]) => cases));
  const y = (cases) => bottom - 5 - ((bottom - top - 5) * Math.log(cases)) / Math.log(tallest);
  const powers = (highest, most) =>
    Array.from({ length: Math.floor(highest) + 1 }, (_, power) => power).filter(
      (power) => power % Math.ceil((highest + 0.01) / most) === 0,
    );
  const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);

  /** A bin that the threshold runs through has a half for each verdict. */
  function bar([bin, isFlagged, cases]) {
    const parts = bins.filter(([other]) => other === bin).length;
    const shape = {
      x: x(bin + (isFlagged * (parts - 1)) / 2) + 1,
      width: barWidth / parts - 1,
      y: y(cases),
      height: bottom - y(cases),
    };
    return svg(
      "rect",
      { class: isFlagged ? "alarm" : "plain", ...shape },
      svg("title", {}, counted(cases, "case")),
    );
  }
  return svg(
    "svg",
    {
      class: "histogram",
      viewBox: `0 0 ${width} ${bottom + 30}`,
      role: "img",
      "aria-label": "Cases by p-value",
    },
    powers(Math.log10(tallest), 4).map((power) => [
      svg("line", { x1: left, x2: width, y1: y(10 ** power), y2: y(10 ** power) }),
      label(left - 5, y(10 ** power) + 3, "end", short(10 ** power)),
    ]),
    bins.map(bar),
    powers((binCount - 2) / binsPerDecade, 6).map((power) =>
      label(x(binsPerDecade * power), bottom + 12, "middle", rough(10 ** -power)),
    ),
    label((left + width) / 2, bottom + 26, "middle", "p-value, from ordinary to odd. Red bars are flagged."),
  );
}
