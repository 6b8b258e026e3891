// The verdict, the receiver and the totals.

const STATUS_TONES = { ok: 'good', warn: 'warn', fail: 'bad' };
const RECEIVER_STATES = {
  ok: { tone: 'good' },
  no_fix: { tone: 'warn', notice: 'No fix' },
  silent: { tone: 'bad', notice: 'The receiver is silent' },
  disconnected: { tone: 'bad', notice: 'No receiver' },
};
const QUALITIES = { gps: 'GPS', dgps: 'DGPS', pps: 'PPS', rtk_fixed: 'RTK fixed', rtk_float: 'RTK float', estimated: 'Estimated' };

// A reason is what is wrong, then a colon, then why or what to do.
function reasonRow(reason) {
  const [what] = reason.split(': ');
  return element('li', '', element('b', '', what), reason.slice(what.length));
}

function showVerdict(text, tone, reasons) {
  setPill(byId('verdict'), text, tone);
  document.title = `${text} · gnssd`;
  const list = byId('reasons');
  fill(list, reasons.map(reasonRow));
  list.className = `reasons ${tone}`;
  list.hidden = !reasons.length;
}

function showSummary({ health, state, cursor }, stale) {
  const { receiver } = health;
  showVerdict(health.status, STATUS_TONES[health.status], health.reasons);
  const about = [receiver.device, receiver.baud && `${receiver.baud} baud`, `up ${duration(health.uptime_s)}`, health.version];
  say(byId('about'), about.filter(Boolean).join(' · '));

  const { tone, notice = 'No believed fix' } = RECEIVER_STATES[receiver.state] ?? RECEIVER_STATES.disconnected;
  const [label, shownTone] = receiver.state === 'ok' && receiver.detail ? ['warn', 'warn'] : [words(receiver.state), tone];
  setPill(byId('receiver-state'), label, shownTone);
  if (state.fix) say(byId('map-notice'), stale && `${notice}. Last seen here ${duration(state.age_s)} ago.`);
  else say(byId('map-notice'), receiver.state === 'ok' ? 'Waiting for the first fix.' : `${notice}. No position yet.`);
  showFix(stale ? null : state.fix, health);
  say(byId('motion'), [!stale && (state.moving ? 'moving' : 'at rest'), `odometer ${distance(state.odometer_m)}`].filter(Boolean).join(' · '));
  fill(byId('inside'), stale ? [] : insideChips(state));

  say(byId('event-count'), `${count(cursor.events)} since start · UTC`);
  const totals = [
    counted(receiver.fixes, 'fix', 'fixes'),
    counted(receiver.bad_sentences, 'bad sentence'),
    counted(receiver.reconnects, 'reconnect'),
  ];
  say(byId('totals'), totals.join(' · '));
}

function insideChips({ inside }) {
  const shown = inside.slice(0, 3).map((visit) => element('span', '', element('bdi', '', visit.zone), element('span', '', duration(visit.lasted_s))));
  return [...shown, inside.length > shown.length && element('span', '', 'and more')];
}

// showFix is given no fix once it is stale: an old speed must not pass for the present one.
function showFix(fix, { receiver, rate }) {
  const position = byId('position');
  fill(position, fix ? [element('span', '', `${fix.lat.toFixed(6)}, ${fix.lon.toFixed(6)}`), element('small', '', `${timeOfDay(Date.parse(fix.time))} UTC`)] : ['No position']);
  position.classList.toggle('absent', !fix);
  fill(byId('figures'), [
    figure('Speed', measure(fix?.speed_mps, speed)),
    figure('Course', measure(fix?.course_deg, (deg) => `${Math.round(deg) % 360}°`)),
    figure('Altitude', measure(fix?.alt_m, (m) => `${brief(m)} m`)),
    figure('Accuracy', measure(fix?.accuracy_m, (m) => `±${distance(m)}`)),
    figure('Quality', measure(fix?.quality, (quality) => QUALITIES[quality])),
    figure('Satellites', measure(fix?.satellites, count)),
    figure('HDOP', measure(fix?.hdop, brief)),
    figure('Fix rate', `${brief(receiver.fix_rate_hz)} Hz`, rate.state === 'lowered' ? 'warn' : ''),
  ]);
}
