// Moving the map by mouse, touch or keyboard.

function listenForGestures(map) {
  const { canvas } = map;
  const pointers = new Map();
  let dragged = false;
  const on = (type, handler) => canvas.addEventListener(type, handler, { passive: false });

  // drag pans with one finger, and pinches about the other with two.
  function drag(e) {
    const [[x, y], to] = [pointers.get(e.pointerId), [e.offsetX, e.offsetY]];
    if (!dragged && Math.hypot(to[0] - x, to[1] - y) < 6) return; // a tap trembles
    dragged = true;
    const other = [...pointers].find(([id]) => id !== e.pointerId)?.[1];
    pointers.set(e.pointerId, to);
    const spread = (fromX, fromY) => Math.max(Math.hypot(fromX - other[0], fromY - other[1]), 1);
    if (other) map.zoom(spread(...to) / spread(x, y), ...other);
    else map.pan(to[0] - x, to[1] - y);
  }

  on('pointerdown', (e) => {
    canvas.setPointerCapture(e.pointerId);
    pointers.set(e.pointerId, [e.offsetX, e.offsetY]);
    dragged = false;
  });
  on('pointermove', (e) => (pointers.has(e.pointerId) ? drag(e) : map.point(e.offsetX, e.offsetY)));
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
