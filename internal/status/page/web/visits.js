// The report's tables of visits and trips.

// spanCells gives both ends and a length, which is their difference as they are shown.
function spanCells(from, to) {
  const when = (unixMilli, other) => element('time', '', element('span', '', date(unixMilli)), ' ', element('span', '', timeOfDay(unixMilli)), offsetBeside(unixMilli, other));
  const seconds = secondsBetween(from, to);
  return [measure(from, () => when(from, to)), measure(to, () => when(to, from)), measure(seconds < 0 ? null : seconds, stopwatch)];
}

// tableRow leads with a button that shows the event that began it.
function tableRow(name, began, cells, certain, map) {
  const button = element('button', '', ...name);
  button.disabled = !began;
  button.onclick = () => map.choose(began);
  return element('tr', certain ? '' : 'warn', ...[button, ...cells, certain ? 'yes' : 'no'].map((cell) => element('td', '', cell)));
}

// showTable fills the table of a kind, which is visit or trip.
function showTable(kind, rows, rowOf) {
  const scroller = byId(`${kind}s`);
  fillAsScrolled(scroller, byId(`${kind}-rows`), rows.length, (i) => [rowOf(rows[i])]);
  scroller.parentNode.hidden = !rows.length;
  byId(`uncertain-${kind}`).hidden = rows.every((row) => row.certain);
}

const placedEvents = (events, type) => events.filter((event) => event.type === type && hasPosition(event));

function showVisits(visits, events, map) {
  const enters = new Map(placedEvents(events, 'enter').map((e) => [`${e.time} ${e.zone}`, e]));
  showTable('visit', visits, ({ zone, entered, left, certain }) =>
    tableRow([element('bdi', '', zone)], enters.get(`${entered} ${zone}`), spanCells(entered, left), certain, map));
}

function showTrips(trips, events, map) {
  const moves = new Map(placedEvents(events, 'move').map((e) => [e.time, e]));
  const place = (zones) => element('bdi', '', zones || 'no zone');
  showTable('trip', trips, ({ from, to, began, ended, distance_m: metres, certain }) => {
    const name = [began === null ? ABSENT : place(from), ' → ', ended === null ? ABSENT : place(to)];
    return tableRow(name, moves.get(began), [...spanCells(began, ended), measure(metres, distance)], certain, map);
  });
}
