// What every other file uses. page.go joins the files into one script, so they share a scope.
// Users' text reaches the page only through textContent and the canvas.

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

function textWidth(text, font = FONT) {
  return Object.assign(new OffscreenCanvas(1, 1).getContext("2d"), { font }).measureText(text).width;
}

function addButton(parent, text, label, onclick) {
  return Object.assign(add(parent, "button", "", text), { ariaLabel: label, onclick });
}

// The title of the block that an element is in, or else of its section.
function titleOf(element) {
  return (element.closest(".block").querySelector("h3") ?? element.closest("section").querySelector("h2")).textContent;
}
