// One card for each consumer: its load, its last minutes and its sinks.

const MODE_TONES = { full: 'good', degraded: 'warn', overloaded: 'bad' };
const BOTTLENECKS = { sink: 'slow sink', geometry: 'costly geometry', cpu: 'short of CPU' };

const waiting = ({ backlog, backlog_age_s: age }) => (backlog ? `${count(backlog)} waiting, oldest ${duration(age)}` : 'no backlog');

function sinkRow(name, state, tone, facts, error) {
  return element('li', '',
    element('span', 'name', element('bdi', '', name), pill(state, tone)),
    element('span', 'facts', facts.filter(Boolean).join(' · ')),
    error && element('span', 'error', error));
}

function sinkRows({ sinks, spool }) {
  const rows = (sinks ?? []).map((s) => sinkRow(s.name, s.down ? 'down' : 'up', s.down ? 'bad' : 'good', [
    s.type !== s.name && s.type,
    `${count(s.delivered)} delivered`,
    s.lost && `${count(s.lost)} lost`,
    s.set_aside && `${count(s.set_aside)} set aside`,
    waiting(s),
  ], s.down && s.error));
  const filled = spool?.bytes / spool?.max_bytes || 0;
  return [spool && sinkRow('spool', percent(filled), filled > 0.8 ? 'warn' : '', [`${size(spool.bytes)} of ${size(spool.max_bytes)}`, waiting(spool)]), ...rows];
}

function consumerParts(name, c, history, clockMS) {
  const over = (exceeded) => (exceeded ? 'warn' : '');
  return [
    element('h2', '',
      element('bdi', '', name),
      pill(c.mode, MODE_TONES[c.mode]),
      c.bottleneck && pill(BOTTLENECKS[c.bottleneck], ''),
      c.shedding && pill('shedding', 'bad'),
      c.late && pill('late', 'bad'),
      element('span', 'aside', c.spool ? 'spool' : `${words(c.policy)} · budget ${millis(c.latency_budget_ms)}`)),
    element('dl', 'figures',
      figure('Pressure', percent(c.pressure), over(c.pressure >= 1)),
      figure('Queue', `${count(c.depth)} of ${count(c.capacity)}`),
      figure('Age p99', millis(c.age_p99_ms)),
      figure('Utilisation', percent(c.utilisation), over(c.utilisation > 1)),
      figure('Offered', count(c.offered)),
      figure('Shed', count(c.shed))),
    chart(history, name, clockMS),
    element('ul', 'sinks', ...sinkRows(c)),
  ];
}

function showConsumers(consumers, history, clockMS) {
  const list = byId('consumers');
  const entries = Object.entries(consumers ?? {});
  if (list.children.length !== entries.length) list.replaceChildren(...entries.map(() => element('section', 'card consumer')));
  entries.forEach(([name, c], i) => fill(list.children[i], consumerParts(name, c, history, clockMS)));
}
