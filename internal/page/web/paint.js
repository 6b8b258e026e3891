// Painting a scene: { drawing, inside, track, events, fix, stale, chosen }.

const MOST_LABELS = 40;

// roundLength returns the longest 1, 2 or 5 times a power of ten that is at most most.
function roundLength(most) {
  const power = 10 ** Math.floor(Math.log10(most));
  return power * [5, 2, 1].find((step) => step * power <= most * 1.000001);
}

class Painter {
  // What was last painted, in pixels, for finding what lies under the pointer.
  zones = [];
  marks = [];

  constructor(canvas, camera) {
    this.canvas = canvas;
    this.camera = camera;
    this.context = canvas.getContext('2d');
    this.scratch = document.createElement('canvas').getContext('2d');
  }

  paint(scene) {
    const { canvas, camera, context } = this;
    this.style = getComputedStyle(canvas);
    for (const c of [context, this.scratch]) {
      c.canvas.width = Math.round(camera.width * devicePixelRatio);
      c.canvas.height = Math.round(camera.height * devicePixelRatio);
      c.scale(devicePixelRatio, devicePixelRatio);
      c.lineJoin = c.lineCap = 'round';
    }
    this.grid();
    this.zones = this.projectZones(scene.drawing, scene.inside);
    for (const zone of this.zones) this.zone(zone);
    this.track(scene.fix ? [...scene.track, scene.fix] : scene.track);
    this.marks = scene.events.filter(hasPosition).map((event) => ({ event, at: camera.project(event) }));
    for (const mark of this.marks) this.event(mark, mark.event === scene.chosen);
    this.labels(scene.fix);
    if (scene.fix) this.position(scene.fix, scene.stale);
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

  // projectZones returns the zones in view, largest first, each with its paths and the box of its largest polygon.
  projectZones(drawing, inside) {
    const { width, height } = this.camera;
    const project = this.camera.projector(drawing.middle_lon);
    const zones = drawing.zones.map(({ name, polygons }) => {
      const zone = { name, inside: inside.includes(name), paths: [], area: 0 };
      for (const polygon of polygons) {
        const path = new Path2D();
        let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
        for (const ring of polygon) {
          const points = ring.map((vertex) => project(...vertex));
          path.moveTo(points[0][0] + 0.01, points[0][1]); // so that a ring of one point still shows
          for (const [x, y] of points) {
            path.lineTo(x, y);
            [left, top, right, bottom] = [Math.min(left, x), Math.min(top, y), Math.max(right, x), Math.max(bottom, y)];
          }
          path.closePath();
        }
        if (right < 0 || left > width || bottom < 0 || top > height) continue;
        zone.paths.push(path);
        const box = [Math.max(left, 0), Math.max(top, 0), Math.min(right, width), Math.min(bottom, height)];
        const area = (box[2] - box[0]) * (box[3] - box[1]);
        if (area >= zone.area) Object.assign(zone, { area, box });
      }
      return zone;
    });
    return zones.filter((zone) => zone.paths.length).sort((a, b) => b.area - a.area);
  }

  zone({ paths, inside, area }) {
    const colour = this.colour(inside ? 'accent' : 'zone');
    const [tint, lineWidth] = inside ? [0.16, 1.75] : [0.12, 1.25];
    if (paths.length > 1 && area > 16 && this.zones.length <= 100) return this.union(paths, colour, tint, lineWidth);
    const { context } = this;
    Object.assign(context, { fillStyle: colour, strokeStyle: colour, lineWidth });
    for (const path of paths) {
      context.globalAlpha = tint;
      context.fill(path, 'evenodd');
      context.globalAlpha = 1;
      context.stroke(path);
    }
  }

  // union paints overlapping polygons, such as a corridor's, as one shape. It costs two passes over the canvas.
  union(paths, colour, tint, lineWidth) {
    const { context, scratch, camera } = this;
    const fillAll = () => paths.forEach((path) => scratch.fill(path, 'evenodd'));
    const transfer = (alpha) => {
      context.globalAlpha = alpha;
      context.drawImage(scratch.canvas, 0, 0, camera.width, camera.height);
      scratch.clearRect(0, 0, camera.width, camera.height);
    };
    Object.assign(scratch, { fillStyle: colour, strokeStyle: colour, lineWidth: 2 * lineWidth, globalCompositeOperation: 'source-over' });
    fillAll();
    transfer(tint);
    paths.forEach((path) => scratch.stroke(path));
    scratch.globalCompositeOperation = 'destination-out';
    fillAll();
    transfer(1);
  }

  // labels names the zones that have room for it, those that hold the position first.
  labels(fix) {
    const { context } = this;
    Object.assign(context, { font: `600 12px ${this.style.fontFamily}`, textAlign: 'center', textBaseline: 'middle', lineWidth: 3.5, strokeStyle: this.colour('map') });
    const taken = this.marks.slice(-200).map(({ at }) => ({ at, halfWidth: 6 }));
    if (fix) taken.push({ at: this.camera.project(fix), halfWidth: 12 });
    const visible = this.zones.filter((zone) => zone.area > 100).sort((a, b) => b.inside - a.inside);
    for (const zone of visible.slice(0, MOST_LABELS)) {
      const whole = zone.name.slice(zone.name.indexOf('/') + 1); // without its layer
      const text = whole.length > 32 ? `${whole.slice(0, 31)}…` : whole;
      const halfWidth = context.measureText(text).width / 2 + 3;
      const isFree = ([x, y]) => taken.every((t) => Math.abs(t.at[1] - y) > 14 || Math.abs(t.at[0] - x) > t.halfWidth + halfWidth);
      const at = this.labelPlaces(zone, halfWidth).find(isFree);
      if (!at) continue;
      taken.push({ at, halfWidth });
      context.fillStyle = this.colour(zone.inside ? 'accent' : 'muted');
      context.strokeText(text, ...at);
      context.fillText(text, ...at);
    }
  }

  // labelPlaces lists where a zone's name could stand, best first.
  labelPlaces({ box: [left, top, right, bottom], area, paths }, halfWidth) {
    const x = (left + right) / 2;
    const fits = (y, halfHeight) => [-halfWidth, 0, halfWidth].every((dx) => this.holds(paths, x + dx, y - halfHeight) && this.holds(paths, x + dx, y + halfHeight));
    // The top comes first, because tracks tend to run through the middle.
    const within = [top + 14, top + 28, bottom - 14].filter((y) => fits(y, 7));
    const along = [0.5, 0.3, 0.7, 0.1, 0.9].map((part) => top + part * (bottom - top)).filter((y) => fits(y, 1));
    // Beside a narrow zone will do, unless the name would then seem to be its neighbour's.
    const narrow = Math.min(right - left, bottom - top) < 3 * halfWidth;
    const onNeighbour = (y) => this.zones.some((z) => z.area < 20 * area && x > z.box[0] && x < z.box[2] && y > z.box[1] && y < z.box[3]);
    const beside = [top - 11, bottom + 12].filter((y) => narrow && !onNeighbour(y));
    return [...within, ...along, ...beside].map((y) => [x, y]);
  }

  holds(paths, x, y) {
    return paths.some((path) => this.context.isPointInPath(path, x * devicePixelRatio, y * devicePixelRatio, 'evenodd'));
  }

  // track is solid where the way was seen, and dotted across gaps.
  track(points) {
    const { context, camera } = this;
    const [seen, unseen] = [new Path2D(), new Path2D()];
    let penOn = null;
    for (let i = 1; i < points.length; i++) {
      const [from, to] = [points[i - 1], points[i]];
      const project = camera.projector(to.lon);
      const [start, end] = [project(nearLongitude(from.lon, to.lon), from.lat), project(to.lon, to.lat)];
      const path = to.gap ? unseen : seen;
      // The pen also lifts at the far side of the world, where one point is drawn to the east and the next to the west.
      if (penOn !== path || Math.abs(camera.project(from)[0] - start[0]) > 1) path.moveTo(...start);
      path.lineTo(...end);
      penOn = path;
    }
    Object.assign(context, { strokeStyle: this.colour('map'), lineWidth: 5 });
    context.stroke(seen);
    Object.assign(context, { strokeStyle: this.colour('track'), lineWidth: 2.25 });
    context.stroke(seen);
    context.setLineDash([0.5, 6]);
    context.stroke(unseen);
    context.setLineDash([]);
  }

  disc([x, y], radius, fill, stroke, lineWidth) {
    const { context } = this;
    Object.assign(context, { fillStyle: fill, strokeStyle: stroke, lineWidth });
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
  }

  // An exit is hollow, so that it differs from an enter by more than colour.
  event({ event, at }, chosen) {
    const [colour, ground] = [this.colour(event.type), this.colour('card')];
    if (chosen) this.disc(at, 12, 'transparent', colour, 2);
    if (event.type === 'exit') this.disc(at, 4.25, ground, colour, 2.25);
    else this.disc(at, 5.5, colour, ground, 1.5);
  }

  position(fix, stale) {
    const { context, camera } = this;
    const at = camera.project(fix);
    const colour = this.colour(stale ? 'muted' : 'accent');
    context.globalAlpha = 0.2;
    this.disc(at, fix.accuracy_m / camera.metresPerPixel, colour, colour, 1.5);
    context.globalAlpha = 1;
    const heading = !stale && fix.course_deg !== null && fix.speed_mps > 0.5;
    if (!heading) return this.disc(at, 6.5, colour, this.colour('card'), 2.5);
    context.save();
    context.translate(...at);
    context.rotate((fix.course_deg * Math.PI) / 180);
    const arrow = new Path2D('M0 -12L9 10L0 5L-9 10Z');
    Object.assign(context, { fillStyle: colour, strokeStyle: this.colour('card'), lineWidth: 4 });
    context.stroke(arrow);
    context.fill(arrow);
    context.restore();
  }

  // describe says what lies under a pixel: an event, or else the smallest zone.
  describe(x, y) {
    const mark = this.marks.findLast(({ at }) => Math.hypot(at[0] - x, at[1] - y) < 9);
    if (mark) return `${timeOfDay(mark.event.time)} ${mark.event.type} ${mark.event.zone ?? ''}`;
    return this.zones.findLast((zone) => this.holds(zone.paths, x, y))?.name;
  }
}
