// A track, cut into stretches whose bounds let the map pass over those out of view.

// By gnss.Way: how the receiver came to a point.
const [TRAVELLED, JUMPED, AFTER_GAP, REDATED] = [0, 1, 2, 3];
const STRETCH_POINTS = 256;

// decodePoints reads what trackPoints.MarshalJSON wrote.
function decodePoints(numbers) {
  const points = [];
  let [time, lon, lat] = [0, 0, 0];
  for (let i = 0; i < numbers.length; i += 5) {
    time += numbers[i];
    lon += numbers[i + 1];
    lat += numbers[i + 2];
    points.push({ time, lon: lon / 1e7, lat: lat / 1e7, speed: numbers[i + 3] / 10, way: numbers[i + 4] });
  }
  return points;
}

// stretchesOf cuts a track at each break and every so often. Longitudes run on past 180 within a stretch.
function stretchesOf(points) {
  const stretches = [];
  let stretch;
  const begin = ({ lon, lat }) => stretches.push((stretch = { line: [lon, lat], west: lon, east: lon, south: lat, north: lat }));
  points.forEach((point, i) => {
    if (i === 0 || point.way !== TRAVELLED) return begin(point);
    if (stretch.line.length >= 2 * STRETCH_POINTS) begin(points[i - 1]);
    const lon = nearLongitude(point.lon, stretch.line.at(-2));
    stretch.line.push(lon, point.lat);
    stretch.west = Math.min(stretch.west, lon);
    stretch.east = Math.max(stretch.east, lon);
    stretch.south = Math.min(stretch.south, point.lat);
    stretch.north = Math.max(stretch.north, point.lat);
  });
  return stretches;
}

class Track {
  breaks = []; // where the way was not seen

  constructor(points) {
    this.points = points;
    this.stretches = stretchesOf(points);
    points.forEach((to, i) => i > 0 && to.way !== TRAVELLED && this.breaks.push({ from: points[i - 1], to }));
  }

  // corners are enough points to frame the whole track by.
  get corners() {
    return this.stretches.flatMap(({ west, south, east, north }) => [{ lon: west, lat: south }, { lon: east, lat: north }]);
  }

  // breakOf returns the break that a gap event stands for, if the track still has it.
  breakOf(event) {
    return event.type === 'gap' ? this.breaks.find(({ to }) => to.time === event.time) : undefined;
  }
}
