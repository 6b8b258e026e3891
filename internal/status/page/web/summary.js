// The alarms, the verdict, the signal, the receiver and the totals.

const STATUS_TONES = { ok: 'good', warn: 'warn', fail: 'bad' };
const SIGNAL_TONES = { ok: 'good', no_fix: 'warn', degraded: 'warn', suspect: 'bad', lost: 'bad' };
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
  document.title = `${byId('alarm-card').hidden ? text : 'ALARM'} · ${byId('gateway').textContent}`;
  const list = byId('reasons');
  fill(list, reasons.map(reasonRow));
  list.className = `reasons ${tone}`;
  list.hidden = !reasons.length;
}

function showSummary({ gateway, health, state, cursor, more_inside: moreInside }, stale) {
  const { receiver } = health;
  say(byId('gateway'), gateway || 'gnssd');
  showAlarms(state.alarms ?? []);
  showVerdict(health.status, STATUS_TONES[health.status], health.reasons);
  showSignal(health.signal);
  const about = [receiver.device, receiver.baud && `${receiver.baud} baud`, `up ${duration(health.uptime_s)}`, `gnssd ${health.version}`];
  say(byId('about'), about.filter(Boolean).join(' · '));

  const { tone, notice = 'No believed fix' } = RECEIVER_STATES[receiver.state] ?? RECEIVER_STATES.disconnected;
  const [label, shownTone] = receiver.state === 'ok' && receiver.detail ? ['warn', 'warn'] : [words(receiver.state), tone];
  setPill(byId('receiver-state'), label, shownTone);
  if (state.fix) say(byId('map-notice'), stale && lastSeen(notice, state.age_s));
  else say(byId('map-notice'), receiver.state === 'ok' ? 'Waiting for the first fix.' : `${notice}. No position yet.`);
  showFix(stale ? null : state.fix, receiver.fix_rate_hz, health.rate.state === 'lowered');
  showMotion(state, stale);
  showInside(state.inside, moreInside, stale);

  say(byId('event-count'), `${count(cursor.events)} since start · UTC`);
  const totals = [
    counted(receiver.fixes, 'fix', 'fixes'),
    counted(receiver.bad_sentences, 'bad sentence'),
    counted(receiver.reconnects, 'reconnect'),
  ];
  say(byId('totals'), totals.join(' · '));
}

// showUnknown takes back all that spoke of the present, once the daemon has not answered for a while.
function showUnknown({ state, more_inside: moreInside }, silentS) {
  showSignal({ state: 'unknown' });
  setPill(byId('receiver-state'), 'unknown', '');
  say(byId('map-notice'), state.fix ? lastSeen('No answer', state.age_s + silentS) : 'No answer.');
  showFix(null);
  showMotion(state, true);
  showInside(state.inside, moreInside, true);
}

const lastSeen = (notice, ageS) => `${notice}. Last seen here ${duration(ageS)} ago.`;
const sinceText = (time) => `since ${dateAndTime(Date.parse(time))} UTC`;

function showAlarms(alarms) {
  const why = (cause) => (cause === 'outside' ? 'outside the zone' : CAUSES[cause]);
  byId('alarm-card').hidden = !alarms.length;
  fill(byId('alarms'), alarms.map(({ zone, cause, since }) => element('li', '', element('bdi', '', zone), element('span', '', `${why(cause)} · on ${sinceText(since)}`))));
}

function showSignal({ state, cause, quality, satellites, hdop, accuracy_m: accuracyM }) {
  // The state stays ok for a while without a fix, which must not look like a good signal.
  const shown = state === 'ok' && quality === 'none' ? 'no_fix' : state;
  setPill(byId('signal-state'), words(shown), SIGNAL_TONES[shown] ?? '');
  say(byId('signal-cause'), CAUSES[cause]);
  fill(byId('signal'), [
    figure('Quality', QUALITIES[quality] ?? ABSENT),
    figure('Satellites', measure(satellites, count)),
    figure('HDOP', measure(hdop, brief)),
    figure('Accuracy', measure(accuracyM, (m) => `±${distance(m)}`)),
  ]);
}

function showMotion({ moving, odometer_m: odometerM }, stale) {
  say(byId('motion'), [!stale && (moving ? 'moving' : 'at rest'), `odometer ${distance(odometerM)}`].filter(Boolean).join(' · '));
}

// showInside lists the open visits, which stay open while there is no position.
function showInside(visits, more, stale) {
  const row = (name, facts) => element('li', '', element('span', 'name', name), element('span', 'facts', facts));
  const visitRow = ({ zone, since, lasted_s: lastedS }) => row(element('bdi', '', zone), stale ? `open ${sinceText(since)}` : `inside for ${duration(lastedS)}`);
  const none = stale ? 'No open visit' : 'Inside no zone';
  fill(byId('inside'), [...visits.map(visitRow), more > 0 && row(`and ${count(more)} more`), !visits.length && row(none)]);
}

// showFix is given no fix once it is stale: an old speed must not pass for the present one.
function showFix(fix, rateHz, isSlowed) {
  const position = byId('position');
  fill(position, fix ? [element('span', '', `${fix.lat.toFixed(6)}, ${fix.lon.toFixed(6)}`), element('small', '', `${timeOfDay(Date.parse(fix.time))} UTC`)] : ['No position']);
  position.classList.toggle('absent', !fix);
  fill(byId('figures'), [
    figure('Speed', measure(fix?.speed_mps, speed)),
    figure('Course', measure(fix?.course_deg, (deg) => `${Math.round(deg) % 360}°`)),
    figure('Altitude', measure(fix?.alt_m, (m) => `${brief(m)} m`)),
    figure('Fix rate', measure(rateHz, (hz) => `${brief(hz)} Hz`), isSlowed ? 'warn' : ''),
  ]);
}
