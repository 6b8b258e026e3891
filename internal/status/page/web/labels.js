// The names of zones on the map.

const MOST_LABELS = 40;

// paintLabels names the zones that have room for it, those that hold the position first.
function paintLabels(picture, fix) {
  const { context, camera } = picture;
  Object.assign(context, { font: `600 12px ${picture.style.fontFamily}`, textAlign: 'center', textBaseline: 'middle', lineWidth: 3.5, strokeStyle: picture.colour('map') });
  const taken = picture.markers.slice(-200).map(({ at }) => ({ at, halfWidth: 6 }));
  if (fix) taken.push({ at: camera.project(fix), halfWidth: 12 });
  const visible = picture.zones.filter((zone) => zone.area > 100).sort((a, b) => b.inside - a.inside);
  for (const zone of visible.slice(0, MOST_LABELS)) {
    const whole = zone.name.slice(zone.name.indexOf('/') + 1); // without its layer
    const text = whole.length > 32 ? `${whole.slice(0, 31)}…` : whole;
    const halfWidth = context.measureText(text).width / 2 + 3;
    const isFree = ([x, y]) => taken.every((t) => Math.abs(t.at[1] - y) > 14 || Math.abs(t.at[0] - x) > t.halfWidth + halfWidth);
    // The buttons take the top right corner, and the scale the bottom.
    const fitsMap = ([x, y]) => x > halfWidth && x < camera.width - halfWidth - (y < 155 ? 60 : 0) && y > 8 && y < camera.height - 38;
    const at = labelPlaces(picture, zone, halfWidth).filter(fitsMap).find(isFree);
    if (!at) continue;
    taken.push({ at, halfWidth });
    context.fillStyle = picture.colour(zone.inside ? 'accent' : 'muted');
    context.strokeText(text, ...at);
    context.fillText(text, ...at);
  }
}

// labelPlaces lists where a zone's name could stand, best first.
function labelPlaces(picture, zone, halfWidth) {
  const [left, top, right, bottom] = zone.box;
  const x = (left + right) / 2;
  const fits = (y, halfHeight) => [-halfWidth, 0, halfWidth].every((dx) => picture.holds(zone, x + dx, y - halfHeight) && picture.holds(zone, x + dx, y + halfHeight));
  // The top comes first, because tracks tend to run through the middle.
  const within = [top + 14, top + 28, bottom - 14].filter((y) => fits(y, 7));
  const along = [0.5, 0.3, 0.7, 0.1, 0.9].map((part) => top + part * (bottom - top)).filter((y) => fits(y, 1));
  // Beside a narrow zone will do, unless the name would then seem to be its neighbour's.
  const narrow = Math.min(right - left, bottom - top) < 3 * halfWidth;
  const onNeighbour = (y) => picture.zones.some(({ area, box }) => area < 20 * zone.area && x > box[0] && x < box[2] && y > box[1] && y < box[3]);
  const beside = [top - 11, bottom + 12].filter((y) => narrow && !onNeighbour(y));
  return [...within, ...along, ...beside].map((y) => [x, y]);
}
