// Pan and zoom, by mouse, touch and keyboard. Once the reader has moved the camera, it stays as they left it.

const viewport = byId("viewport"),
  canvas = byId("canvas");
const camera = { x: 0, y: 0, scale: 1, isMoved: false };
const MARGIN = 12,
  KEY_PAN = 60; // pixels
const READABLE_SCALE = 0.68,
  LARGEST_FIT = 1.15;
const ENOUGH_FITTING = 0.9; // of a drawing's width or height. If so much fits, it shrinks and is not cut.

function moveCamera(change) {
  Object.assign(camera, change);
  canvas.style.setProperty("--camera", `translate(${camera.x}px, ${camera.y}px) scale(${camera.scale})`);
}

const pan = (dx, dy) => moveCamera({ x: camera.x + dx, y: camera.y + dy, isMoved: true });

function zoom(factor, x = viewport.clientWidth / 2, y = viewport.clientHeight / 2) {
  const scale = Math.min(4, Math.max(0.03, camera.scale * factor)),
    ratio = scale / camera.scale;
  moveCamera({ scale, x: x - (x - camera.x) * ratio, y: y - (y - camera.y) * ratio, isMoved: true });
}

function fittingScale({ width, height }) {
  const room = (side) => Math.max(100, side - 2 * MARGIN);
  return Math.min(LARGEST_FIT, room(viewport.clientWidth) / width, room(viewport.clientHeight) / height);
}

/** Fit the drawing, but hardly smaller than `least`; if it then overflows, keep the box `focus` in view. */
function fit(least = 0, focus = undefined) {
  const width = canvas.offsetWidth,
    height = canvas.offsetHeight;
  const fitting = fittingScale({ width, height }),
    scale = fitting >= ENOUGH_FITTING * least ? fitting : least;
  const offset = (room, size, centre) => {
    if (size * scale <= room - MARGIN) return (room - size * scale) / 2;
    return Math.min(MARGIN, Math.max(room - MARGIN - size * scale, room / 2 - centre * scale));
  };
  const stack = focus?.closest(".stack");
  const x = stack ? stack.offsetLeft + stack.offsetWidth / 2 : width / 2,
    y = stack ? stack.offsetTop + focus.offsetTop : 0;
  const [left, top] = [offset(viewport.clientWidth, width, x), offset(viewport.clientHeight, height, y)];
  moveCamera({ scale, x: left, y: top, isMoved: false });
}

/** How far an element's centre lies from that of the viewport, on the screen. */
function offCentre(element) {
  const [inner, outer] = [element, viewport].map((each) => each.getBoundingClientRect());
  const x = (inner.left + inner.right - outer.left - outer.right) / 2,
    y = (inner.top + inner.bottom - outer.top - outer.bottom) / 2;
  const isInView =
    2 * Math.abs(x) <= Math.abs(outer.width - inner.width) && 2 * Math.abs(y) <= outer.height - inner.height;
  return { x, y, isInView };
}

/** Move the camera so that an element's centre lies this far from that of the viewport. */
function place(element, { x, y }) {
  const now = offCentre(element);
  moveCamera({ x: camera.x + x - now.x, y: camera.y + y - now.y });
}

function bringIntoView(element) {
  if (!offCentre(element).isInView) place(element, { x: 0, y: 0 });
}

function pointerPlace({ clientX, clientY }) {
  const { left, top } = viewport.getBoundingClientRect();
  return { x: clientX - left, y: clientY - top };
}

function zoomByWheel(wheel) {
  wheel.preventDefault();
  const { x, y } = pointerPlace(wheel);
  zoom(Math.exp(-wheel.deltaY / (wheel.ctrlKey ? 100 : 500)), x, y);
}

const pointers = new Map(); // the last place of each that is down

/** One pointer drags, and two pinch. */
function followPointer(move) {
  const last = pointers.get(move.pointerId),
    now = pointerPlace(move);
  const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  if (!last || (!viewport.hasPointerCapture(move.pointerId) && distance(last, now) < 4)) return;
  viewport.setPointerCapture(move.pointerId); // so that a drag does not end as a click on a box
  const other = [...pointers.values()].find((each) => each !== last);
  if (other) zoom(distance(now, other) / (distance(last, other) || 1), other.x, other.y);
  else pan(now.x - last.x, now.y - last.y);
  pointers.set(move.pointerId, now);
}

const KEYS = {
  ArrowLeft: () => pan(KEY_PAN, 0),
  ArrowRight: () => pan(-KEY_PAN, 0),
  ArrowUp: () => pan(0, KEY_PAN),
  ArrowDown: () => pan(0, -KEY_PAN),
  "+": () => zoom(1.3),
  "=": () => zoom(1.3),
  "-": () => zoom(1 / 1.3),
  0: () => fit(),
};

viewport.addEventListener("wheel", zoomByWheel, { passive: false });
viewport.onpointerdown = (down) => void pointers.set(down.pointerId, pointerPlace(down));
viewport.onpointermove = followPointer;
for (const name of ["pointerup", "pointercancel"])
  addEventListener(name, (up) => pointers.delete(up.pointerId));
viewport.onkeydown = (press) => {
  if (!Object.hasOwn(KEYS, press.key) || press.altKey || press.ctrlKey || press.metaKey) return;
  press.preventDefault();
  KEYS[press.key]();
};
viewport.addEventListener(
  "focusin",
  ({ target }) => target.matches("button:focus-visible") && bringIntoView(target),
);
byId("zoom-in").onclick = KEYS["+"];
byId("zoom-out").onclick = KEYS["-"];
byId("zoom-fit").onclick = KEYS[0];
