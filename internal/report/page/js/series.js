// Draws lines and marks.

// uPlot wants one list of X. Between its own points a series holds its value if
// it is stepped, and is otherwise undefined, which uPlot draws across.
function align(lines, ends) {
  const xs = [...new Set([...ends, ...lines.flatMap(s => s.x)])].sort((a, b) => a - b);
  return [xs, ...lines.map(s => {
    let i = -1;
    return xs.map(x => {
      while (s.x[i + 1] <= x) i++;
      if (i < 0 || x > s.x.at(-1)) return null;
      return s.x[i] === x || isStepped(s) ? s.y[i] : undefined;
    });
  })];
}

const lineWidth = s => ({ shade: 0, area: 1, steps: 1.5 })[s.style] ?? 2;

// The opacity of what is under a line, or undefined if it is not filled.
const fillOpacity = s => ({ area: 0.44, shade: 0.19 })[s.style];

function lineOptions(s) {
  const colour = colourOf(s), opacity = fillOpacity(s);
  return {
    show: !s.hidden, stroke: colour, width: lineWidth(s), points: { show: false },
    dash: s.style === "dashed" ? [6 * devicePixelRatio, 4 * devicePixelRatio] : undefined,
    fill: opacity && colour + Math.round(255 * opacity).toString(16),
    paths: isStepped(s) ? uPlot.paths.stepped({ align: 1 }) : uPlot.paths.linear(),
  };
}

// Sizes are in CSS pixels.
const markLook = s => ({
  opacity: s.x.length > 300 ? 0.6 : 1, width: s.style === "trail" ? 2.5 : 1.2,
  radius: s.x.length === 1 ? 6 : s.x.length > 150 ? 2.2 : 3.5,
});

function drawMarks(u, s) {
  const { ctx } = u, px = devicePixelRatio, look = markLook(s);
  const points = s.x.map((x, i) => [u.valToPos(x, "x", true), u.valToPos(s.y[i], "y", true)]);
  ctx.strokeStyle = ctx.fillStyle = colourOf(s);
  ctx.globalAlpha = look.opacity;
  ctx.lineWidth = look.width * px;
  ctx.setLineDash([]);
  if (s.style === "links" || s.style === "trail") {
    ctx.beginPath();
    points.forEach((p, i) => (s.style === "links" && i % 2 === 0 ? ctx.moveTo(...p) : ctx.lineTo(...p)));
    ctx.stroke();
  }
  if (s.style === "links") return;
  for (const p of points) {
    ctx.beginPath();
    ctx.arc(...p, look.radius * px, 0, 2 * Math.PI);
    s.style === "rings" ? ctx.stroke() : ctx.fill();
  }
}

// A key shows in a legend or a tip how a series is drawn.
function addKey(parent, s) {
  const { style } = add(parent, "span", "key " + s.style);
  style.color = `var(--c${s.colour})`;
  style.opacity = fillOpacity(s) ?? 1;
}
