// Brings the page to life.

document.querySelectorAll("table").forEach(enliven);
for (const bars of document.querySelectorAll(".bars")) {
  addTools(bars, { svg: () => barsSVG(bars), csv: () => barRows(bars) });
}

for (const select of document.querySelectorAll(".choice select")) {
  const options = select.closest("section").querySelectorAll(".blocks");
  select.onchange = () => options.forEach((blocks, i) => (blocks.hidden = i !== select.selectedIndex));
}

const charts = [...document.querySelectorAll("section")].flatMap((section, n) => {
  const group = { key: "section" + n, charts: [] };
  bindZoomButtons(section, group);
  return [...section.querySelectorAll(".chart")].map(element => new Chart(element, group));
});

const drawAll = () => charts.forEach(chart => chart.draw());
drawAll();
for (const query of ["(prefers-color-scheme: dark)", "print"]) matchMedia(query).addEventListener("change", drawAll);
addEventListener("resize", () => charts.forEach(chart => chart.width !== chart.element.clientWidth && chart.draw()));
// A finger's tip stays until the next touch. This runs before the chart that is touched shows its own.
addEventListener("pointerdown", () => charts.forEach(chart => (chart.tip.hidden = true)), { capture: true });
