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

function showSummary({ health, fix, fix_age_s: fixAge, inside }) {
  const { receiver, tracker, zones, gpsd } = health;
  showVerdict(health.status, STATUS_TONES[health.status], health.reasons);
  const about = [receiver.device, receiver.baud && `${receiver.baud} baud`, `up ${duration(health.uptime_s)}`, health.version];
  say(byId('about'), about.filter(Boolean).join(' · '));

  const { tone, notice } = RECEIVER_STATES[receiver.state] ?? RECEIVER_STATES.disconnected;
  setPill(byId('receiver-state'), words(receiver.state), tone);
  if (fix) say(byId('map-notice'), notice && `${notice}. Last seen here ${duration(fixAge)} ago.`);
  else say(byId('map-notice'), notice ? `${notice}. No position yet.` : 'Waiting for the first fix.');
  showFix(notice ? null : fix, health);
  fill(byId('inside'), notice ? [] : insideChips(inside));

  say(byId('event-count'), `${count(tracker.enters + tracker.exits + tracker.dwells + tracker.gaps)} since start · UTC`);
  const totals = [
    `${counted(zones.count, 'zone')} in ${counted(zones.layers?.length ?? 0, 'layer')}`,
    counted(receiver.fixes, 'fix', 'fixes'),
    counted(receiver.bad_sentences, 'bad sentence'),
    counted(receiver.reconnects, 'reconnect'),
    gpsd && counted(gpsd.clients, 'gpsd client'),
  ];
  say(byId('totals'), totals.filter(Boolean).join(' · '));
}

function insideChips(names) {
  const shown = names.slice(0, 3).map((name) => element('bdi', '', name));
  return [...shown, names.length > shown.length && element('span', '', 'and more')];
}

// showFix is given no fix once it is stale: an old speed must not pass for the present one.
function showFix(fix, { receiver, rate }) {
  const position = byId('position');
  fill(position, fix ? [element('span', '', `${fix.lat.toFixed(6)}, ${fix.lon.toFixed(6)}`), element('small', '', `${timeOfDay(fix.time)} UTC`)] : ['No position']);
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
