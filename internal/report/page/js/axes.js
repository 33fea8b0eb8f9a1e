// Ticks and ranges of axes.

const decades = (from, to) =>
  Array.from({ length: to - from + 1 }, (_, i) => [1, 2, 5].map(m => Number(`${m}e${from + i}`))).flat();
const INCREMENTS = {
  count: decades(0, 15),
  seconds: [...decades(-6, 0), 10, 30, ...[1, 2, 5, 10, 30].map(m => m * MINUTE),
    ...[1, 2, 3, 6, 12].map(h => h * HOUR), ...decades(0, 7).map(d => d * DAY)],
};
const LOG_TIMES = [0.001, 0.01, 0.1, 1, 10, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY];

function logTicks(axis, min, max, most) {
  const within = ticks => ticks.filter(t => t >= min && t <= max);
  const fine = within(decades(Math.floor(Math.log10(min)), Math.ceil(Math.log10(max))));
  let ticks = axis.unit === "seconds" ? within(LOG_TIMES) : fine.filter(t => t.toExponential().startsWith("1e"));
  if (ticks.length < 3) ticks = fine.length < 2 ? [min, max] : fine;
  const stride = Math.ceil(ticks.length / Math.max(2, most));
  return ticks.filter((_, i) => i % stride === 0);
}

// Long ticks are shortened, as in $250k, to fit beside the axis's label.
function tick(axis, x, largest) {
  const [size, letter] = [[1e9, "B"], [1e6, "M"], [1e3, "k"]].find(([size]) => largest >= 10 * size) ?? [1, ""];
  if (x === 0 || axis.unit === "share") return write(axis, x);
  return write(axis, x / size, 6).replace(/(\.\d)0$/, letter ? "$1" : "$&") + letter;
}

// Names are cut to the room that each has. Where that is too little, only some are written.
function nameTicks({ names }) {
  const LETTER = 7, LEAST = 5; // a letter's width in pixels, and the fewest worth writing
  const longest = Math.max(...names.map(name => name.length));
  const lettersEach = u => (u.width - 90) / (u.scales.x.max - u.scales.x.min) / LETTER;
  const stride = u => Math.ceil((Math.min(longest, 2 * LEAST) + 1) / Math.max(lettersEach(u), 0.01));
  const every = u => (lettersEach(u) > LEAST ? 1 : stride(u));
  const cut = (name, most) => (name.length > most ? name.slice(0, most - 1) + "…" : name);
  return {
    splits: (u, _, min, max) => names.map((_, i) => i).filter(i => i >= min && i <= max && i % every(u) === 0),
    values: (u, ticks) => ticks.map(i => cut(names[i], Math.max(LEAST, Math.floor(every(u) * lettersEach(u)) - 1))),
  };
}

function axisOptions(axis, vertical, narrow) {
  const space = vertical ? 32 : 64;
  const options = {
    label: axis.label + (axis.log ? " (log scale)" : ""),
    labelFont: FONT, labelSize: 18, font: FONT, stroke: css("--soft"),
    grid: { stroke: css("--rule"), width: 1 }, ticks: { show: false }, space,
    size: vertical ? (narrow ? 50 : 62) : 26, gap: narrow ? 3 : 5,
    values: (_, ticks) => ticks.map(t => (axis.log ? write(axis, t, 3, t) : tick(axis, t, ticks.at(-1)))),
  };
  if (axis.names) return { ...options, ...nameTicks(axis) };
  if (axis.log) {
    const length = u => (vertical ? u.height - 44 : u.width - 90);
    options.splits = (u, _, min, max) => logTicks(axis, min, max, length(u) / (0.7 * space));
    options.filter = (_, ticks) => ticks;
  } else if (INCREMENTS[axis.unit]) {
    options.incrs = INCREMENTS[axis.unit];
  }
  if (axis.unit === "seconds" && !axis.log) {
    // Ticks take a unit in which they are round.
    options.values = (_, ticks, _axis, _space, step) => ticks.map(t => write(axis, t, 6, 2 * step));
  }
  return options;
}

function extent(values) {
  let low = Infinity, high = -Infinity;
  for (const v of values) {
    if (v != null) [low, high] = [Math.min(low, v), Math.max(high, v)];
  }
  return [low, high];
}

function padded(axis, [low, high], margin) {
  if (axis.names) return [-0.5, axis.names.length - 0.5];
  if (low > high) return axis.log ? [1, 10] : [0, 1];
  if (axis.log) {
    const factor = low === high ? 2 : (high / low) ** margin;
    return [low / factor, high * factor];
  }
  if (!axis.fit) low = Math.min(low, 0);
  const pad = low === high ? Math.abs(low) / 10 || 1 : (high - low) * margin;
  return [low === 0 && !axis.fit ? 0 : low - pad, high + pad];
}
