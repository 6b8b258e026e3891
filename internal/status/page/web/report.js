// The report of a replay, drawn from the data in the file itself.

const report = JSON.parse(byId('data').textContent);
const { about, alarms, totals, events, visits, trips, drawing } = report;
Object.assign(timeZone, about.time_zone);
misdated.push(...report.dates.wrong);
const track = new Track(decodePoints(report.track));
const strays = decodePoints(report.strays).map(strayAt);
const [first, last] = [track.points[0], track.points.at(-1)];

// The first view takes in the strays around a short track, but not one on another continent.
const isNearby = (stray) => first && metresBetween(stray, first) < 2000;

const map = new ZoneMap(50);
map.show({ drawing, track, strays, events, corners: [...track.corners, ...strays.filter(isNearby)] });
const timeline = new Timeline(map, about);

// The period is the one that was asked for. Where that is open, the track ends it.
const period = { from: about.from ?? first?.time ?? null, to: about.to ?? last?.time ?? null };

// zoneName has the offset from UTC at each end of the period, since a name alone may mean little to the reader.
function zoneName() {
  if (timeZone.name === 'UTC') return 'UTC';
  const offsets = new Set([period.from, period.to].filter(Number.isFinite).map(utcOffset));
  return `${timeZone.name === 'Local' ? 'local time' : timeZone.name} (${[...offsets].join(', then ')})`;
}

function periodParts({ from, to }) {
  if (from === null) return [to === null ? ABSENT : `to ${dateAndTime(to)}`];
  if (to === null) return [`from ${dateAndTime(from)}`];
  return [dateAndTime(from), `to ${date(to) === date(from) ? timeOfDay(to) : dateAndTime(to)}`];
}

function showHead() {
  const [start, end] = periodParts(period);
  const names = () => [about.gateway && element('b', '', element('bdi', '', about.gateway)), about.gateway && ' · ', element('bdi', '', about.title)];
  document.title = [about.gateway, about.title, 'gnssd'].filter(Boolean).join(' · ');
  fill(byId('about'), names());
  fill(byId('running-head'), [...names(), ` · ${periodParts(period).join(' ')} · ${zoneName()}`]);
  fill(byId('period'), [start, end && element('small', '', end)]);
  say(byId('time-zone'), zoneName());
}

function showAlarms() {
  const rowOf = (alarm) => element('li', '', element('b', '', 'Still on at the end: '), caption(alarm));
  fill(byId('alarms'), alarms.map(rowOf));
  byId('alarms').hidden = !alarms.length;
}

// The first three are always shown, and the others where they happened.
const COUNTED = {
  enter: 'Enters', exit: 'Exits', gap: 'Gaps', alarm: 'Alarms', signal: 'Signal faults', overspeed: 'Overspeeds',
  cross: 'Crossings', approach: 'Approaches', dwell: 'Dwells', stop: 'Stops', move: 'Moves',
};
const TONES = { gap: 'warn', signal: 'warn', overspeed: 'warn', alarm: 'bad' };

function showTotals() {
  const happened = { enter: 0, exit: 0, gap: 0, ...totals.happened };
  const unseenS = Math.round(timeline.unseen / 1000);
  const counts = Object.keys(COUNTED).filter((type) => type in happened);
  fill(byId('figures'), [
    figure('Duration', last || timeline.elapsed ? duration(timeline.elapsed / 1000) : ABSENT),
    figure('Unseen', last || timeline.elapsed ? duration(unseenS) : ABSENT, unseenS ? 'warn' : ''),
    figure('Distance', last ? distance(about.distance_m) : ABSENT),
    figure('Top speed', last ? speed(totals.top_speed_mps) : ABSENT),
    figure('Fixes', count(totals.fixes)),
    figure('Strays', count(totals.strays), totals.strays ? 'warn' : ''),
    ...counts.map((type) => figure(COUNTED[type], count(happened[type]), happened[type] ? TONES[type] : '')),
  ]);
}

// showCaveats says what the figures rest on, where that was not seen.
function showCaveats() {
  const isLate = first && !about.seen_at_from && secondsBetween(period.from, first.time) > 1;
  const isEarly = last && !about.seen_at_to && secondsBetween(last.time, period.to) > 1;
  const caveats = [
    isLate && `Nothing was seen before ${dateAndTime(first.time)}.`,
    isEarly && `Nothing was seen after ${dateAndTime(last.time)}.`,
    about.unseen_m >= 1 && `${distance(about.unseen_m)} of the way is straight lines across gaps.`,
    report.dates.assumed && 'Where the receiver gave no date, it is unknown or assumed.',
  ];
  fill(byId('caveats'), caveats.filter(Boolean).map((text) => element('li', '', text)));
}

function emptyNotice() {
  if (about.from !== null || about.to !== null) return 'Nothing was seen in this period.';
  return `The recording holds no ${totals.fixes ? 'believed ' : ''}fix.`;
}

function showKey() {
  const types = Object.keys(SYMBOLS).filter((type) => type in totals.happened);
  const nextStray = element('button', '', symbolIcon({ type: 'stray' }), 'stray');
  nextStray.title = 'Go to the next stray';
  nextStray.onclick = () => map.choose(strays[(strays.indexOf(map.scene.chosen) + 1) % strays.length]);
  const keys = types.map((type) => element('span', '', symbolIcon({ type }), type));
  fill(byId('key'), [...keys, strays.length > 0 && nextStray, drawing.coarsened && element('span', '', 'Large zones are simplified away from the track.')]);
}

const share = (listed, all) => `${listed < all ? `the first ${count(listed)} of ` : ''}${count(all)} in all`;

say(byId('map-notice'), !last && emptyNotice());
say(byId('event-count'), share(events.length, totals.events));
say(byId('visit-count'), share(visits.length, totals.visits));
say(byId('trip-count'), share(trips.length, totals.trips));
for (const label of ['title', 'aria-label']) byId('follow').setAttribute(label, 'Show the whole track');
showHead();
showAlarms();
showTotals();
showCaveats();
showKey();
showEvents(events, map);
showVisits(visits, events, map);
showTrips(trips, events, map);
preparePrinting(map, () => timeline.length && timeline.label());
