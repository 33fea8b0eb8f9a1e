// Draws a chart or bars as an SVG file that needs nothing else, in the page's present colours.

const SVG_WIDTH = 900, SVG_MARGIN = 16, SVG_LINE = 20;

function addShape(parent, tag, attributes, text) {
  const shape = parent.appendChild(parent.ownerDocument.createElementNS(parent.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) {
    shape.setAttribute(name, typeof value === "number" ? Number(value.toFixed(2)) : value);
  }
  if (text !== undefined) shape.textContent = text;
  return shape;
}

// A picture is filled from the top down.
class Picture {
  constructor(element) {
    this.root = document.implementation.createDocument("http://www.w3.org/2000/svg", "svg").documentElement;
    this.note = element.closest(".block").querySelector(".note")?.textContent ?? "";
    this.top = SVG_MARGIN;
    addShape(this.root, "title", {}, titleOf(element));
    addShape(this.root, "rect", { width: "100%", height: "100%", fill: css("--card") });
    this.addText(titleOf(element), 15, { "font-weight": 600, fill: css("--text") });
  }

  // Returns a group whose origin is at the left of some new room.
  addRoom(height) {
    const group = addShape(this.root, "g", { transform: `translate(${SVG_MARGIN} ${this.top})` });
    this.top += height;
    return group;
  }

  addText(text, size, look) {
    const lines = [], font = "600 " + FONT.replace("12", size);
    for (const word of text.split(" ").filter(Boolean)) {
      const fits = lines.length > 0 && textWidth(lines.at(-1) + " " + word, font) <= SVG_WIDTH;
      lines.push(fits ? lines.pop() + " " + word : word);
    }
    for (const line of lines) addShape(this.addRoom(SVG_LINE), "text", { y: 14, "font-size": size, ...look }, line);
  }

  // Each entry is a name and a function that draws its key, 16 wide and around y = 0, in a group.
  addLegend(entries) {
    let line, left = Infinity;
    for (const [name, drawKey] of entries) {
      const width = 22 + textWidth(name);
      if (left + width > SVG_WIDTH) [line, left] = [this.addRoom(SVG_LINE), 0];
      const entry = addShape(line, "g", { transform: `translate(${Math.round(left)} 10)` });
      drawKey(entry);
      addShape(entry, "text", { x: 22, y: 4 }, name);
      left += width + 18;
    }
  }

  finish() {
    this.addText(this.note, 12, {});
    const width = SVG_WIDTH + 2 * SVG_MARGIN, height = this.top + SVG_MARGIN;
    const attributes = {
      width, height, viewBox: `0 0 ${width} ${height}`, fill: css("--soft"),
      "font-family": FONT.replace("12px ", ""), "font-size": 12,
    };
    for (const [name, value] of Object.entries(attributes)) this.root.setAttribute(name, value);
    return new XMLSerializer().serializeToString(this.root) + "\n";
  }
}

const pathOf = points => "M" + points.map(p => p.map(v => v.toFixed(1)).join(" ")).join("L");

// Points are in pixels. A null is a gap, and floor is where a fill ends.
function addLine(parent, s, points, floor) {
  const runs = [[]];
  points.forEach((p, i) => {
    if (p && points[i - 1] && isStepped(s)) runs.at(-1).push([p[0], points[i - 1][1]]);
    p ? runs.at(-1).push(p) : runs.push([]);
  });
  const drawn = runs.filter(run => run.length > 1), opacity = fillOpacity(s);
  if (opacity) {
    const d = drawn.map(run => pathOf([[run[0][0], floor], ...run, [run.at(-1)[0], floor]]) + "Z").join("");
    addShape(parent, "path", { d, fill: colourOf(s), "fill-opacity": opacity });
  }
  addShape(parent, "path", {
    d: drawn.map(pathOf).join(""), fill: "none", stroke: colourOf(s), "stroke-width": lineWidth(s),
    "stroke-linejoin": "round", "stroke-dasharray": s.style === "dashed" ? "6 4" : "none",
  });
}

function addMarks(parent, s, points) {
  const { opacity, width, radius } = markLook(s), colour = colourOf(s);
  const group = addShape(parent, "g", {
    fill: "none", "fill-opacity": opacity, stroke: colour, "stroke-opacity": opacity, "stroke-width": width,
  });
  if (s.style === "trail") addShape(group, "path", { d: pathOf(points.filter(Boolean)) });
  if (s.style === "links") {
    const pairs = points.flatMap((p, i) => (i % 2 === 1 && p && points[i - 1] ? [[points[i - 1], p]] : []));
    addShape(group, "path", { d: pairs.map(pathOf).join("") });
    return;
  }
  const dots = addShape(group, "g", s.style === "rings" ? {} : { fill: colour, stroke: "none" });
  for (const [cx, cy] of points.filter(Boolean)) addShape(dots, "circle", { cx, cy, r: radius });
}

const addSeries = (parent, s, points, floor) => (isMarks(s) ? addMarks : addLine)(parent, s, points, floor);

function legendOf({ series, map }) {
  const swatch = fill => key => addShape(key, "rect", { y: -5, width: 16, height: 10, fill, stroke: css("--c8") });
  if (map) {
    const absent = map.bytes.includes(ABSENT) ? [["not in the cluster", swatch("none")]] : [];
    return [["idle", swatch(css("--idle"))], ["fully allocated", swatch(css("--full"))], ...absent];
  }
  const keyPoints = s => {
    if (fillOpacity(s)) return [[0, -5], [16, -5]];
    return isMarks(s) && s.style !== "links" ? [[8, 0]] : [[0, 0], [16, 0]];
  };
  return series.filter(s => !s.hidden).map(s => [s.name, key => addSeries(key, s, keyPoints(s), 5)]);
}

// uPlot keeps the ticks that it drew, and their texts, in an axis's _splits and _values.
function addAxes(area, u, { width, height, left }) {
  const [x, y] = u.axes, rule = { stroke: css("--rule") };
  x._splits.forEach((value, i) => {
    const at = u.valToPos(value, "x");
    addShape(area, "line", { x1: at, x2: at, y2: height, ...rule });
    x._values[i].split("\n").forEach((line, n) =>
      addShape(area, "text", { x: at, y: height + 17 + n * DATE_LINE, "text-anchor": "middle" }, line));
  });
  y._splits.forEach((value, i) => {
    const at = u.valToPos(value, "y");
    if (y.grid.show) addShape(area, "line", { x2: width, y1: at, y2: at, ...rule });
    addShape(area, "text", { x: -5, y: at + 4, "text-anchor": "end" }, y._values[i]);
  });
  addShape(area, "text", { x: width / 2, y: height + x._size + 12, "text-anchor": "middle" }, x.label);
  addShape(area, "text", { transform: "rotate(-90)", x: -height / 2, y: 12 - left, "text-anchor": "middle" }, y.label);
}

// Shows the present view, at one size whatever the screen's.
async function chartSVG(chart) {
  const picture = new Picture(chart.element), fullHeight = Math.max(chart.height(), 340);
  const u = await new Promise(ready =>
    chart.newPlot(document.createElement("div"), SVG_WIDTH, fullHeight, { hooks: { ready: [ready] } }));
  const [left, top, width, height] = ["left", "top", "width", "height"].map(side => u.bbox[side] / uPlot.pxRatio);
  picture.addLegend(legendOf(chart));
  const area = addShape(picture.addRoom(fullHeight), "g", { transform: `translate(${left} ${top})` });
  addAxes(area, u, { width, height, left });
  const bleed = chart.marks.length ? 6 : 0;
  addShape(addShape(area, "clipPath", { id: "plot" }), "rect",
    { x: -bleed, y: -bleed, width: width + 2 * bleed, height: height + 2 * bleed });
  const inside = addShape(area, "g", { "clip-path": "url(#plot)" });
  if (chart.map) {
    const x = u.valToPos(0, "x"), right = u.valToPos(chart.map.step * chart.map.columns, "x");
    addShape(inside, "image", {
      x, width: right - x, height, href: mapImage(chart.map).toDataURL(),
      preserveAspectRatio: "none", style: "image-rendering: pixelated",
    });
  }
  for (const s of [...chart.lines, ...chart.marks].filter(s => !s.hidden)) {
    const points = s.x.map((x, i) => (s.y[i] === null ? null : [u.valToPos(x, "x"), u.valToPos(s.y[i], "y")]));
    addSeries(inside, s, points.map(p => (p?.every(Number.isFinite) ? p : null)), height);
  }
  u.destroy();
  return picture.finish();
}

function barsSVG(bars) {
  const picture = new Picture(bars), all = barsOf(bars);
  const widest = part => Math.max(...all.map(bar => textWidth(bar[part].textContent))) + 16;
  const left = Math.min(widest("label"), SVG_WIDTH * 0.6), room = Math.max(48, SVG_WIDTH - left - widest("amount"));
  const length = percent => room * parseFloat(percent) / 100, fill = css("--text");
  for (const { label, track, amount } of all) {
    const line = picture.addRoom(24), [bar, interval] = track.children;
    const colour = getComputedStyle(bar).backgroundColor;
    addShape(line, "text", { y: 18, fill }, label.textContent);
    addShape(line, "rect", { x: left, y: 7, width: Math.max(1, length(bar.style.width)), height: 14, fill: colour });
    if (interval) {
      const from = left + length(interval.style.left), span = length(interval.style.width);
      addShape(line, "path", { d: `M${from} 10v8m0 -4h${span}m0 -4v8`, stroke: fill, fill: "none" });
    }
    addShape(line, "text", { x: SVG_WIDTH, y: 18, fill, "text-anchor": "end" }, amount.textContent);
  }
  return picture.finish();
}
