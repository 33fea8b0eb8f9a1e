// Turns charts, bars and tables into rows, and rows into CSV. A cell is a number,
// a string or null. A column's unit is in its heading.

function csvCell(cell) {
  if (typeof cell === "number") return String(Number(cell.toPrecision(12)));
  // The apostrophe keeps a spreadsheet from running a user's text, as in export/tables.go.
  const text = /^ *[=+\-@\t\r]/.test(cell ?? "") ? "'" + cell : cell ?? "";
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

const csvText = rows => rows.map(row => row.map(csvCell).join(",") + "\n").join("");

const withUnit = (heading, unit) => (unit ? `${heading} (${unit})` : heading);
const AXIS_UNITS = { seconds: "s", share: "%", dollars: "USD" };

// Has a row for each point, also of hidden series and beyond the view.
function chartRows({ x, y, series, map, calendar }) {
  const heading = axis => withUnit(axis.label, AXIS_UNITS[axis.unit]);
  const plain = (axis, v) => axis.names?.[v] ?? (axis.unit === "share" && v !== null ? 100 * v : v);
  const xHeadings = calendar ? [withUnit("date", calendar.zone), heading(x)] : [heading(x)];
  const xCells = v => (calendar ? [writeDate(calendar, v), v] : [plain(x, v)]);
  if (map) {
    const cells = Array.from(map.bytes, (cell, i) =>
      [map.rows[Math.floor(i / map.columns)], ...xCells(i % map.columns * map.step), cell === ABSENT ? null : cell]);
    return [[y.label, ...xHeadings, "allocated (%)"], ...cells];
  }
  const labelled = series.some(s => s.labels);
  const points = series.flatMap(s => s.x.map((v, i) =>
    [s.name, ...(labelled ? [s.labels?.[i]] : []), ...xCells(v), plain(y, s.y[i])]));
  return [["series", ...(labelled ? ["label"] : []), ...xHeadings, heading(y)], ...points];
}

// Returns the number that an element shows, as cell.go describes it, or undefined.
const figureOf = element => element?.dataset.figure && JSON.parse(element.dataset.figure);

// Returns the columns, each with its heading first, that hold what some elements show. What is not
// the number itself gets columns beside it: an interval, units that differ from row to row, and words.
function columnsOf(heading, elements) {
  const figures = elements.map(figureOf), texts = elements.map(element => element?.textContent ?? "");
  if (!figures.some(Boolean)) return [[heading, ...texts]];
  const units = new Set(figures.filter(Boolean).map(f => f.unit)), [unit] = units.size === 1 ? units : [];
  const notes = figures.map((f, i) => (f ? f.note : texts[i].replace(/^-$/, "")));
  const beside = [
    [withUnit(heading + " ±", unit), ...figures.map(f => f?.margin)],
    [withUnit(heading + " up to", unit), ...figures.map(f => f?.to)],
    [heading + " unit", ...figures.map(f => (units.size > 1 ? f?.unit : null))],
    [heading + " note", ...notes],
  ];
  const values = [withUnit(heading, unit), ...figures.map(f => f?.value)];
  return [values, ...beside.filter(([, ...cells]) => cells.some(Boolean))];
}

const rowsOf = columns => columns[0].map((_, row) => columns.map(column => column[row]));

// Has every row, in the order shown.
function tableRows(table) {
  const rows = [...table.tBodies[0].rows], headings = table.tHead?.rows[0].cells;
  return rowsOf([...rows[0].cells].flatMap((_, i) =>
    columnsOf(headings?.[i]?.textContent || (i === 0 ? "name" : "value"), rows.map(row => row.cells[i]))));
}

// Returns each bar's three elements.
const barsOf = bars => [...bars.querySelectorAll(".track")].map(track =>
  ({ label: track.previousElementSibling, track, amount: track.nextElementSibling }));

function barRows(bars) {
  const all = barsOf(bars);
  return rowsOf([...columnsOf("name", all.map(b => b.label)), ...columnsOf(titleOf(bars), all.map(b => b.amount))]);
}
