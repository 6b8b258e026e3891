// The list of events. Choosing one shows it on the map.

const CAUSES = {
  start: 'inside at the first fix',
  gap: 'changed while unseen',
  zones: 'the layer changed',
  no_fix: 'no fix',
  restart: 'gnssd restarted',
  overload: 'fixes were lost to overload',
  outbox: 'an outbox overflowed',
  refused: 'events were refused',
  expired: 'events waited too long',
  jump: 'the position jumped',
  no_layer: 'a layer had yet to load',
  silent: 'the receiver is silent',
  disconnected: 'the receiver is disconnected',
  antenna: 'the antenna is cut or shorted',
  jamming: 'the receiver reports jamming',
  spoofing: 'the receiver reports spoofing',
  clock: "the receiver's time stepped",
  quality: 'the fix is below min_quality',
  signal: 'no position to believe',
};

const hasPosition = (event) => 'lon' in event;
const strayAt = (point) => ({ ...point, type: 'stray' });

// A restart's gap runs from the last fix of one run to the first of the next, so gnssd may have run for most of it.
function restartNotes(seconds, ranS) {
  if (!ranS || !(seconds > 0)) return [];
  const after = Math.min(ranS, seconds);
  return [`of which ${exactDuration(seconds - after)} before it started and ${exactDuration(after)} running with no fix`];
}

function gapNotes({ cause, since, time, ran_s: ranS }) {
  if (since === undefined) return [CAUSES[cause]];
  const seconds = secondsBetween(since, time);
  return [CAUSES[cause], fromTo(since, time), seconds > 0 && `for ${exactDuration(seconds)}`, ...restartNotes(seconds, ranS), seconds < 0 && 'the time went back'];
}

function overspeedNotes({ state, limit, max_speed: top, unit }, lasted) {
  const inUnit = (figure) => measure(figure, (n) => `${brief(n)} ${unit}`);
  const ended = state === 'ok' ? [lasted ? `ended after ${lasted}` : 'ended', `top ${inUnit(top)}`] : [];
  return [...ended, `limit ${inUnit(limit)}`];
}

function alarmNotes({ state, cause, distance_m: metres }) {
  if (state === 'off') return ['off'];
  const outside = metres === undefined ? 'outside' : `${distance(metres)} outside`;
  return ['on', cause === 'outside' ? outside : CAUSES[cause]];
}

function moveNotes({ cause }, lasted) {
  if (cause === 'gap') return [lasted ? `unseen, at some time in the ${lasted} since the stop` : 'unseen'];
  return [lasted && `after ${lasted} at rest`];
}

// NOTES has the types that say more than their cause and how long it has been.
const NOTES = {
  gap: gapNotes,
  overspeed: overspeedNotes,
  alarm: alarmNotes,
  move: moveNotes,
  stop: ({ cause }) => [cause === 'gap' && 'unseen, in a gap that ended near where it began'],
  signal: ({ state, cause }, lasted) => (state === 'ok' ? ['ok again', lasted && `after ${lasted}`] : [state, CAUSES[cause]]),
  cross: ({ side }) => [`to its ${side} side`],
  stray: () => ['not believed'],
};

// notesOn returns what there is to say of an event besides its type, zone and time.
function notesOn(event) {
  const seconds = secondsBetween(event.since, event.time);
  const lasted = seconds > 0 && duration(seconds);
  const notes = NOTES[event.type]?.(event, lasted) ?? [CAUSES[event.cause], lasted && `after ${lasted}`];
  return notes.filter(Boolean).join(', ');
}

const dayOf = ({ time, date_assumed: assumed }) => date(time) + (assumed && !isUndated(time) ? ' (date assumed)' : '');

// caption names an event, a stray or a point of the track on the map. A name in Arabic or Hebrew would turn round the
// figures that follow it, unless it stands in a bdi.
function caption(event) {
  const what = event.type ? [event.type, event.zone && ' ', event.zone && element('bdi', '', event.zone)] : [speed(event.speed)];
  const rest = [event.type && notesOn(event), `${dayOf(event)} ${timeOfDay(event.time)}`];
  return element('span', '', ...what, ...rest.filter(Boolean).map((text) => ` · ${text}`));
}

function eventRow(event, map) {
  const row = element('button', `event ${event.type}`,
    element('span', 'kind', symbolIcon(event), event.type),
    element('span', 'what', event.zone && element('bdi', '', event.zone), element('small', '', notesOn(event))),
    element('time', '', timeOfDay(event.time)));
  row.lastChild.dataset.date = date(event.time); // Paper shows it, as the day's heading may be pages back.
  row.disabled = !hasPosition(event);
  row.event = event;
  row.setAttribute('aria-pressed', event === map.scene.chosen);
  row.onclick = () => map.choose(event);
  return row;
}

// showEvents lists the events as given, under a heading for each day.
function showEvents(events, map) {
  const list = byId('events');
  const heading = (i) => (i && dayOf(events[i]) === dayOf(events[i - 1]) ? [] : [element('p', 'day', dayOf(events[i]))]);
  const scrolled = list.scrollTop;
  list.replaceChildren(...(events.length ? [] : [element('p', 'empty', 'No events')]));
  fillAsScrolled(list, list, events.length, (i) => [...heading(i), eventRow(events[i], map)]);
  list.scrollTop = scrolled;
  map.onChoose = (chosen) => list.querySelectorAll('.event').forEach((row) => row.setAttribute('aria-pressed', row.event === chosen));
}
