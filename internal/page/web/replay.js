// The report of a replay, drawn from the data in the file itself.

const replay = JSON.parse(byId('data').textContent);
const { enter = 0, exit = 0, dwell = 0, gap = 0 } = replay.counts;
const events = replay.events.map(completed);
const allEvents = enter + exit + dwell + gap;
const { first, last } = replay;

document.title = `${replay.title} · gnssd`;
say(byId('about'), replay.title);
say(byId('map-notice'), !last && 'The recording holds no fix.');
if (last) {
  const end = `${date(last.time) === date(first) ? '' : date(last.time)} ${timeOfDay(last.time)}`;
  fill(byId('period'), [`${date(first)} ${timeOfDay(first)}`, element('small', '', `to ${end} UTC`)]);
}
fill(byId('figures'), [
  figure('Duration', last ? duration(Math.abs(last.time - first) / 1000) : ABSENT),
  figure('Distance', distance(replay.distance_m)),
  figure('Top speed', measure(replay.top_speed_mps || null, speed)),
  figure('Fixes', count(replay.fixes)),
  figure('Enters', count(enter)),
  figure('Exits', count(exit)),
  figure('Dwells', count(dwell)),
  figure('Gaps', count(gap), gap ? 'warn' : ''),
]);
say(byId('event-count'), `${events.length < allEvents ? `the first ${count(events.length)} of ` : ''}${count(allEvents)} in all · UTC`);

const map = new ZoneMap(50);
showEvents(events, map);
map.show({ drawing: replay.drawing, track: replay.track, events, fix: last });
