// The map: a camera that follows the track until somebody moves it, by mouse, touch or keyboard.

class ZoneMap {
  camera = new Camera();
  scene = { drawing: { zones: [], middle_lon: 0 }, inside: [], track: [], events: [], fix: null, stale: false, chosen: null };
  following = true;
  placed = false; // there has been something to look at
  reachM = Infinity; // how far from the position the followed track may stretch
  pointers = new Map();
  onMove = () => {};

  // leastM is the least ground that following shows.
  constructor(leastM) {
    this.leastM = leastM;
    this.canvas = byId('map');
    this.painter = new Painter(this.canvas, this.camera);
    this.listen();
    new ResizeObserver(() => this.show({})).observe(this.canvas);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.repaint());
  }

  show(changes) {
    Object.assign(this.scene, changes);
    Object.assign(this.camera, { width: this.canvas.clientWidth || 1, height: this.canvas.clientHeight || 1 });
    if (this.following) this.follow();
    this.repaint();
  }

  // follow frames the track, but holds still while it is well in view, so that the map does not swim.
  follow() {
    const { camera, scene } = this;
    if (!scene.fix) return;
    const beyondReach = (point) => metresBetween(point, scene.fix) > this.reachM;
    const points = [...scene.track.slice(scene.track.findLastIndex(beyondReach) + 1), scene.fix];
    const [lon, lat, tightest] = camera.framing(points, this.leastM);
    const inView = (point) => {
      const [x, y] = camera.project(point);
      return Math.abs(x / camera.width - 0.5) < 0.4 && Math.abs(y / camera.height - 0.5) < 0.4;
    };
    if (!this.placed || camera.metresPerPixel > 2.5 * tightest || !points.every(inView)) camera.moveTo(lon, lat, tightest * 1.5);
    this.placed = true;
  }

  // closeIn follows less of the track, so that on a crowded map the zones drawn are those around the position.
  closeIn() {
    const { metresPerPixel, width, height } = this.camera;
    if (!this.following || this.reachM <= this.leastM) return;
    this.reachM = Math.min(this.reachM, metresPerPixel * Math.min(width, height)) / 2;
    this.placed = false;
  }

  // move is any change that a person makes to the camera.
  move(change) {
    if (!this.placed) return;
    this.following = false;
    change(this.camera);
    say(byId('map-tip'), '');
    this.repaint();
  }

  choose(event) {
    this.scene.chosen = event;
    this.move((camera) => camera.moveTo(event.lon, event.lat, Math.min(camera.metresPerPixel, 2)));
    this.canvas.scrollIntoView({ block: 'nearest' });
  }

  repaint() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      const { camera, scene } = this;
      this.painter.paint(scene);
      const metres = roundLength(110 * camera.metresPerPixel);
      say(byId('scale'), this.placed && distance(metres));
      byId('scale').style.width = `${metres / camera.metresPerPixel}px`;
      byId('crowded').hidden = !scene.drawing.crowded;
      byId('follow').setAttribute('aria-pressed', this.following);
      if (this.placed) this.onMove();
    });
  }

  listen() {
    const on = (type, handler) => this.canvas.addEventListener(type, handler, { passive: false });
    on('pointerdown', (e) => {
      this.canvas.setPointerCapture(e.pointerId);
      this.pointers.set(e.pointerId, [e.offsetX, e.offsetY]);
    });
    on('pointermove', (e) => (this.pointers.has(e.pointerId) ? this.drag(e) : this.point(e)));
    on('click', (e) => this.point(e));
    on('pointerleave', (e) => e.pointerType === 'mouse' && say(byId('map-tip'), ''));
    for (const type of ['pointerup', 'pointercancel']) on(type, (e) => this.pointers.delete(e.pointerId));
    on('dblclick', (e) => this.move((camera) => camera.zoom(2, e.offsetX, e.offsetY)));
    on('wheel', (e) => {
      e.preventDefault();
      const pixels = e.deltaMode ? e.deltaY * 30 : e.deltaY;
      this.move((camera) => camera.zoom(2 ** (-pixels / 250), e.offsetX, e.offsetY));
    });
    on('keydown', (e) => this.key(e));
    byId('zoom-in').onclick = () => this.move((camera) => camera.zoom(2));
    byId('zoom-out').onclick = () => this.move((camera) => camera.zoom(0.5));
    byId('follow').onclick = () => {
      Object.assign(this, { following: true, placed: false, reachM: Infinity });
      this.show({ chosen: null });
    };
  }

  // drag pans with one finger, and pinches about the other with two.
  drag(e) {
    const [[x, y], to] = [this.pointers.get(e.pointerId), [e.offsetX, e.offsetY]];
    if (Math.hypot(to[0] - x, to[1] - y) < (this.following ? 4 : 0.5)) return; // a tap trembles
    const other = [...this.pointers].find(([id]) => id !== e.pointerId)?.[1];
    this.pointers.set(e.pointerId, to);
    const spread = (fromX, fromY) => Math.max(Math.hypot(fromX - other[0], fromY - other[1]), 1);
    this.move((camera) => (other ? camera.zoom(spread(...to) / spread(x, y), ...other) : camera.pan(to[0] - x, to[1] - y)));
  }

  key(e) {
    const pan = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[e.key];
    const zoom = { '+': 2, '=': 2, '-': 0.5 }[e.key];
    if ((!pan && !zoom) || e.ctrlKey || e.metaKey || e.altKey) return;
    e.preventDefault();
    this.move((camera) => (pan ? camera.pan(...pan) : camera.zoom(zoom)));
  }

  point({ offsetX: x, offsetY: y }) {
    const tip = byId('map-tip');
    say(tip, this.painter.describe(x, y));
    tip.style.left = `${clamp(x - tip.offsetWidth / 2, 8, this.camera.width - tip.offsetWidth - 8)}px`;
    tip.style.top = `${y < 50 ? y + 20 : y - 38}px`;
  }
}
