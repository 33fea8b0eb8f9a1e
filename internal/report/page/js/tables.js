// Sorts and folds tables.

const byText = new Intl.Collator("en", { numeric: true }).compare;

// A row with no name goes on from the one above, and stays with it.
function entriesOf(body) {
  const entries = [];
  for (const row of body.rows) {
    const goesOn = entries.length > 0 && row.cells[0].textContent === "";
    goesOn ? entries.at(-1).push(row) : entries.push([row]);
  }
  return entries;
}

// What a column of figures says in words: no change is 0, and never is later than any time.
const WORD_VALUES = new Map([["same", 0], ["never", Infinity]]);

// A sign of 1 puts the least first. Cells with no number go last either way.
function sorted(entries, column, sign, isFigures) {
  const keyed = entries.map(entry => {
    const cell = entry[0].cells[column], text = cell?.textContent ?? "";
    return { entry, text, value: isFigures ? figureOf(cell)?.value ?? WORD_VALUES.get(text) : undefined };
  });
  keyed.sort((a, b) => {
    if (a.value === undefined && b.value === undefined) return sign * byText(a.text, b.text);
    if (a.value === undefined || b.value === undefined) return a.value === undefined ? 1 : -1;
    return sign * ((a.value > b.value) - (a.value < b.value));
  });
  return keyed.map(({ entry }) => entry);
}

// Clicks on a heading go from the largest figure or the first name, to the reverse, to the order at first.
function addSorting(table, entries, show) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const isFigures = entries.some(([row]) => figureOf(row.cells[column])), text = heading.textContent;
    const orders = isFigures ? ["descending", "ascending", null] : ["ascending", "descending", null];
    heading.replaceChildren();
    addButton(heading, text, `Sort by ${text || "this column"}`, () => {
      const order = orders[(orders.indexOf(heading.getAttribute("aria-sort")) + 1) % orders.length];
      for (const other of headings) other.removeAttribute("aria-sort");
      if (order) heading.setAttribute("aria-sort", order);
      show(order ? sorted(entries, column, order === "ascending" ? 1 : -1, isFigures) : entries);
    });
  });
}

function enliven(table) {
  const body = table.tBodies[0];
  if (!body) return;
  const entries = entriesOf(body);
  let most = Number(table.dataset.folded ?? Infinity);
  const fold = () => [...body.rows].forEach((row, i) => (row.hidden = i >= most));
  addTools(table, { csv: () => tableRows(table) });
  if (table.tHead && entries.length > 1) {
    addSorting(table, entries, inOrder => {
      body.append(...inOrder.flat());
      fold();
    });
  }
  if (body.rows.length <= most) return;
  fold();
  const button = addButton(table.parentNode, `Show all ${body.rows.length} rows`, null, () => {
    most = Infinity;
    fold();
    button.remove();
  });
  button.className = "unfold";
  table.parentNode.after(button);
}
