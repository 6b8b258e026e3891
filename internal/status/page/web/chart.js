// A consumer's last minutes: fixes a second by outcome, its pressure, and its mode, on one axis of time.

const OUTCOMES = ['full', 'degraded', 'conflated', 'shed', 'decimated'];
const OUTCOME_LABELS = { conflated: 'skipped (conflated)' };
const MODES = ['full', 'degraded', 'overloaded'];
const BARS = 60;

// chartSpan grows with the daemon's age, so that a young one does not show a mostly empty chart.
const chartSpan = (clockMS) => [30e3, 60e3, 120e3, 180e3].find((span) => clockMS <= span) ?? 300e3;

// bucketed turns running totals into one bucket a bar; a bar with no sample is left undefined.
function bucketed(history, name, clockMS) {
  const barMS = chartSpan(clockMS) / BARS;
  const firstBar = Math.floor(clockMS / barMS) - BARS + 1;
  const buckets = Array.from({ length: BARS });
  let before;
  for (const { clock_ms: ms, consumers } of history) {
    const now = consumers.find((c) => c.name === name);
    if (!now) continue;
    // An interval is shared among the bars that it overlaps, so that uneven ticks leave no holes.
    const fromBar = before ? Math.max(Math.floor(before.ms / barMS), firstBar) : Infinity;
    for (let bar = fromBar; bar * barMS < ms && bar < firstBar + BARS; bar++) {
      const overlap = Math.min(ms, (bar + 1) * barMS) - Math.max(before.ms, bar * barMS);
      const bucket = (buckets[bar - firstBar] ??= { seconds: 0, pressure: 0, mode: 0, full: 0, degraded: 0, conflated: 0, shed: 0, decimated: 0 });
      bucket.seconds += overlap / 1000;
      bucket.pressure = Math.max(bucket.pressure, now.pressure);
      bucket.mode = Math.max(bucket.mode, MODES.indexOf(now.mode));
      for (const outcome of OUTCOMES) bucket[outcome] += ((now[outcome] - before[outcome]) * overlap) / (ms - before.ms);
    }
    before = { ...now, ms };
  }
  return buckets;
}

// plot is a strip of BARS by 1, with 0 at the bottom, stretched to its place.
function plot(className, label, shapes) {
  const svg = shape('svg', { viewBox: `0 -1 ${BARS} 1`, preserveAspectRatio: 'none', role: 'img', 'aria-label': label }, ...shapes);
  return [element('span', 'axis', label), element('div', `plot ${className}`, svg)];
}

function outcomePlot(buckets) {
  const rate = (bucket, outcome) => bucket[outcome] / bucket.seconds;
  const peak = Math.max(...buckets.map((b) => (b ? OUTCOMES.reduce((sum, outcome) => sum + rate(b, outcome), 0) : 0)));
  const step = roundLength(Math.max(peak, 1) / 4);
  const top = Math.max(Math.ceil(peak / step - 0.1) * step, 1);
  const stacked = buckets.map(() => 0);
  const layers = OUTCOMES.map((outcome) => {
    const bars = buckets.map((bucket, i) => {
      if (!bucket?.[outcome]) return '';
      const [base, height] = [stacked[i], rate(bucket, outcome) / top];
      stacked[i] += height;
      return `M${i + 0.1} ${-base}h0.8v${-height}h-0.8z`;
    });
    return shape('path', { class: outcome, d: bars.join('') });
  });
  return plot('outcomes', `${brief(top)} ${top === 1 ? 'fix' : 'fixes'}/s`, layers);
}

function pressurePlot(buckets) {
  const points = buckets.flatMap((b, i) => (b ? [[i + 0.5, -Math.min(b.pressure, 1)]] : []));
  if (!points.length) return plot('pressure', 'pressure', []);
  const line = `M${points.join('L')}`;
  return plot('pressure', 'pressure', [shape('path', { class: 'area', d: `${line}V0H${points[0][0]}z` }), shape('path', { class: 'line', d: line })]);
}

function modePlot(buckets) {
  const runs = MODES.map((mode, rank) => shape('path', { class: mode, d: buckets.map((b, i) => (b?.mode === rank ? `M${i} 0h1v-1h-1z` : '')).join('') }));
  return plot('modes', 'mode', runs);
}

function chart(history, name, clockMS) {
  const buckets = bucketed(history, name, clockMS);
  const totals = OUTCOMES.map((outcome) => buckets.reduce((sum, b) => sum + (b?.[outcome] ?? 0), 0));
  const all = totals.reduce((a, b) => a + b);
  // A little shedding must not round to none.
  const share = (n) => (n > 0 && n / all < 0.005 ? '<1%' : percent(all ? n / all : 0));
  const outcomeKey = (outcome, i) => element('span', `key ${outcome}`, `${OUTCOME_LABELS[outcome] ?? outcome} `, element('b', '', share(totals[i])));
  const modeKey = (mode) => element('span', `key ${mode}`, mode);
  const span = element('span', 'span', `last ${duration(chartSpan(clockMS) / 1000)}`);
  return element('div', 'chart',
    ...outcomePlot(buckets), element('div', 'legend', ...OUTCOMES.map(outcomeKey)),
    ...pressurePlot(buckets),
    ...modePlot(buckets), element('div', 'legend mode-key', ...MODES.map(modeKey), span));
}
