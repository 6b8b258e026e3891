// The report's axis of time: speed, gaps and dates. Choosing a moment shows where the receiver was.

const TICK_STEPS = [1e3, 5e3, 15e3, ...[1, 2, 5, 10, 30].map((n) => n * MINUTE), ...[1, 2, 3, 6, 12].map((n) => n * HOUR), ...[1, 2, 7, 14, 28, 91, 364].map((n) => n * DAY)];
const TICK_PIXELS = 84;
const SPEED_BARS = 600;
// A longer gap is cut out of the axis, or it would squeeze the rest into a corner.
const LONGEST_GAP_SHOWN = 3 * DAY;
const CUT_SHARE = 0.02; // of the axis, for the mark of one cut
const CUTS_SHARE = 0.3; // the most, for all of them

// withEnds adds the ends of the period to the points of the track. Those have no position.
function withEnds(points, { from, to, seen_at_from: seenAtFrom, seen_at_to: seenAtTo }) {
  const wayOf = (seen) => (seen ? TRAVELLED : AFTER_GAP);
  const moments = from === null ? [...points] : [{ time: from, speed: 0 }, ...points];
  if (from !== null && points.length) moments[1] = { ...points[0], way: wayOf(seenAtFrom) };
  if (to !== null) moments.push({ time: to, speed: 0, way: wayOf(seenAtTo) });
  return moments;
}

// isClockStep says that no time passed between two moments. A smaller step forward may have been a loss of signal, so it
// counts as unseen, as its gap's row says.
const isClockStep = (from, to) => to.time < from.time || (to.way === REDATED && to.time - from.time > DAY / 2);
const passedBetween = (from, to) => (isClockStep(from, to) ? 0 : to.time - from.time);
const isCut = (from, to) => isClockStep(from, to) || (to.way !== TRAVELLED && to.time - from.time > LONGEST_GAP_SHOWN);

// tickTimes lists the round times of a span, by the clocks of the time zone.
function tickTimes({ from, to }, step, withStart) {
  const times = withStart ? [from] : [];
  const offset = offsetAt(from);
  for (let local = Math.ceil((from + offset) / step) * step; local <= to + offset; local += step) {
    // A step of hours keeps its length when the clocks change, and one of days keeps to midnight.
    times.push(local - (step < DAY ? offset : offsetAt(local - offset)));
  }
  return times.length ? times : [from];
}

class Timeline {
  spans = []; // of steady time: { from, to, offset }
  length = 0; // of the axis, in milliseconds
  elapsed = 0; // in the period, with the long gaps
  unseen = 0; // the part of that which has no track

  constructor(map, about) {
    this.map = map;
    this.points = withEnds(map.scene.track.points, about);
    this.layOut(this.measure());
    byId('timeline').hidden = !this.length;
    if (!this.length) return;
    this.plot();
    this.listen();
    new ResizeObserver(() => this.label()).observe(byId('ticks'));
  }

  // measure adds up the time, and returns how much of the axis a cut is to take.
  measure() {
    const { points } = this;
    let shown = 0;
    let cuts = 0;
    for (let i = 1; i < points.length; i++) {
      const passed = passedBetween(points[i - 1], points[i]);
      this.elapsed += passed;
      if (points[i].way !== TRAVELLED) this.unseen += passed;
      if (isCut(points[i - 1], points[i])) cuts++;
      else shown += passed;
    }
    return Math.max(shown, 1) * Math.min(CUT_SHARE, CUTS_SHARE / cuts);
  }

  layOut(cutLength) {
    this.offsets = new Float64Array(this.points.length); // of each point on the axis
    this.points.forEach((point, i) => {
      const cut = i > 0 && isCut(this.points[i - 1], point);
      if (i > 0) this.length += cut ? cutLength : point.time - this.points[i - 1].time;
      if (i === 0 || cut) this.spans.push({ from: point.time, offset: this.length });
      this.spans.at(-1).to = point.time;
      this.offsets[i] = this.length;
    });
  }

  plot() {
    const { points, offsets } = this;
    const barOf = (i) => Math.min((offsets[i] / this.length) * SPEED_BARS, SPEED_BARS - 0.01);
    const speeds = Array(SPEED_BARS).fill(0);
    let gaps = '';
    let cuts = '';
    for (let i = 1; i < points.length; i++) {
      const [left, right] = [barOf(i - 1), barOf(i)];
      if (isCut(points[i - 1], points[i])) cuts += `M${(left + right) / 2 - 1.5} 0${'l3 -0.125l-3 -0.125'.repeat(4)}`;
      if (points[i].way === TRAVELLED) {
        const slower = Math.min(points[i - 1].speed, points[i].speed);
        for (let bar = Math.floor(left); bar <= right; bar++) speeds[bar] = Math.max(speeds[bar], slower);
      } else if (passedBetween(points[i - 1], points[i])) {
        gaps += `M${left} 0h${Math.max(right - left, 1)}v-1H${left}z`;
      }
    }
    const top = Math.max(...speeds, 1);
    const bars = `M0 0${speeds.map((mps) => `V${(-mps / top).toFixed(3)}h1`).join('')}V0z`;
    fill(byId('speeds'), [shape('svg', { viewBox: `0 -1 ${SPEED_BARS} 1`, preserveAspectRatio: 'none' },
      shape('path', { class: 'unseen', d: gaps }), shape('path', { class: 'speed', d: bars }), shape('path', { class: 'cut', d: cuts }))]);
    const key = [points.some(hasPosition) && `0 to ${count(top * 3.6)} km/h`, gaps && 'gaps shaded', cuts && 'time cut at the zigzag'];
    say(byId('speed-range'), key.filter(Boolean).join(' · '));
  }

  // label dates the first tick of each day. No label reaches past a cut, where it would seem to date what follows.
  label() {
    const width = byId('ticks').clientWidth;
    const xOf = (offset) => (offset / this.length) * width;
    const step = TICK_STEPS.find((millis) => xOf(millis) >= TICK_PIXELS) ?? TICK_STEPS.at(-1);
    const ticks = [];
    this.spans.forEach((span, i) => {
      const end = xOf(this.spans[i + 1]?.offset ?? this.length);
      let lastX = -Infinity;
      let lastDate = '';
      for (const time of tickTimes(span, step, this.spans.length > 1)) {
        const x = xOf(span.offset + time - span.from);
        if (x - lastX < TICK_PIXELS - 1 || x > end - 0.85 * TICK_PIXELS) continue;
        const clock = step < DAY && timeOfDay(time).slice(0, step < MINUTE ? 8 : 5);
        const tick = element('span', '', clock, date(time) !== lastDate && element('b', '', date(time)));
        tick.style.left = `${(100 * x) / width}%`;
        ticks.push(tick);
        lastX = x;
        lastDate = date(time);
      }
    });
    byId('ticks').replaceChildren(...ticks);
  }

  listen() {
    const slider = byId('moment');
    slider.disabled = !this.map.scene.track.points.length;
    slider.oninput = () => {
      const offset = (slider.value / slider.max) * this.length;
      const point = this.pointAt(offset);
      slider.setAttribute('aria-valuetext', dateAndTime(point.time));
      this.map.reveal(point);
    };
  }

  // pointAt returns where the receiver was at a place on the axis or, in a gap, where it was last seen or first.
  pointAt(offset) {
    const i = this.offsets.findLastIndex((at) => at <= offset);
    const [from, to] = [this.points[i], this.points[i + 1]];
    if (!hasPosition(from)) return i ? this.points[i - 1] : to;
    if (to?.way !== TRAVELLED || !hasPosition(to)) return from;
    const part = (offset - this.offsets[i]) / (this.offsets[i + 1] - this.offsets[i]);
    const between = (a, b) => a + part * (b - a);
    return { time: between(from.time, to.time), lon: between(from.lon, nearLongitude(to.lon, from.lon)), lat: between(from.lat, to.lat), speed: between(from.speed, to.speed) };
  }
}
