// The report of a replay, drawn from the data in the file itself.

const report = JSON.parse(byId('data').textContent);
const { totals, events, visits, drawing } = report;
const track = new Track(decodePoints(report.track));
const strays = decodePoints(report.strays).map(strayAt);
const [first, last] = [track.points[0], track.points.at(-1)];

// The first view takes in the strays around a short track, but not one on another continent.
const isNearby = (stray) => first && metresBetween(stray, first) < 2000;

const map = new ZoneMap(50);
map.show({ drawing, track, strays, events, corners: [...track.corners, ...strays.filter(isNearby)] });
const timeline = new Timeline(map);

function showTotals() {
  if (last) {
    const end = date(last.time) === date(first.time) ? timeOfDay(last.time) : dateAndTime(last.time);
    fill(byId('period'), [dateAndTime(first.time), element('small', '', `to ${end} UTC`)]);
  }
  const { enter = 0, exit = 0, gap = 0, ...others } = totals.events;
  fill(byId('figures'), [
    figure('Duration', last ? duration(timeline.elapsed / 1000) : ABSENT),
    figure('Distance', distance(totals.distance_m)),
    figure('Top speed', last ? speed(totals.top_speed_mps) : ABSENT),
    figure('Fixes', count(totals.fixes)),
    figure('Enters', count(enter)),
    figure('Exits', count(exit)),
    figure('Gaps', count(gap), gap ? 'warn' : ''),
    figure('Strays', count(totals.strays), totals.strays ? 'warn' : ''),
    ...Object.entries(others).map(([type, n]) => figure(`${type[0].toUpperCase()}${type.slice(1)} events`, count(n))),
  ]);
}

function showKey() {
  const types = Object.keys(SYMBOLS).filter((type) => totals.events[type]);
  const nextStray = element('button', '', symbolIcon({ type: 'stray' }), 'stray');
  nextStray.title = 'Go to the next stray';
  nextStray.onclick = () => map.choose(strays[(strays.indexOf(map.scene.chosen) + 1) % strays.length]);
  const keys = types.map((type) => element('span', '', symbolIcon({ type }), type));
  fill(byId('key'), [...keys, strays.length > 0 && nextStray, drawing.coarsened && element('span', '', 'Large zones are simplified away from the track.')]);
}

const share = (listed, all) => `${listed < all ? `the first ${count(listed)} of ` : ''}${count(all)} in all · UTC`;

document.title = `${totals.title} · gnssd`;
say(byId('about'), totals.title);
say(byId('map-notice'), !last && `The recording holds no ${totals.fixes ? 'believed ' : ''}fix.`);
say(byId('event-count'), share(events.length, Object.values(totals.events).reduce((a, b) => a + b, 0)));
say(byId('visit-count'), share(visits.length, totals.visits));
for (const label of ['title', 'aria-label']) byId('follow').setAttribute(label, 'Show the whole track');
showTotals();
showKey();
showEvents(events, map);
showVisits(visits, events, map);
preparePrinting(map, () => timeline.length && timeline.label());
