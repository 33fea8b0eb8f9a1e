// Draws a percentage for each row in each step of time.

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

const ROW_FONT = FONT.replace("12", "11");

// A row of several nodes goes by its first. A long name loses its middle, since its end numbers it.
function rowName(row, narrow) {
  const [name] = row.split(" to "), most = narrow ? 10 : 24;
  return name.length > most ? name.slice(0, most - 7) + "…" + name.slice(-5) : name;
}

// Returns the pixels that the names of rows need on a wide screen.
const roomForRows = rows => 6 + Math.ceil(Math.max(...rows.map(row => textWidth(rowName(row, false), ROW_FONT))));

function rowAxis(axis, rows, height, narrow) {
  const stride = Math.ceil(rows.length / (height / 20));
  return {
    ...axisOptions(axis, true, narrow), grid: { show: false }, gap: 2, font: ROW_FONT,
    label: narrow ? "" : axis.label, // on a phone the names need its room
    splits: () => rows.map((_, i) => i + 0.5).filter((_, i) => i % stride === 0),
    values: (_, ticks) => ticks.map(t => rowName(rows[Math.floor(t)], narrow)),
  };
}
