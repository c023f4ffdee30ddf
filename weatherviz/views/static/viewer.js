// Runs once for each HTML block, which Gradio gives as `element`, with `trigger` and `watch`.
// It zooms the panels of a viewer together, and reports clicks on anything that has data-pick.

const MAX_ZOOM = 16;
const views = new Map();
const pointers = new Map();
let travelled = 0;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function viewOf(viewer) {
  if (!views.has(viewer.dataset.view)) views.set(viewer.dataset.view, { zoom: 1, x: 0, y: 0 });
  return views.get(viewer.dataset.view);
}

function show(viewer) {
  const view = viewOf(viewer);
  view.x = clamp(view.x, 0, 1 - 1 / view.zoom);
  view.y = clamp(view.y, 0, 1 - 1 / view.zoom);
  for (const name of ["zoom", "x", "y"]) viewer.style.setProperty(`--${name}`, view[name]);
  viewer.classList.toggle("wv-zoomed", view.zoom > 1.01);
}

// Where an event lies in a box, from 0 to 1.
function within(box, event) {
  const { left, top, width, height } = box.getBoundingClientRect();
  return [(event.clientX - left) / width, (event.clientY - top) / height];
}

function zoomAround(viewer, factor, [x, y]) {
  const view = viewOf(viewer);
  const zoom = clamp(view.zoom * factor, 1, MAX_ZOOM);
  Object.assign(view, { zoom, x: view.x + x / view.zoom - x / zoom, y: view.y + y / view.zoom - y / zoom });
  show(viewer);
}

function restore() {
  for (const viewer of element.querySelectorAll(".wv-viewer")) {
    const view = viewOf(viewer);
    const box = JSON.parse(viewer.dataset.focus);
    if (box && view.focus !== viewer.dataset.focus) {
      const zoom = clamp(0.12 / Math.max(box[2] - box[0], box[3] - box[1]), 1, 6);
      Object.assign(view, { zoom, x: (box[0] + box[2] - 1 / zoom) / 2, y: (box[1] + box[3] - 1 / zoom) / 2 });
    }
    view.focus = viewer.dataset.focus;
    show(viewer);
  }
}

// A plain wheel scrolls the page until the user has zoomed in. A pinch on a trackpad arrives with ctrlKey.
element.addEventListener("wheel", (event) => {
  const frame = event.target.closest(".wv-frame");
  if (!frame || !(event.ctrlKey || event.metaKey || frame.closest(".wv-zoomed"))) return;
  event.preventDefault();
  zoomAround(frame.closest(".wv-viewer"), Math.exp(-clamp(event.deltaY, -30, 30) / 100), within(frame, event));
}, { passive: false });

element.addEventListener("pointerdown", (event) => {
  travelled = 0;
  const frame = event.target.closest(".wv-frame");
  if (frame && event.button === 0) pointers.set(event.pointerId, { frame, event });
});

window.addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  const { frame } = last;
  const viewer = frame.closest(".wv-viewer");
  const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  const other = [...pointers.values()].find((pointer) => pointer !== last);
  travelled += apart(event, last.event);
  if (other) {
    zoomAround(viewer, apart(event, other.event) / (apart(last.event, other.event) || 1), within(frame, other.event));
  } else {
    const [from, to, view] = [within(frame, last.event), within(frame, event), viewOf(viewer)];
    view.x -= (to[0] - from[0]) / view.zoom;
    view.y -= (to[1] - from[1]) / view.zoom;
    show(viewer);
  }
  last.event = event;
});

for (const type of ["pointerup", "pointercancel"]) {
  window.addEventListener(type, (event) => pointers.delete(event.pointerId));
}

element.addEventListener("click", (event) => {
  const [button, picked, layer, viewer] = ["[data-zoom]", "[data-pick]", ".wv-layer", ".wv-viewer"].map((selector) =>
    event.target.closest(selector),
  );
  if (button) return zoomAround(viewer, Number(button.dataset.zoom), [0.5, 0.5]);
  if (travelled > 6 || !(picked || layer)) return;
  const context = viewer ? JSON.parse(viewer.dataset.context) : {};
  if (picked) return trigger("click", { ...context, ...JSON.parse(picked.dataset.pick) });
  const size = JSON.parse(viewer.dataset.size);
  trigger("select", { ...context, point: within(layer, event).map((share, axis) => share * size[axis]) });
});

watch("value", restore);
restore();
