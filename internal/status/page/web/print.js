// Printing. A canvas has to be painted for the paper before the browser lays that out, so a class brings the layout forward.

const isPrinting = () => document.documentElement.classList.contains('printing');

// preparePrinting keeps the ground that the map shows, and calls redraw for whatever else depends on the width.
function preparePrinting(map, redraw = () => {}) {
  let screenScale;
  function setPrinting(printing) {
    if (printing === isPrinting()) return;
    const { camera, canvas } = map;
    document.documentElement.classList.toggle('printing', printing);
    if (printing) {
      screenScale = camera.metresPerPixel;
      camera.metresPerPixel *= Math.max(camera.width / canvas.clientWidth, camera.height / canvas.clientHeight);
      for (const list of document.querySelectorAll('.scroller')) list.showAll?.();
    } else {
      camera.metresPerPixel = screenScale;
    }
    map.show({});
    map.paint(printing ? Infinity : PAINT_MS);
    redraw();
  }
  addEventListener('beforeprint', () => setPrinting(true));
  addEventListener('afterprint', () => setPrinting(false));
  matchMedia('print').addEventListener('change', (e) => setPrinting(e.matches));
}
