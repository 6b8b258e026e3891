// Moving the map by mouse, touch or keyboard.

const TREMBLE_PIXELS = 6; // of a tap

const placeOf = (e) => [e.offsetX, e.offsetY];
const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];

function listenForGestures(map) {
  const { canvas } = map;
  const pointers = new Map();
  let dragged = false;
  const on = (type, handler) => canvas.addEventListener(type, handler, { passive: false });

  // drag pans with one pointer. A finger that sets off up or down is left to the browser, which scrolls the page.
  function drag(pointer, to, isFinger) {
    const [dx, dy] = minus(to, pointer.at);
    const begins = Math.hypot(dx, dy) >= TREMBLE_PIXELS && !(isFinger && Math.abs(dy) > Math.abs(dx));
    if (!dragged && !begins) return;
    dragged = true;
    pointer.at = to;
    map.pan(dx, dy);
  }

  // pinch zooms, and also pans if both fingers have gone the same way. A plain pinch must not end the following.
  function pinch(pointer, to, other) {
    const spread = (at) => Math.max(Math.hypot(...minus(at, other.at)), 1);
    const [dx, dy] = minus(to, pointer.at);
    map.zoom(spread(to) / spread(pointer.at), (to[0] + other.at[0]) / 2, (to[1] + other.at[1]) / 2);
    dragged = true;
    pointer.at = to;
    const ways = [pointer, other].map(({ at, start }) => minus(at, start));
    const bothWent = ways.every((way) => Math.hypot(...way) > 3 * TREMBLE_PIXELS);
    if (bothWent && ways[0][0] * ways[1][0] + ways[0][1] * ways[1][1] > 0) map.pan(dx / 2, dy / 2);
  }

  function move(e) {
    const pointer = pointers.get(e.pointerId);
    const other = [...pointers.values()].find((each) => each !== pointer);
    if (!pointer) map.point(...placeOf(e));
    else if (other) pinch(pointer, placeOf(e), other);
    else drag(pointer, placeOf(e), e.pointerType === 'touch');
  }

  on('pointerdown', (e) => {
    canvas.setPointerCapture(e.pointerId);
    pointers.set(e.pointerId, { start: placeOf(e), at: placeOf(e) });
    dragged = false;
  });
  on('pointermove', move);
  // Two fingers never scroll the page.
  on('touchmove', (e) => e.targetTouches.length > 1 && e.preventDefault());
  // Both fingers count as lifted with the first, or the end of a pinch would be a pan.
  for (const type of ['pointerup', 'pointercancel']) on(type, () => pointers.clear());
  on('pointerleave', (e) => e.pointerType === 'mouse' && say(byId('map-tip'), ''));
  on('click', (e) => dragged || map.tap(e.offsetX, e.offsetY));
  on('dblclick', (e) => map.zoom(2, e.offsetX, e.offsetY));
  on('wheel', (e) => {
    e.preventDefault();
    const pixels = e.deltaMode ? e.deltaY * 30 : e.deltaY;
    map.zoom(2 ** (-pixels / 250), e.offsetX, e.offsetY);
  });
  on('keydown', (e) => {
    const pan = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[e.key];
    const zoom = { '+': 2, '=': 2, '-': 0.5 }[e.key];
    if ((!pan && !zoom) || e.ctrlKey || e.metaKey || e.altKey) return;
    e.preventDefault();
    if (pan) map.pan(...pan);
    else map.zoom(zoom);
  });
  byId('zoom-in').onclick = () => map.zoom(2);
  byId('zoom-out').onclick = () => map.zoom(0.5);
  byId('follow').onclick = () => map.followAgain();
}
