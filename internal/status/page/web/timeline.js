// The report's axis of time: speed, gaps and dates. Choosing a moment shows where the receiver was.

const TICK_STEPS = [1e3, 5e3, 15e3, ...[1, 2, 5, 10, 30].map((n) => n * MINUTE), ...[1, 2, 3, 6, 12].map((n) => n * HOUR), ...[1, 2, 7, 14, 28, 91, 364].map((n) => n * DAY)];
const TICK_PIXELS = 84;
const SPEED_BARS = 600;
// A longer gap is left out of the axis, or it would squeeze the rest into a corner.
const LONGEST_GAP_SHOWN = 3 * DAY;

class Timeline {
  periods = []; // of steady time: { from, to, offset }
  length = 0; // of the axis, in milliseconds
  elapsed = 0; // the same, with the long gaps

  constructor(map) {
    this.map = map;
    this.points = map.scene.track.points;
    this.offsets = new Float64Array(this.points.length); // of each point on the axis
    this.points.forEach((point, i) => {
      const step = i === 0 || point.way === REDATED ? -1 : point.time - this.points[i - 1].time;
      this.elapsed += Math.max(step, 0);
      if (step < 0 || (step > LONGEST_GAP_SHOWN && point.way !== TRAVELLED)) this.periods.push({ from: point.time, offset: this.length });
      else this.length += step;
      this.periods.at(-1).to = point.time;
      this.offsets[i] = this.length;
    });
    byId('timeline').hidden = !this.length;
    if (!this.length) return;
    this.plot();
    this.listen();
    new ResizeObserver(() => this.label()).observe(byId('ticks'));
  }

  plot() {
    const { points, offsets } = this;
    const barOf = (i) => Math.min((offsets[i] / this.length) * SPEED_BARS, SPEED_BARS - 0.01);
    const speeds = Array(SPEED_BARS).fill(0);
    let gaps = '';
    for (let i = 1; i < points.length; i++) {
      if (points[i].way >= AFTER_GAP) gaps += `M${barOf(i - 1)} 0h${Math.max(barOf(i) - barOf(i - 1), 1)}v-1H${barOf(i - 1)}z`;
      if (points[i].way !== TRAVELLED) continue;
      const slower = Math.min(points[i - 1].speed, points[i].speed);
      for (let bar = Math.floor(barOf(i - 1)); bar <= barOf(i); bar++) speeds[bar] = Math.max(speeds[bar], slower);
    }
    const top = Math.max(...speeds, 1);
    const bars = `M0 0${speeds.map((mps) => `V${(-mps / top).toFixed(3)}h1`).join('')}V0z`;
    fill(byId('speeds'), [shape('svg', { viewBox: `0 -1 ${SPEED_BARS} 1`, preserveAspectRatio: 'none' },
      shape('path', { class: 'unseen', d: gaps }), shape('path', { class: 'speed', d: bars }))]);
    say(byId('speed-range'), `0 to ${count(top * 3.6)} km/h${gaps && ' · gaps shaded'} · UTC`);
  }

  // label dates the first tick of each day.
  label() {
    const width = byId('ticks').clientWidth;
    const step = TICK_STEPS.find((millis) => (millis / this.length) * width >= TICK_PIXELS) ?? TICK_STEPS.at(-1);
    const ticks = [];
    let [lastX, lastDate] = [-Infinity, ''];
    for (const { from, to, offset } of this.periods) {
      const times = [];
      for (let time = Math.ceil(from / step) * step; time <= to; time += step) times.push(time);
      for (const time of times.length ? times : [from]) {
        const x = ((offset + time - from) / this.length) * width;
        if (x - lastX < TICK_PIXELS - 1 || x > width - 0.85 * TICK_PIXELS) continue;
        const clock = step < DAY && timeOfDay(time).slice(0, step < MINUTE ? 8 : 5);
        const tick = element('span', '', clock, date(time) !== lastDate && element('b', '', date(time)));
        tick.style.left = `${(100 * x) / width}%`;
        ticks.push(tick);
        [lastX, lastDate] = [x, date(time)];
      }
    }
    byId('ticks').replaceChildren(...ticks);
  }

  listen() {
    const slider = byId('moment');
    slider.oninput = () => {
      const offset = (slider.value / slider.max) * this.length;
      const point = this.pointAt(offset);
      slider.setAttribute('aria-valuetext', dateAndTime(point.time));
      this.map.reveal(point);
    };
  }

  // pointAt returns where the receiver was at a place on the axis or, in a gap, where it was last seen.
  pointAt(offset) {
    const i = this.offsets.findLastIndex((at) => at <= offset);
    const [from, to] = [this.points[i], this.points[i + 1]];
    if (to?.way !== TRAVELLED) return from;
    const part = (offset - this.offsets[i]) / (this.offsets[i + 1] - this.offsets[i]);
    const between = (a, b) => a + part * (b - a);
    return { time: between(from.time, to.time), lon: between(from.lon, nearLongitude(to.lon, from.lon)), lat: between(from.lat, to.lat), speed: between(from.speed, to.speed) };
  }
}
