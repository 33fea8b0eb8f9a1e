// Zooms a group: the charts that share their range of X.

// Returns the functions from X to a scale that is even along the axis, and back.
const evenScale = group => (group.charts[0].x.log ? [Math.log, Math.exp] : [x => x, x => x]);

// Shows a range, moved or cut to lie within the whole.
function zoom(group, range) {
  const [even, back] = evenScale(group), [first, last] = group.whole.map(even), [from, to] = range.map(even);
  const span = Math.min(to - from, last - first), start = Math.max(first, Math.min(from, last - span));
  if (!(span >= (last - first) / 1e4)) return;
  const isWhole = span > (last - first) * (1 - 1e-9);
  group.view = isWhole ? group.whole : [back(start), back(start + span)];
  for (const chart of group.charts) {
    chart.plot.setScale("x", { min: group.view[0], max: group.view[1] });
    [chart.element.dataset.from, chart.element.dataset.to] = group.view;
    if (chart.reset) chart.reset.hidden = isWhole;
  }
}

// How each button moves the two ends of the view, in widths of the view.
const MOVES = { in: [0.25, -0.25], out: [-0.5, 0.5], earlier: [-0.5, -0.5], later: [0.5, 0.5] };

function bindZoomButtons(section, group) {
  for (const button of section.querySelectorAll("[data-zoom]")) {
    button.onclick = () => {
      const [from, to] = group.view, move = MOVES[button.dataset.zoom];
      zoom(group, move ? [from + move[0] * (to - from), to + move[1] * (to - from)] : group.whole);
    };
  }
}
