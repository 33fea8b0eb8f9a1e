// A finger shows the values under it. Two zoom and move the chart. One that slides
// sideways moves a zoomed chart too; one that slides up or down scrolls the page.

const LEAST_SLIDE = 8, LEAST_SPREAD = 24; // pixels

function followTouches(chart) {
  const { group, plot: { over } } = chart, [even, back] = evenScale(group);
  const fingers = new Map(); // by pointer: where it is and where its gesture began, in pixels from the left
  let began; // the view, on the even scale, when the number of fingers last changed

  const leftOf = event => event.clientX - over.getBoundingClientRect().left;

  function beginGesture() {
    began = group.view.map(even);
    for (const finger of fingers.values()) finger.from = finger.at;
  }

  // Keeps under each finger what was there at first.
  function moveView() {
    const [a, b = a] = fingers.values(), width = over.clientWidth, span = began[1] - began[0];
    const spread = key => Math.max(LEAST_SPREAD, Math.abs(a[key] - b[key]));
    const middle = key => (a[key] + b[key]) / 2 / width;
    const newSpan = span * spread("from") / spread("at");
    const from = began[0] + span * middle("from") - newSpan * middle("at");
    zoom(group, [back(from), back(from + newSpan)]);
  }

  function showValues(event) {
    chart.plot.setCursor({ left: leftOf(event), top: 0 });
    chart.point(event);
  }

  over.onpointerdown = event => {
    if (event.pointerType !== "touch") return;
    fingers.set(event.pointerId, { at: leftOf(event) });
    beginGesture();
    showValues(event);
  };
  over.addEventListener("pointermove", event => {
    const finger = fingers.get(event.pointerId);
    if (!finger) return;
    finger.at = leftOf(event);
    const slidesZoomed = group.view !== group.whole && Math.abs(finger.at - finger.from) > LEAST_SLIDE;
    if (fingers.size === 1 && !slidesZoomed) return showValues(event);
    chart.tip.hidden = true;
    moveView();
  });
  over.onpointerup = over.onpointercancel = event => {
    fingers.delete(event.pointerId);
    beginGesture();
    if (event.type === "pointercancel") chart.tip.hidden = true;
  };
}
