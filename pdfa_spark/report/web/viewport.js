// Pan and zoom.

const viewport = byId("viewport"),
  canvas = byId("canvas");
const camera = { x: 0, y: 0, scale: 1 };
const MARGIN = 18;
const READABLE_SCALE = 0.66,
  LARGEST_FIT = 1.15;

function moveCamera(change) {
  Object.assign(camera, change);
  canvas.style.transform = `translate(${camera.x}px, ${camera.y}px) scale(${camera.scale})`;
}

function fittingScale({ width, height }) {
  const room = (side) => Math.max(100, side - 2 * MARGIN);
  return Math.min(LARGEST_FIT, room(viewport.clientWidth) / width, room(viewport.clientHeight) / height);
}

/** Fit the drawing, but no smaller than `least`; if it then overflows, keep the element `focus` in view. */
function fit(least = 0, focus = undefined) {
  const width = canvas.offsetWidth,
    height = canvas.offsetHeight;
  const scale = Math.max(least, fittingScale({ width, height }));
  const offset = (room, size, centre) => {
    if (size * scale <= room - MARGIN) return (room - size * scale) / 2;
    return Math.min(MARGIN, Math.max(room - MARGIN - size * scale, room / 2 - centre * scale));
  };
  const box = focus?.closest(".box");
  const x = box ? box.offsetLeft + box.offsetWidth / 2 : width / 2,
    y = box ? box.offsetTop + focus.offsetTop : 0;
  moveCamera({
    scale,
    x: offset(viewport.clientWidth, width, x),
    y: offset(viewport.clientHeight, height, y),
  });
}

function inView(element) {
  const inner = element.getBoundingClientRect(),
    outer = viewport.getBoundingClientRect();
  return (
    inner.left >= outer.left &&
    inner.right <= outer.right &&
    inner.top >= outer.top &&
    inner.bottom <= outer.bottom
  );
}

function zoom(factor, x = viewport.clientWidth / 2, y = viewport.clientHeight / 2) {
  const scale = Math.min(4, Math.max(0.03, camera.scale * factor)),
    ratio = scale / camera.scale;
  moveCamera({ scale, x: x - (x - camera.x) * ratio, y: y - (y - camera.y) * ratio });
}

viewport.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const { left, top } = viewport.getBoundingClientRect();
    zoom(Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 500)), event.clientX - left, event.clientY - top);
  },
  { passive: false },
);

viewport.addEventListener("pointerdown", (down) => {
  const { x, y } = camera;
  viewport.onpointermove = (move) => {
    const dx = move.clientX - down.clientX,
      dy = move.clientY - down.clientY;
    if (!move.buttons || Math.hypot(dx, dy) < 4) return;
    viewport.setPointerCapture(move.pointerId); // so that a drag does not end as a click on a state
    moveCamera({ x: x + dx, y: y + dy });
  };
});
addEventListener("pointerup", () => (viewport.onpointermove = null));

byId("zoom-in").onclick = () => zoom(1.3);
byId("zoom-out").onclick = () => zoom(1 / 1.3);
byId("zoom-fit").onclick = () => fit();
