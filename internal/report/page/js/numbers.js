// Writes numbers in an axis's unit.

function number(x, digits) {
  const size = Math.abs(x);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return Number(x.toPrecision(digits)).toExponential();
  const rounding = size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return x.toLocaleString("en-US", rounding);
}

// Below $1,000 the cents are kept, so that a final 0 is never a rounded digit.
function dollars(x, digits) {
  const withCents = x < 1000 ? Math.floor(x).toString().length + 2 : 0;
  return "$" + number(x, Math.max(digits, withCents)).replace(/\.\d$/, "$&0");
}

const TIME_UNITS = [[DAY, "d"], [HOUR, "h"], [MINUTE, "min"], [1, "s"]];
const timeUnit = seconds => TIME_UNITS.find(([size]) => seconds >= size) ?? [1, "s"];

// A time is written in the unit that suits `size`.
function write(axis, x, digits = 4, size = x / 2) {
  if (axis.names) return axis.names[Math.round(x)] ?? "";
  switch (axis.unit) {
    case "seconds": {
      const [length, name] = timeUnit(size);
      return number(x / length, digits) + " " + name;
    }
    case "share": return number(100 * x, digits) + "%";
    case "dollars": return dollars(x, digits);
    default: return number(x, digits);
  }
}
