// The report's table of visits.

function visitRow(visit, enters, map) {
  const enter = enters.get(`${visit.entered} ${visit.zone}`);
  const name = element('button', '', element('bdi', '', visit.zone));
  name.disabled = !enter;
  name.onclick = () => map.choose(enter);
  const when = (unixMilli) => element('time', '', element('span', '', date(unixMilli)), ' ', element('span', '', timeOfDay(unixMilli)));
  const cells = [name, measure(visit.entered, when), measure(visit.left, when), measure(visit.seconds, stopwatch), visit.certain ? 'yes' : 'no'];
  return element('tr', visit.certain ? '' : 'warn', ...cells.map((cell) => element('td', '', cell)));
}

function showVisits(visits, events, map) {
  const enters = new Map(events.filter((e) => e.type === 'enter' && hasPosition(e)).map((e) => [`${e.time} ${e.zone}`, e]));
  fillAsScrolled(byId('visits'), byId('visit-rows'), visits.length, (i) => [visitRow(visits[i], enters, map)]);
  byId('visits').parentNode.hidden = !visits.length;
  byId('uncertain').hidden = visits.every((visit) => visit.certain);
}
