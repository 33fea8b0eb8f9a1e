// A chart, drawn from the JSON inside its element; chart.go describes that.

const isHover = type => type === "mousemove" || type === "mouseleave";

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
      this.group.roomForRows = roomForRows(this.map.rows);
    }
    const xs = this.map ? [0, this.map.end] : this.series.flatMap(s => s.x);
    const ends = extent([...padded(this.x, extent(xs), this.marks.length ? 0.03 : 0), ...(this.group.whole ?? [])]);
    this.group.whole = this.group.view = ends;
    this.addLegend();
    this.addTools();
    this.tip = add(element, "div", "tip");
    this.tip.hidden = true;
  }

  addTools() {
    const tools = addTools(this.element, { svg: () => chartSVG(this), csv: () => chartRows(this) });
    if (this.linked) return; // its section has the button
    this.reset = addButton(tools, "Reset", "Show the whole chart", () => zoom(this.group, this.group.whole));
    this.reset.hidden = true;
    tools.prepend(this.reset);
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

  // Returns a new uPlot of the present view, which draws itself once the running script has ended.
  newPlot(parent, width, height, more) {
    const { map, group, calendar } = this, narrow = width < 480;
    const data = align(this.lines, group.whole);
    // uPlot draws an axis only if some series uses its scale.
    data.push(data[0].map(() => null));
    const yAxis = map ? rowAxis(this.y, map.rows, height - 54, narrow) : axisOptions(this.y, true, narrow);
    // Every chart of a group leaves room for its map's names, so that their X axes line up.
    if (!narrow) yAxis.size = Math.max(yAxis.size, group.roomForRows ?? 0);
    return new uPlot({
      width, height, padding: [10, narrow ? 14 : 18, 0, 0], legend: { show: false },
      scales: {
        x: { time: false, distr: this.x.log ? 3 : 1, range: () => group.view },
        y: { distr: this.y.log ? 3 : 1, dir: map || this.y.down ? -1 : 1, range: () => this.rangeY() },
      },
      axes: [calendar ? dateAxis(this.x, calendar, narrow) : axisOptions(this.x, false, narrow), yAxis],
      series: [{}, ...this.lines.map(lineOptions), {}],
      ...more,
    }, data, parent);
  }

  height() {
    const height = this.map ? 56 + Math.min(400, 60 + 6 * this.map.rows.length) : this.linked ? 200 : 280;
    return height + (this.calendar ? DATE_LINE : 0);
  }

  draw() {
    this.plot?.destroy();
    this.width = this.element.clientWidth;
    const { map, group } = this, image = map && mapImage(map);
    this.plot = this.newPlot(this.element, this.width, this.height(), {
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
    });
    this.plot.root.role = "img";
    this.plot.root.ariaLabel = `${this.y.label} against ${this.calendar ? "the date" : this.x.label}`;
    const { over } = this.plot;
    over.onpointermove = event => event.pointerType !== "touch" && this.point(event);
    over.onpointerleave = event => event.pointerType !== "touch" && (this.tip.hidden = true);
    followTouches(this);
  }

  writeX(x) {
    if (this.calendar) return `${writeDate(this.calendar, x)} ${this.calendar.zone}`;
    return `${this.x.label}: ${write(this.x, x)}`;
  }

  // Returns a title and then lines of [text, series], for a place in the plot.
  describe(left, top) {
    const u = this.plot, x = u.posToVal(left, "x"), at = (axis, v) => `${axis.label}: ${write(axis, v)}`;
    if (this.map) {
      const { rows, bytes, columns, step } = this.map;
      const row = Math.floor(u.posToVal(top, "y")), column = Math.floor(x / step);
      if (!(row in rows) || column < 0 || column >= columns) return [];
      const cell = bytes[row * columns + column];
      return [rows[row], [this.writeX(x)], [cell === ABSENT ? "not in the cluster" : cell + "% allocated"]];
    }
    let nearest = [], distance = 20;
    for (const s of this.marks.filter(s => !s.hidden && s.style !== "links")) {
      s.x.forEach((markX, i) => {
        const d = Math.hypot(u.valToPos(markX, "x") - left, u.valToPos(s.y[i], "y") - top);
        if (!(d <= distance)) return;
        distance = d;
        nearest = [s.labels?.[i] ?? s.name, [this.writeX(markX)], [at(this.y, s.y[i])]];
      });
    }
    if (this.marks.length) return nearest;
    const i = this.lines.some(isStepped) ? u.data[0].findLastIndex(v => v <= x) : u.posToIdx(left);
    const values = this.lines.flatMap((s, n) =>
      s.hidden || u.data[n + 1][i] == null ? [] : [[`${s.name}: ${write(this.y, u.data[n + 1][i])}`, s]]);
    return values.length ? [this.writeX(u.data[0][i]), ...values] : [];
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
    // A finger would hide a tip beside it, and the tip much of a small chart.
    const top = event.pointerType === "touch" ? area.bottom + 4 : event.clientY + 12;
    tip.style.top = top - box.top + "px";
  }
}
