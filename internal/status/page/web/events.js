// The list of events. Choosing one shows it on the map.

const CAUSES = {
  start: 'inside at the first fix',
  gap: 'changed while unseen',
  zones: 'the layer changed',
  no_fix: 'no fix',
  restart: 'gnssd was not running',
  overload: 'fixes were lost to overload',
  outbox: 'an outbox overflowed',
};

const hasPosition = (event) => 'lon' in event;
const strayAt = (point) => ({ ...point, type: 'stray' });

// notesOn returns what there is to say of an event besides its type, zone and time.
function notesOn(event) {
  const seconds = (event.time - event.since) / 1000;
  const lasted = seconds >= 0.5 && duration(seconds);
  const limit = `limit ${measure(event.limit_mps, speed)}`;
  const notes = {
    gap: [CAUSES[event.cause], lasted && `for ${lasted}`, seconds < 0 && 'the time went back'],
    overspeed: event.state === 'ok' ? [lasted ? `ended after ${lasted}` : 'ended', `top ${measure(event.max_speed_mps, speed)}`, limit] : [limit],
    move: [lasted && `after ${lasted} at rest`],
    stray: ['not believed'],
  }[event.type] ?? [CAUSES[event.cause], lasted && `after ${lasted}`];
  return notes.filter(Boolean).join(', ');
}

// caption names an event, a stray or a point of the track on the map.
function caption(event) {
  const what = event.type ? [[event.type, event.zone].filter(Boolean).join(' '), notesOn(event)] : [speed(event.speed)];
  return [...what, dateAndTime(event.time)].filter(Boolean).join(' · ');
}

function eventRow(event, map) {
  const row = element('button', `event ${event.type}`,
    element('span', 'kind', symbolIcon(event), event.type),
    element('span', 'what', event.zone && element('bdi', '', event.zone), element('small', '', notesOn(event))),
    element('time', '', timeOfDay(event.time)));
  row.disabled = !hasPosition(event);
  row.event = event;
  row.setAttribute('aria-pressed', event === map.scene.chosen);
  row.onclick = () => map.choose(event);
  return row;
}

// showEvents lists the events as given, under a heading for each day.
function showEvents(events, map) {
  const list = byId('events');
  const heading = (i) => (i && date(events[i].time) === date(events[i - 1].time) ? [] : [element('p', 'day', date(events[i].time))]);
  const scrolled = list.scrollTop;
  list.replaceChildren(...(events.length ? [] : [element('p', 'empty', 'No events')]));
  fillAsScrolled(list, list, events.length, (i) => [...heading(i), eventRow(events[i], map)]);
  list.scrollTop = scrolled;
  map.onChoose = (chosen) => list.querySelectorAll('.event').forEach((row) => row.setAttribute('aria-pressed', row.event === chosen));
}
