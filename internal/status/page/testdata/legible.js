// faults lists what makes the page hard to read at a width.
function faults(width) {
  const paint = document.createElement('canvas').getContext('2d', { willReadFrequently: true });
  // luminance is that of colours laid over each other, by WCAG 2's formula.
  const luminance = (colours) => {
    for (const colour of colours) {
      paint.fillStyle = colour;
      paint.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map((v) => v / 255).map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const ancestors = (e) => (e ? [...ancestors(e.parentElement), e] : []);
  const visiblePart = ({ left, top, right, bottom }, e) => {
    for (const box of ancestors(e).filter((a) => getComputedStyle(a).overflow !== 'visible').map((a) => a.getBoundingClientRect())) {
      [left, top, right, bottom] = [Math.max(left, box.left), Math.max(top, box.top), Math.min(right, box.right), Math.min(bottom, box.bottom)];
    }
    return { left, top, right, bottom };
  };

  const found = document.documentElement.scrollWidth > width ? ['the page is too wide'] : [];
  const boxes = [...document.querySelectorAll('.map-buttons button')].map((e) => ({ name: e.id, ...visiblePart(e.getBoundingClientRect(), e) }));
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const { data: name, parentElement: e } = texts.currentNode;
    if (!name.trim() || !e.checkVisibility()) continue;
    const inSVG = e instanceof SVGElement;
    const behind = ancestors(e).map((a) => getComputedStyle(a).backgroundColor);
    if (e.matches('.satellite text')) behind.push(getComputedStyle(e.previousSibling).fill);
    const pair = [luminance(behind), luminance([...behind, getComputedStyle(e)[inSVG ? 'fill' : 'color']])];
    const contrast = (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
    if (contrast < 4.5 || ancestors(e).some((a) => getComputedStyle(a).opacity < 1)) found.push(`"${name}" is faint: ${contrast.toFixed(2)}`);
    if (inSVG) continue; // satellites stand where they are
    const range = new Range();
    range.selectNode(texts.currentNode);
    for (const rect of range.getClientRects()) boxes.push({ name, ...visiblePart(rect, e) });
  }
  // A text that ends in an ellipsis has two boxes.
  boxes.forEach((a, i) => boxes.slice(0, i).forEach((b) => {
    const overlap = Math.min(Math.min(a.right, b.right) - Math.max(a.left, b.left), Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top));
    if (overlap > 2 && a.name !== b.name) found.push(`"${a.name}" overlaps "${b.name}"`);
  }));
  return found;
}
