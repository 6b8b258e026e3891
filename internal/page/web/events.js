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

const hasPosition = (event) => 'lon' in event || 'lat' in event;

// The JSON leaves out a coordinate of exactly 0.
const completed = (event) => (hasPosition(event) ? { lon: 0, lat: 0, ...event } : event);

function eventRow(event, map) {
  const cause = CAUSES[event.cause];
  const notes = [event.zone && cause, event.lasted_s >= 0.5 && `${event.zone ? 'after' : 'for'} ${duration(event.lasted_s)}`];
  const row = element('button', `event ${event.type}`,
    element('span', 'kind', event.type),
    element('span', 'what', element('bdi', '', event.zone ?? cause), element('small', '', notes.filter(Boolean).join(', '))),
    element('time', '', timeOfDay(event.time)));
  row.title = `${date(event.time)} ${timeOfDay(event.time)} UTC`;
  row.disabled = !hasPosition(event);
  row.onclick = () => map.choose(event);
  return row;
}

function showEvents(events, map) {
  const days = events.map((event) => date(event.time));
  const manyDays = new Set(days).size > 1;
  const heading = (i) => (manyDays && days[i] !== days[i - 1] ? [element('p', 'day', days[i])] : []);
  byId('events').replaceChildren(...events.flatMap((event, i) => [...heading(i), eventRow(event, map)]));
  if (!events.length) byId('events').append(element('p', 'empty', 'No events'));
}
