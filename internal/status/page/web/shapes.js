// Turning zones and lines into paths in pixels.

// A canvas loses precision far outside its edges, so shapes are cut off this many pixels beyond them.
const CUT_MARGIN = 40;

// cutToView returns the part of a closed ring of [x, y] that lies in the view (Sutherland and Hodgman).
function cutToView(ring, { width, height }) {
  for (const [axis, limit, sign] of [[0, -CUT_MARGIN, 1], [1, -CUT_MARGIN, 1], [0, width + CUT_MARGIN, -1], [1, height + CUT_MARGIN, -1]]) {
    const within = (point) => sign * (point[axis] - limit) >= 0;
    if (ring.every(within)) continue;
    const kept = [];
    ring.forEach((to, i) => {
      const from = ring.at(i - 1);
      if (within(from) !== within(to)) {
        const part = (limit - from[axis]) / (to[axis] - from[axis]);
        kept.push([from[0] + part * (to[0] - from[0]), from[1] + part * (to[1] - from[1])]);
      }
      if (within(to)) kept.push(to);
    });
    ring = kept;
  }
  return ring;
}

// segmentPath is the visible part of the straight line between two positions.
function segmentPath(from, to, camera) {
  const project = camera.projector(to.lon);
  const ends = cutToView([project(nearLongitude(from.lon, to.lon), from.lat), project(to.lon, to.lat)], camera);
  ends.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  const path = new Path2D();
  if (ends.length) {
    path.moveTo(...ends[0]);
    path.lineTo(...ends.at(-1));
  }
  return path;
}

// stretchPath leaves out the points within a pixel of the one before. It returns null for a stretch out of view.
function stretchPath({ line, west, south, east, north }, camera) {
  const project = camera.projector((west + east) / 2);
  const [[left, top], [right, bottom]] = [project(west, north), project(east, south)];
  if (right < -5 || left > camera.width + 5 || bottom < -5 || top > camera.height + 5) return null;
  const path = new Path2D();
  let [lastX, lastY] = project(line[0], line[1]);
  path.moveTo(lastX - 0.01, lastY); // so that a stretch of one point still shows
  path.lineTo(lastX, lastY);
  for (let i = 2; i < line.length; i += 2) {
    const [x, y] = project(line[i], line[i + 1]);
    if (Math.abs(x - lastX) < 1 && Math.abs(y - lastY) < 1 && i < line.length - 2) continue;
    path.lineTo(x, y);
    [lastX, lastY] = [x, y];
  }
  return path;
}

function boundsOf(points, [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity]) {
  for (const [x, y] of points) {
    left = Math.min(left, x);
    top = Math.min(top, y);
    right = Math.max(right, x);
    bottom = Math.max(bottom, y);
  }
  return [left, top, right, bottom];
}

// ringInView returns a ring's visible vertices in pixels, without those within half a pixel of the one before.
function ringInView(ring, project, camera) {
  const [west, south, east, north] = (ring.bounds ??= boundsOf(ring));
  const [[left, top], [right, bottom]] = [project(west, north), project(east, south)];
  if (right < 0 || left > camera.width || bottom < 0 || top > camera.height) return [];
  const points = [];
  for (const [lon, lat] of ring) {
    const [point, last] = [project(lon, lat), points.at(-1)];
    if (!last || Math.abs(point[0] - last[0]) > 0.5 || Math.abs(point[1] - last[1]) > 0.5) points.push(point);
  }
  return cutToView(points, camera);
}

// zoneShape has a path for each of a zone's polygons in view, the bounds of them all, and the box of the largest.
function zoneShape({ name, polygons }, project, camera) {
  const shape = { name, paths: [], area: 0 };
  for (const polygon of polygons) {
    const rings = polygon.map((ring) => ringInView(ring, project, camera)).filter((ring) => ring.length);
    if (!rings.length) continue;
    const path = new Path2D();
    for (const ring of rings) {
      path.moveTo(ring[0][0] + 0.01, ring[0][1]); // so that a ring of one point still shows
      for (const [x, y] of ring) path.lineTo(x, y);
      path.closePath();
    }
    shape.paths.push(path);
    const [left, top, right, bottom] = boundsOf(rings.flat());
    shape.bounds = boundsOf([[left, top], [right, bottom]], shape.bounds);
    const box = [Math.max(left, 0), Math.max(top, 0), Math.min(right, camera.width), Math.min(bottom, camera.height)];
    const area = Math.max(box[2] - box[0], 0) * Math.max(box[3] - box[1], 0);
    if (area >= shape.area) Object.assign(shape, { area, box });
  }
  return shape;
}
