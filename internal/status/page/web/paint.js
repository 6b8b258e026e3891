// Painting a scene's zones, track and events for one position of the camera.

// roundLength returns the longest 1, 2 or 5 times a power of ten that is at most most.
function roundLength(most) {
  const power = 10 ** Math.floor(Math.log10(most));
  return power * [5, 2, 1].find((step) => step * power <= most * 1.000001);
}

// reset clears a canvas, and sizes it for drawing in the camera's pixels.
function reset(context, { width, height, density }) {
  Object.assign(context.canvas, { width: Math.round(width * density), height: Math.round(height * density) });
  context.scale(density, density);
  context.lineJoin = context.lineCap = 'round';
}

// A canvas that is read from paints at once, so the time that it takes can be shared among frames.
const offscreenContext = () => document.createElement('canvas').getContext('2d', { willReadFrequently: true });

// A Picture is painted out of sight, a little in each frame, while the map goes on moving the one before.
class Picture {
  context = offscreenContext();
  scratch = offscreenContext();
  // What was painted, in pixels, for finding what lies under the pointer.
  zones = [];
  markers = [];

  constructor(style) {
    this.style = style;
  }

  begin(scene, camera) {
    this.camera = camera.copy();
    this.steps = this.paint({ ...scene });
  }

  // advance paints for about that long, and tells whether the picture is finished.
  advance(millis) {
    const until = performance.now() + millis;
    while (!this.steps.next().done) {
      this.context.getImageData(0, 0, 1, 1);
      if (performance.now() > until) return false;
    }
    return true;
  }

  * paint(scene) {
    reset(this.context, this.camera);
    this.grid();
    yield* this.paintZones(scene.drawing, scene.inside);
    yield* this.paintTrack(scene.track);
    yield* this.paintMarkers([...scene.strays, ...scene.events]);
    paintLabels(this, scene.fix);
  }

  colour(name) {
    return this.style.getPropertyValue(`--${name}`);
  }

  // grid gives the eye something to hold on to where there are no zones.
  grid() {
    const { camera, context } = this;
    const [west, south, east, north] = camera.box(1);
    const project = camera.projector(camera.lon);
    const lonStep = Math.min(roundLength(150 * camera.lonPerPixel), 30);
    const latStep = roundLength(150 * camera.latPerPixel);
    const line = (from, to) => (context.moveTo(...project(...from)), context.lineTo(...project(...to)));
    context.beginPath();
    for (let lon = Math.ceil(west / lonStep) * lonStep; lon <= east; lon += lonStep) line([lon, south], [lon, north]);
    for (let lat = Math.ceil(south / latStep) * latStep; lat <= north; lat += latStep) line([west, lat], [east, lat]);
    context.strokeStyle = this.colour('grid');
    context.stroke();
  }

  // paintZones paints the largest first.
  * paintZones({ zones, box: [west, south, east, north] }, inside) {
    const { context, camera } = this;
    const project = camera.projector((west + east) / 2);
    this.zones = [];
    for (const [i, zone] of zones.entries()) {
      const shape = zoneShape(zone, project, camera);
      if (shape.paths.length) this.zones.push({ ...shape, inside: inside.includes(zone.name) });
      if (i % 16 === 0) yield;
    }
    this.zones.sort((a, b) => b.area - a.area);
    if (this.zones.some((zone) => zone.paths.length > 1)) reset(this.scratch, camera);

    // The zones are cut off at the drawing's box, and that cut must not pass for a border.
    const [left, top] = project(west, north).map((pixels) => Math.max(pixels + 4, 0));
    const [right, bottom] = project(east, south).map((pixels) => Math.min(pixels - 4, camera.width + camera.height));
    context.save();
    context.beginPath();
    context.rect(left, top, Math.max(right - left, 0), Math.max(bottom - top, 0));
    context.clip();
    for (const zone of this.zones) {
      this.paintZone(zone);
      yield;
    }
    context.restore();
  }

  paintZone(zone) {
    const colour = this.colour(zone.inside ? 'accent' : 'zone');
    const [tint, lineWidth] = zone.inside ? [0.16, 1.75] : [0.12, 1.25];
    if (zone.paths.length > 1) return this.paintUnion(zone, colour, tint, lineWidth);
    const { context } = this;
    Object.assign(context, { fillStyle: colour, strokeStyle: colour, lineWidth, globalAlpha: tint });
    context.fill(zone.paths[0], 'evenodd');
    context.globalAlpha = 1;
    context.stroke(zone.paths[0]);
  }

  // paintUnion paints polygons that overlap or abut, such as a corridor's, as one shape with no borders inside it.
  paintUnion({ paths, bounds }, colour, tint, lineWidth) {
    const { context, scratch, camera: { density } } = this;
    const [left, top] = bounds.slice(0, 2).map((pixels) => Math.floor((pixels - 4) * density));
    const [right, bottom] = bounds.slice(2).map((pixels) => Math.ceil((pixels + 4) * density));
    const source = [left, top, right - left, bottom - top];
    const place = source.map((dots) => dots / density);
    const transfer = (alpha) => {
      context.globalAlpha = alpha;
      context.drawImage(scratch.canvas, ...source, ...place);
      scratch.clearRect(...place);
    };
    // The thin stroke closes the hairline that smoothing leaves between two fills.
    const seam = 1.6;
    const fillAll = () => {
      scratch.lineWidth = seam;
      for (const path of paths) {
        scratch.fill(path, 'evenodd');
        scratch.stroke(path);
      }
    };
    Object.assign(scratch, { fillStyle: colour, strokeStyle: colour, globalCompositeOperation: 'source-over' });
    fillAll();
    transfer(tint);
    scratch.lineWidth = 2 * lineWidth + seam;
    for (const path of paths) scratch.stroke(path);
    scratch.globalCompositeOperation = 'destination-out';
    fillAll();
    transfer(1);
  }

  // paintTrack is solid where the way was seen, and dotted across breaks.
  * paintTrack(track) {
    const { context, camera } = this;
    Object.assign(context, { strokeStyle: this.colour('gap'), lineWidth: 2 });
    context.setLineDash([0.1, 6]);
    for (const [i, { from, to }] of track.breaks.entries()) {
      context.stroke(segmentPath(from, to, camera));
      if (i % 64 === 0) yield;
    }
    context.setLineDash([]);
    Object.assign(context, { strokeStyle: this.colour('track'), lineWidth: 2 });
    for (const stretch of track.stretches) {
      const path = stretchPath(stretch, camera);
      if (!path) continue;
      context.stroke(path);
      yield;
    }
  }

  // paintMarkers leaves out those that would lie on another of their type.
  * paintMarkers(events) {
    const { width, height } = this.camera;
    const covered = new Set();
    this.markers = [];
    // A move lies where its stop does, and goes under it.
    const topFirst = events.filter(hasPosition).reverse().sort((a, b) => (a.type === 'move') - (b.type === 'move'));
    for (const event of topFirst) {
      const at = this.camera.project(event);
      if (at[0] < -10 || at[0] > width + 10 || at[1] < -10 || at[1] > height + 10) continue;
      const cell = `${event.type} ${Math.round(at[0] / 4)} ${Math.round(at[1] / 4)}`;
      if (!covered.has(cell)) this.markers.push({ event, at });
      covered.add(cell);
    }
    for (const [i, { event, at }] of this.markers.reverse().entries()) {
      paintMarker(this.context, at, event, (name) => this.colour(name));
      if (i % 64 === 0) yield;
    }
  }

  holds(zone, x, y) {
    const { density } = this.camera;
    return zone.paths.some((path) => this.context.isPointInPath(path, x * density, y * density, 'evenodd'));
  }

  markerAt(x, y) {
    return this.markers.findLast(({ at }) => Math.hypot(at[0] - x, at[1] - y) < 9)?.event;
  }

  // zoneAt returns the smallest.
  zoneAt(x, y) {
    return this.zones.findLast((zone) => this.holds(zone, x, y));
  }
}
