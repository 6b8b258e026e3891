// One card for each consumer: its load, its last minutes and its sinks.

const MODE_TONES = { full: 'good', degraded: 'warn', overloaded: 'bad' };
const BOTTLENECKS = { sink: 'slow sink', geometry: 'costly geometry', cpu: 'short of CPU' };

const waiting = (n, noun, plural, age) => n > 0 && `${counted(n, noun, plural)} waiting, oldest ${duration(age)}`;

function sinkRow(s) {
  const backlogs = [waiting(s.backlog, 'event', 'events', s.backlog_age_s), waiting(s.spool_backlog, 'fix', 'fixes', s.spool_backlog_age_s)];
  return partRow(s.name, s.down ? 'down' : 'up', s.down ? 'bad' : 'good', [
    s.type !== s.name && s.type,
    `${count(s.delivered)} delivered`,
    troubleIn(s.missed, `${count(s.missed)} missed`),
    troubleIn(s.lost, `${count(s.lost)} lost`),
    troubleIn(s.expired, `${count(s.expired)} expired`),
    troubleIn(s.set_aside_kept, `${count(s.set_aside_kept)} set aside for gnssd resend`),
    ...(backlogs.some(Boolean) ? backlogs : ['no backlog']),
  ], s.down && s.error);
}

function spoolRow({ bytes, max_bytes: most, backlog, backlog_age_s: age }) {
  const filled = bytes / most || 0;
  return partRow('spool', percent(filled), filled > 0.8 ? 'warn' : '', [`${size(bytes)} of ${size(most)}`, waiting(backlog, 'fix', 'fixes', age)]);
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
    element('ul', 'parts', c.spool && spoolRow(c.spool), ...(c.sinks ?? []).map(sinkRow)),
  ];
}

function showConsumers(consumers, history, clockMS) {
  const list = byId('consumers');
  const entries = Object.entries(consumers ?? {});
  if (list.children.length !== entries.length) list.replaceChildren(...entries.map(() => element('section', 'card consumer')));
  entries.forEach(([name, c], i) => fill(list.children[i], consumerParts(name, c, history, clockMS)));
}
