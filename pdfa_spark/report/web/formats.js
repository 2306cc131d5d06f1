// Numbers, durations and paths as text.

// Halves are rounded as Python rounds them, or the page and the terminal could differ by one.
const wholeFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 0, roundingMode: "halfEven" });
const shortFormat = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const roughFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 2, roundingMode: "halfEven" });

const whole = (number) => wholeFormat.format(number);
const rough = (number) => roughFormat.format(number);
const short = (number) => (number < 100000 ? whole(number) : shortFormat.format(number));
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const bitsText = (bits) => (Number.isFinite(bits) ? `${Math.abs(bits).toFixed(1)} bits` : "impossible");
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const momentText = (time) => `${time.slice(0, 10)} ${time.slice(11, 16)}`;
const lastPart = (path) => path.split(/[/\\]/).findLast(Boolean) ?? path;
const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);

/** Only none is 0%, and only all is 100%. */
function percent(share, digits = 2) {
  if (share > 0 && share < 0.0001 && digits === 2) return "<0.01%";
  if (share > 0.9995 && share < 1 && digits === 2) return ">99.9%";
  const maximumSignificantDigits = share > 0.99 ? digits + 1 : digits;
  return `${(100 * share).toLocaleString("en", { maximumSignificantDigits, roundingMode: "halfEven" })}%`;
}

/** Two shares, with as many digits as it takes to tell them apart. */
function toldApart(before, after) {
  let digits = 2;
  while (digits < 8 && percent(before, digits) === percent(after, digits)) digits++;
  return [percent(before, digits), percent(after, digits)];
}

const TIME_UNITS = { days: 86400, h: 3600, min: 60, s: 1, ms: 1e-3, µs: 1e-6 };

function duration(seconds) {
  if (Number.isNaN(seconds)) return "–";
  const [unit, size] = Object.entries(TIME_UNITS).find(([, size]) => seconds >= size) ?? ["s", 1];
  const amount = (seconds / size >= 10 ? whole : rough)(seconds / size);
  return `${amount}\u00a0${unit === "days" && amount === "1" ? "day" : unit}`;
}
