// The map. It frames the track until somebody pans it; zoomed by hand, it keeps the position in the middle.

const PAINT_MS = 8; // of each frame
const NEAR_PIXELS = 40;
// The buttons, the notice and the scale reach this many pixels in from the edge, with room for the position beside them.
const RIM_PIXELS = 72;

class ZoneMap {
  camera = new Camera();
  scene = {
    drawing: { zones: [], box: [-180, -90, 180, 90] }, corners: [], inside: [],
    track: new Track([]), strays: [], events: [], fix: null, stale: false, chosen: null,
  };
  following = true;
  zoomedByHand = false;
  placed = false; // there has been something to look at
  reachM = Infinity; // how far from the position the followed track may stretch
  onMove = () => {};
  onChoose = () => {};

  // leastM is the least ground that following shows.
  constructor(leastM) {
    this.leastM = leastM;
    this.canvas = byId('map');
    this.context = this.canvas.getContext('2d');
    const style = getComputedStyle(this.canvas);
    [this.shown, this.next] = [new Picture(style), new Picture(style)];
    listenForGestures(this);
    new ResizeObserver(() => this.show({})).observe(this.canvas);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.show({}));
  }

  show(changes) {
    Object.assign(this.scene, changes);
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (!width || !height) return; // it is shown again once it has a size
    Object.assign(this.camera, { width, height, density: isPrinting() ? 3 : devicePixelRatio });
    if (this.following) this.follow();
    this.outdated = true;
    this.repaint();
  }

  // follow holds still while all is well in view, so that the map does not swim.
  follow() {
    const { camera, scene: { fix } } = this;
    const points = this.followed();
    if (!points.length) return;
    if (fix && this.zoomedByHand) return camera.moveTo(fix.lon, fix.lat);
    const [lon, lat, tightest] = camera.framing(points, this.leastM);
    const clear = this.clearPart();
    const fitting = tightest / clear;
    const holds = this.placed && fix && camera.metresPerPixel < 2 * fitting && points.every((point) => camera.shows(point, clear));
    if (!holds) camera.moveTo(lon, lat, fitting * (fix ? 1.2 : 1));
    this.placed = true;
  }

  // clearPart is the part of the view, about its middle, that nothing is laid over.
  clearPart() {
    const { width, height } = this.camera;
    return clamp(1 - (2 * RIM_PIXELS) / Math.min(width, height), 0.3, 0.8);
  }

  // followed returns the points to frame: the latest track, or with no position the corners of what there is.
  followed() {
    const { fix, track: { points }, corners } = this.scene;
    if (!fix) return this.zoomedByHand ? [] : corners;
    const beyondReach = (point) => metresBetween(point, fix) > this.reachM;
    return [...points.slice(points.findLastIndex(beyondReach) + 1), fix];
  }

  followAgain() {
    Object.assign(this, { following: true, zoomedByHand: false, placed: false, reachM: Infinity });
    this.mark(null);
    this.show({});
  }

  // closeIn follows less of the track, so that on a crowded map the zones drawn are those around the position.
  // A zoom that was chosen by hand stands.
  closeIn() {
    const { metresPerPixel, width, height } = this.camera;
    if (!this.following || this.zoomedByHand || !this.scene.fix || this.reachM <= this.leastM) return;
    this.reachM = Math.min(this.reachM, metresPerPixel * Math.min(width, height)) / 2;
    this.placed = false;
  }

  pan(dx, dy) {
    this.moveByHand(false, () => this.camera.pan(dx, dy));
  }

  // zoom goes on following, and takes it up again when it is aimed at the position.
  zoom(factor, x = this.camera.width / 2, y = this.camera.height / 2) {
    const { fix, chosen } = this.scene;
    const [fixX, fixY] = fix ? this.camera.project(fix) : [Infinity, Infinity];
    const aimed = !chosen && Math.hypot(fixX - x, fixY - y) < NEAR_PIXELS;
    this.moveByHand(this.following || aimed, () => this.camera.zoom(factor, x, y));
  }

  moveByHand(following, change) {
    if (!this.placed) return;
    Object.assign(this, { following, zoomedByHand: true });
    change();
    say(byId('map-tip'), '');
    this.show({});
  }

  // mark rings and names an event or a point of the track, or with null nothing.
  mark(chosen) {
    this.scene.chosen = chosen;
    this.onChoose(chosen);
    this.repaint();
  }

  // choose rings it and goes there.
  choose(chosen) {
    const { camera } = this;
    const unseen = this.scene.track.breakOf(chosen);
    const [lon, lat, tightest] = camera.framing(unseen ? [unseen.from, unseen.to] : [chosen], 0);
    this.mark(chosen);
    this.moveByHand(false, () => camera.moveTo(lon, lat, Math.max(Math.min(camera.metresPerPixel, 2), 2 * tightest)));
    this.canvas.scrollIntoView({ block: 'nearest' });
  }

  // reveal rings it, and moves the map only if it is out of view.
  reveal(chosen) {
    this.mark(chosen);
    if (!this.camera.shows(chosen, this.clearPart())) this.moveByHand(false, () => this.camera.moveTo(chosen.lon, chosen.lat));
  }

  tap(x, y) {
    const event = this.shown.markerAt(x, y);
    this.mark(event ?? null);
    this.point(x, y);
  }

  // point says what lies under a pixel.
  point(x, y) {
    const event = this.shown.markerAt(x, y);
    const text = event ? event !== this.scene.chosen && caption(event) : this.shown.zoneAt(x, y)?.name;
    this.placeNote(byId('map-tip'), text, x, y);
  }

  // placeNote puts a text above a pixel, or below it, clear of the map's edges and its buttons.
  placeNote(note, text, x, y) {
    say(note, text);
    note.style.left = '0'; // where it has the most room, and so takes its full width
    const top = y - 20 - note.offsetHeight < 48 ? y + 20 : y - 20 - note.offsetHeight;
    const buttons = byId('map-buttons');
    const right = top < buttons.offsetTop + buttons.offsetHeight + 4 && buttons.offsetLeft ? buttons.offsetLeft : this.camera.width;
    note.style.left = `${clamp(x - note.offsetWidth / 2, 8, right - note.offsetWidth - 8)}px`;
    note.style.top = `${top}px`;
  }

  repaint() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.paint(this.shown.camera ? PAINT_MS : 100);
    });
  }

  // paint works on the next picture for about that long, and shows the latest finished one.
  paint(millis) {
    // A picture under way is given up for a new view, but not for new data, which could come faster than it is painted.
    if (this.outdated && !(this.painting && this.next.camera.equals(this.camera))) {
      this.next.begin(this.scene, this.camera);
      Object.assign(this, { painting: true, outdated: false });
    }
    if (this.painting && this.next.advance(millis)) {
      Object.assign(this, { painting: false, shown: this.next, next: this.shown });
    }
    this.compose();
    this.annotate();
    this.canvas.setAttribute('aria-busy', this.painting || this.outdated);
    if (this.painting || this.outdated) this.repaint();
    if (this.placed) this.onMove();
  }

  // compose moves and stretches the shown picture to where the camera is now.
  compose() {
    const { context, camera, scene, shown } = this;
    reset(context, camera);
    if (shown.camera) {
      const [x, y] = camera.project(shown.camera);
      const width = (shown.camera.width * shown.camera.lonPerPixel) / camera.lonPerPixel;
      const height = (shown.camera.height * shown.camera.latPerPixel) / camera.latPerPixel;
      context.drawImage(shown.context.canvas, x - width / 2, y - height / 2, width, height);
    }
    const colour = (name) => shown.colour(name);
    if (scene.chosen) paintChosen(context, camera, scene, colour);
    if (scene.fix) paintPosition(context, camera, scene, colour);
  }

  annotate() {
    const { camera, scene: { chosen, drawing } } = this;
    const metres = roundLength(110 * camera.metresPerPixel);
    say(byId('scale'), this.placed && distance(metres));
    byId('scale').style.width = `${metres / camera.metresPerPixel}px`;
    byId('crowded').hidden = !drawing.crowded;
    byId('follow').setAttribute('aria-pressed', this.following && !(this.zoomedByHand && !this.scene.fix));
    if (chosen && camera.shows(chosen, 1)) this.placeNote(byId('map-chosen'), caption(chosen), ...camera.project(chosen));
    else say(byId('map-chosen'), '');
  }
}
