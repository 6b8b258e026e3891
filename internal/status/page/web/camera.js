// What part of the world the map shows.
//
// The projection is longitude and latitude, squeezed to be true at the map's middle. Zone edges are straight in it,
// as they are to gnssd, and it reaches the poles.

const METRES_PER_DEGREE = 111319.49;
const CLOSEST = 0.005; // metres a pixel

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const nearLongitude = (lon, near) => lon - 360 * Math.round((lon - near) / 360);
const squeezeAt = (lat) => Math.max(Math.cos((lat * Math.PI) / 180), 1e-4);
const metresBetween = (a, b) => Math.hypot((nearLongitude(a.lon, b.lon) - b.lon) * squeezeAt(b.lat), a.lat - b.lat) * METRES_PER_DEGREE;

class Camera {
  lon = 0;
  lat = 0;
  metresPerPixel = 1;
  width = 1;
  height = 1;
  density = 1; // dots a pixel

  copy() {
    return Object.assign(new Camera(), this);
  }

  equals(other) {
    return Object.entries(this).every(([name, value]) => other[name] === value);
  }

  moveTo(lon, lat, metresPerPixel = this.metresPerPixel) {
    this.lon = nearLongitude(lon, 0);
    this.lat = clamp(lat, -90, 90);
    this.metresPerPixel = clamp(metresPerPixel, CLOSEST, (450 * METRES_PER_DEGREE) / this.width);
  }

  get latPerPixel() {
    return this.metresPerPixel / METRES_PER_DEGREE;
  }

  get lonPerPixel() {
    return this.latPerPixel / squeezeAt(this.lat);
  }

  // projector maps positions to pixels, after moving them by the whole turns that bring nearLon into view.
  projector(nearLon) {
    const { lonPerPixel, latPerPixel, lat, width, height } = this;
    const middle = nearLongitude(this.lon, nearLon);
    return (atLon, atLat) => [width / 2 + (atLon - middle) / lonPerPixel, height / 2 - (atLat - lat) / latPerPixel];
  }

  project({ lon, lat }) {
    return this.projector(lon)(lon, lat);
  }

  // shows tells whether a position lies within that part of the view, about its middle.
  shows(position, part) {
    const [x, y] = this.project(position);
    return Math.abs(x / this.width - 0.5) <= part / 2 && Math.abs(y / this.height - 0.5) <= part / 2;
  }

  unproject(x, y) {
    return { lon: this.lon + (x - this.width / 2) * this.lonPerPixel, lat: this.lat - (y - this.height / 2) * this.latPerPixel };
  }

  pan(dx, dy) {
    this.moveTo(this.lon - dx * this.lonPerPixel, this.lat + dy * this.latPerPixel);
  }

  // zoom keeps what lies under a pixel there.
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const held = this.unproject(x, y);
    this.moveTo(this.lon, this.lat, this.metresPerPixel / factor);
    this.moveTo(this.lon, held.lat + (y - this.height / 2) * this.latPerPixel);
    this.moveTo(held.lon - (x - this.width / 2) * this.lonPerPixel, this.lat);
  }

  // framing returns the arguments of moveTo that just show every point, and at least leastM of ground.
  framing(points, leastM) {
    let lon = points[0].lon;
    let [west, south, east, north] = [lon, 90, lon, -90];
    for (const point of points) {
      lon = nearLongitude(point.lon, lon);
      [west, south, east, north] = [Math.min(west, lon), Math.min(south, point.lat), Math.max(east, lon), Math.max(north, point.lat)];
    }
    const lat = (south + north) / 2;
    const widthM = Math.max((east - west) * squeezeAt(lat) * METRES_PER_DEGREE, leastM);
    const heightM = Math.max((north - south) * METRES_PER_DEGREE, leastM);
    return [(west + east) / 2, lat, Math.max(widthM / this.width, heightM / this.height)];
  }

  // box returns [west, south, east, north] of the view, enlarged by a factor.
  box(factor) {
    const halfWidth = Math.min((this.width * this.lonPerPixel * factor) / 2, 179.999999);
    const halfHeight = (this.height * this.latPerPixel * factor) / 2;
    return [this.lon - halfWidth, Math.max(this.lat - halfHeight, -90), this.lon + halfWidth, Math.min(this.lat + halfHeight, 90)];
  }
}
