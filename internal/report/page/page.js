// Draws each .chart from the JSON inside it; chart.go describes that. Users' text
// reaches the page only through textContent and the canvas.
(() => {
  "use strict";

  const FONT = '12px system-ui, -apple-system, "Segoe UI", Roboto, "Liberation Sans", sans-serif';
  const MINUTE = 60, HOUR = 3600, DAY = 86400, ABSENT = 255;
  const css = name => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  const colourOf = series => css("--c" + series.colour);
  const isMarks = series => ["dots", "rings", "links", "trail"].includes(series.style);
  const isStepped = series => ["steps", "area", "shade"].includes(series.style);

  function add(parent, tag, className, text = "") {
    const child = parent.appendChild(document.createElement(tag));
    child.className = className;
    child.textContent = text;
    return child;
  }

  function addKey(parent, series) {
    add(parent, "span", "key " + series.style).style.color = `var(--c${series.colour})`;
  }

  // Numbers

  function number(x, digits) {
    const size = Math.abs(x);
    if (size >= 1e15 || (size > 0 && size < 1e-4)) return Number(x.toPrecision(digits)).toExponential();
    const rounding = size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
    return x.toLocaleString("en-US", rounding);
  }

  const TIME_UNITS = [[DAY, "d"], [HOUR, "h"], [MINUTE, "min"], [1, "s"]];
  const timeUnit = seconds => TIME_UNITS.find(([size]) => seconds >= size) ?? [1, "s"];

  // A time is written in the unit that suits `size`.
  function write(axis, x, digits = 4, size = x / 2) {
    switch (axis.unit) {
      case "seconds": {
        const [length, name] = timeUnit(size);
        return number(x / length, digits) + " " + name;
      }
      case "share": return number(100 * x, digits) + "%";
      case "dollars": return "$" + number(x, digits).replace(/\.\d$/, "$&0");
      default: return number(x, digits);
    }
  }

  // Axes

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

  function axisOptions(axis, vertical) {
    const space = vertical ? 32 : 64;
    const options = {
      label: axis.label + (axis.log ? " (log scale)" : ""),
      labelFont: FONT, labelSize: 18, font: FONT, stroke: css("--soft"),
      grid: { stroke: css("--rule"), width: 1 }, ticks: { show: false }, size: vertical ? 62 : 26, space,
      values: (_, ticks) => ticks.map(t => (axis.log ? write(axis, t, 3, t) : tick(axis, t, ticks.at(-1)))),
    };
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
    if (low > high) return axis.log ? [1, 10] : [0, 1];
    if (axis.log) {
      const factor = low === high ? 2 : (high / low) ** margin;
      return [low / factor, high * factor];
    }
    if (!axis.fit) low = Math.min(low, 0);
    const pad = low === high ? Math.abs(low) / 10 || 1 : (high - low) * margin;
    return [low === 0 && !axis.fit ? 0 : low - pad, high + pad];
  }

  // Series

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

  function lineOptions(s) {
    const colour = colourOf(s);
    return {
      show: !s.hidden, stroke: colour, width: { shade: 0, area: 1, steps: 1.5 }[s.style] ?? 2, points: { show: false },
      dash: s.style === "dashed" ? [6 * devicePixelRatio, 4 * devicePixelRatio] : undefined,
      fill: { area: colour + "70", shade: colour + "30" }[s.style],
      paths: isStepped(s) ? uPlot.paths.stepped({ align: 1 }) : uPlot.paths.linear(),
    };
  }

  function drawMarks(u, s) {
    const { ctx } = u, px = devicePixelRatio, crowded = s.x.length > 300;
    const points = s.x.map((x, i) => [u.valToPos(x, "x", true), u.valToPos(s.y[i], "y", true)]);
    ctx.strokeStyle = ctx.fillStyle = colourOf(s);
    ctx.globalAlpha = crowded ? 0.6 : 1;
    ctx.lineWidth = (s.style === "trail" ? 2.5 : 1.2) * px;
    ctx.setLineDash([]);
    if (s.style === "links" || s.style === "trail") {
      ctx.beginPath();
      points.forEach((p, i) => (s.style === "links" && i % 2 === 0 ? ctx.moveTo(...p) : ctx.lineTo(...p)));
      ctx.stroke();
    }
    if (s.style === "links") return;
    const radius = (s.x.length === 1 ? 6 : s.x.length > 150 ? 2.2 : 3.5) * px;
    for (const p of points) {
      ctx.beginPath();
      ctx.arc(...p, radius, 0, 2 * Math.PI);
      s.style === "rings" ? ctx.stroke() : ctx.fill();
    }
  }

  // Maps

  function mapImage({ rows, bytes, columns }) {
    const rgb = name => css(name).match(/\w\w/g).map(hex => parseInt(hex, 16));
    const idle = rgb("--idle"), full = rgb("--full"), image = new ImageData(columns, rows.length);
    bytes.forEach((cell, i) => {
      if (cell === ABSENT) return;
      for (let c = 0; c < 3; c++) image.data[4 * i + c] = idle[c] + (full[c] - idle[c]) * cell / 100;
      image.data[4 * i + 3] = 255;
    });
    const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: rows.length });
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas;
  }

  const isHover = type => type === "mousemove" || type === "mouseleave";

  function drawMap(u, map, image) {
    const left = u.valToPos(0, "x", true), right = u.valToPos(map.step * map.columns, "x", true);
    if (right - left < map.columns) {
      // Cells that share a pixel are averaged first, so that rows stay sharp.
      const width = Math.max(1, right - left);
      const narrow = Object.assign(document.createElement("canvas"), { width, height: image.height });
      const context = Object.assign(narrow.getContext("2d"), { imageSmoothingQuality: "high" });
      context.drawImage(image, 0, 0, narrow.width, narrow.height);
      image = narrow;
    }
    u.ctx.imageSmoothingEnabled = false;
    u.ctx.drawImage(image, left, u.bbox.top, right - left, u.bbox.height);
  }

  function rowAxis(axis, rows, height) {
    const stride = Math.ceil(rows.length / (height / 20));
    const short = name => (name.length > 10 ? name.slice(0, 3) + "…" + name.slice(-5) : name);
    return {
      ...axisOptions(axis, true), grid: { show: false }, gap: 2,
      splits: () => rows.map((_, i) => i + 0.5).filter((_, i) => i % stride === 0),
      values: (_, ticks) => ticks.map(t => short(rows[Math.floor(t)].split(" to ")[0])),
      font: FONT.replace("12", "11"),
    };
  }

  // Charts

  class Chart {
    constructor(element, group) {
      Object.assign(this, { series: [] }, JSON.parse(element.firstElementChild.textContent), { element });
      this.group = this.linked ? group : { charts: [] };
      this.group.charts.push(this);
      this.lines = this.series.filter(s => !isMarks(s));
      this.marks = this.series.filter(isMarks);
      if (this.map) {
        this.map.bytes = Uint8Array.from(atob(this.map.cells), c => c.charCodeAt(0));
        this.map.columns = this.map.bytes.length / this.map.rows.length;
      }
      const xs = this.map ? [0, this.map.end] : this.series.flatMap(s => s.x);
      const ends = extent([...padded(this.x, extent(xs), this.marks.length ? 0.03 : 0), ...(this.group.whole ?? [])]);
      this.group.whole = this.group.view = ends;
      this.addLegend();
      this.tip = add(element, "div", "tip");
      this.tip.hidden = true;
    }

    addLegend() {
      const legend = add(this.element, "div", "legend");
      if (this.map) {
        const ramp = add(legend, "span", "", "idle");
        add(ramp, "span", "key ramp");
        ramp.append("fully allocated");
        if (this.map.bytes.includes(ABSENT)) {
          const absent = add(legend, "span", "");
          add(absent, "span", "key absent");
          absent.append("not in the cluster");
        }
      }
      for (const s of this.series.length > 1 ? this.series : []) {
        const button = add(legend, "button", "");
        addKey(button, s);
        button.append(s.name);
        button.ariaPressed = "true";
        button.onclick = () => {
          s.hidden = !s.hidden;
          button.ariaPressed = String(!s.hidden);
          this.draw();
        };
      }
    }

    // The Y range follows what is in view.
    rangeY() {
      if (this.map) return [0, this.map.rows.length];
      const [from, to] = this.group.view;
      const seen = this.series.filter(s => !s.hidden).flatMap(s => s.y.filter((_, i) => isMarks(s)
        ? s.x[i] >= from && s.x[i] <= to
        : (s.x[i + 1] ?? s.x[i]) >= from && (s.x[i - 1] ?? s.x[i]) <= to));
      return padded(this.y, extent(seen), 0.05);
    }

    draw() {
      this.plot?.destroy();
      const width = this.width = this.element.clientWidth, { map, group } = this;
      const height = map ? 56 + Math.min(400, 60 + 6 * map.rows.length) : this.linked ? 190 : 280;
      const image = map && mapImage(map), data = align(this.lines, group.whole);
      // uPlot draws an axis only if some series uses its scale.
      data.push(data[0].map(() => null));
      this.plot = new uPlot({
        width, height, padding: [10, 18, 0, 0], legend: { show: false },
        scales: {
          x: { time: false, distr: this.x.log ? 3 : 1, range: () => group.view },
          y: { distr: this.y.log ? 3 : 1, dir: map || this.y.down ? -1 : 1, range: () => this.rangeY() },
        },
        axes: [axisOptions(this.x, false), map ? rowAxis(this.y, map.rows, height - 54) : axisOptions(this.y, true)],
        series: [{}, ...this.lines.map(lineOptions), {}],
        cursor: {
          y: false, points: { show: false }, drag: { setScale: false, dist: 5 },
          bind: { dblclick: () => () => zoom(group, group.whole) },
          sync: this.linked ? { key: group.key, filters: { pub: isHover } } : undefined,
        },
        hooks: {
          setSelect: [u => {
            const { left, width } = u.select;
            u.setSelect({ width: 0, height: 0 }, false);
            if (width > 0) zoom(group, [u.posToVal(left, "x"), u.posToVal(left + width, "x")]);
          }],
          draw: [u => {
            u.ctx.save();
            u.ctx.beginPath();
            const bleed = map ? 0 : 6 * devicePixelRatio;
            u.ctx.rect(u.bbox.left - bleed, u.bbox.top - bleed, u.bbox.width + 2 * bleed, u.bbox.height + 2 * bleed);
            u.ctx.clip();
            if (map) drawMap(u, map, image);
            this.marks.filter(s => !s.hidden).forEach(s => drawMarks(u, s));
            u.ctx.restore();
          }],
        },
      }, data, this.element);
      this.plot.root.role = "img";
      this.plot.root.ariaLabel = `${this.y.label} against ${this.x.label}`;
      this.plot.over.onmousemove = event => this.point(event);
      this.plot.over.onmouseleave = () => (this.tip.hidden = true);
    }

    // Returns a title and then lines of [text, series], for a place in the plot.
    describe(left, top) {
      const u = this.plot, x = u.posToVal(left, "x"), at = (axis, v) => `${axis.label}: ${write(axis, v)}`;
      if (this.map) {
        const { rows, bytes, columns, step } = this.map;
        const row = Math.floor(u.posToVal(top, "y")), column = Math.floor(x / step);
        if (!(row in rows) || column < 0 || column >= columns) return [];
        const cell = bytes[row * columns + column];
        return [rows[row], [at(this.x, x)], [cell === ABSENT ? "not in the cluster" : cell + "% allocated"]];
      }
      let nearest = [], distance = 20;
      for (const s of this.marks.filter(s => !s.hidden && s.style !== "links")) {
        s.x.forEach((markX, i) => {
          const d = Math.hypot(u.valToPos(markX, "x") - left, u.valToPos(s.y[i], "y") - top);
          if (!(d <= distance)) return;
          distance = d;
          nearest = [s.labels?.[i] ?? s.name, [at(this.x, markX)], [at(this.y, s.y[i])]];
        });
      }
      if (this.marks.length) return nearest;
      const i = this.lines.some(isStepped) ? u.data[0].findLastIndex(v => v <= x) : u.posToIdx(left);
      const values = this.lines.flatMap((s, n) =>
        s.hidden || u.data[n + 1][i] == null ? [] : [[`${s.name}: ${write(this.y, u.data[n + 1][i])}`, s]]);
      return values.length ? [at(this.x, u.data[0][i]), ...values] : [];
    }

    point(event) {
      const area = this.plot.over.getBoundingClientRect(), box = this.element.getBoundingClientRect(), { tip } = this;
      const [title, ...lines] = this.describe(event.clientX - area.left, event.clientY - area.top);
      tip.hidden = title === undefined;
      tip.replaceChildren();
      add(tip, "div", "", title);
      for (const [text, series] of lines) {
        const line = add(tip, "div", "");
        if (series) addKey(line, series);
        line.append(text);
      }
      const left = event.clientX - box.left;
      const before = left - tip.offsetWidth - 12, after = Math.min(left + 12, box.width - tip.offsetWidth);
      tip.style.left = Math.max(0, left > box.width / 2 ? before : after) + "px";
      tip.style.top = event.clientY - box.top + 12 + "px";
    }
  }

  // Zoom

  function zoom(group, [from, to]) {
    const [first, last] = group.whole, span = Math.min(to - from, last - first);
    if (span < (last - first) / 1e4 && !group.charts[0].x.log) return;
    from = Math.max(first, Math.min(from, last - span));
    group.view = [from, from + span];
    for (const chart of group.charts) {
      chart.plot.setScale("x", { min: from, max: from + span });
      [chart.element.dataset.from, chart.element.dataset.to] = group.view;
    }
  }

  // How each button moves the two ends of the view, in widths of the view.
  const MOVES = { in: [0.25, -0.25], out: [-0.5, 0.5], earlier: [-0.5, -0.5], later: [0.5, 0.5] };

  const charts = [...document.querySelectorAll("section")].flatMap((section, n) => {
    const group = { key: "section" + n, charts: [] };
    for (const button of section.querySelectorAll("[data-zoom]")) {
      button.onclick = () => {
        const [from, to] = group.view, move = MOVES[button.dataset.zoom];
        zoom(group, move ? [from + move[0] * (to - from), to + move[1] * (to - from)] : group.whole);
      };
    }
    return [...section.querySelectorAll(".chart")].map(element => new Chart(element, group));
  });

  const drawAll = () => charts.forEach(chart => chart.draw());
  drawAll();
  for (const query of ["(prefers-color-scheme: dark)", "print"]) matchMedia(query).addEventListener("change", drawAll);
  addEventListener("resize", () => charts.forEach(chart => chart.width !== chart.element.clientWidth && chart.draw()));
})();
