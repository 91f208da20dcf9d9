// What the interactive views share. Names from the data reach the page only as text.

function explorer(id) {
  const section = document.getElementById(id);
  const find = (selector) => section.querySelector(selector);
  const say = (...lines) => { find("output").textContent = lines.join("\n"); };
  // After Back, a browser restores the lists' choices once the scripts have run, with no event.
  const follow = (show) => {
    section.addEventListener("change", show);
    addEventListener("pageshow", () => setTimeout(show));
    show();
  };
  return { section, find, say, follow, data: JSON.parse(find("script[type]").textContent) };
}

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const signed = (value) => (value === null ? "undefined" : value.toFixed(2).replace(/^-(?=0.00)/, "").replace("-", "−"));

// The colour at `share` of the way along evenly spaced stops.
function blend(stops, share) {
  const place = clamp(share, 0, 1) * (stops.length - 1);
  const first = Math.min(Math.floor(place), stops.length - 2);
  const mixed = stops[first].map((low, band) => low + (stops[first + 1][band] - low) * (place - first));
  return `rgb(${mixed.map(Math.round)})`;
}

const BLUE_TO_RED = [[5, 48, 97], [107, 172, 209], [247, 247, 247], [229, 131, 104], [103, 0, 31]];
const diverging = (value) => blend(BLUE_TO_RED, (value + 1) / 2);

// Keeps a square canvas sharp, and reports the pointer in its CSS pixels. Returns a repaint.
function surface(canvas, { draw, point, drag }) {
  const repaint = () => {
    const side = canvas.clientWidth;
    canvas.width = canvas.height = Math.round(side * devicePixelRatio);
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    draw(pen, side);
  };
  let held = null;
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    held = [event.offsetX, event.offsetY];
    point(...held);
    repaint();
  };
  canvas.onpointermove = ({ offsetX: x, offsetY: y }) => {
    if (held) {
      drag(x - held[0], y - held[1]);
      held = [x, y];
    } else point(x, y);
    repaint();
  };
  canvas.onpointerup = canvas.onpointercancel = () => { held = null; };
  new ResizeObserver(repaint).observe(canvas);
  return repaint;
}
