// The status page. It asks once a second for what is new, and not at all while it is hidden.

const POLL_MS = 1000;
const PATIENCE_MS = 5000;
const ZONES_PATIENCE_MS = 20000;
const KEPT = { track: 2400, strays: 50, events: 100, history: 400 };
// Zones are fetched for a box this much larger than the view, so that a small pan needs none.
const ZONES_REACH = 1.8;

const map = new ZoneMap(300);
const feed = new Feed(map);
const past = { track: [], strays: [], events: [], history: [] };
let cursor, latest, answeredAt, zonesVersion, drawnFor, cornersVersion;
let asking = false;
let askingZones = false;
let nextPoll = 0;

async function get(path, query, patienceMS) {
  // A page opened as http://user:token@host/ may not repeat that part of its address.
  const url = new URL(`${path}?${new URLSearchParams(query)}`, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(patienceMS) });
  if (!response.ok) throw new Error(await response.text(), { cause: 'refused' });
  return response.json();
}

function showLive(live) {
  const restarted = live.cursor.run !== cursor?.run;
  cursor = live.cursor;
  latest = live;
  live.track = decodePoints(live.track);
  live.strays = decodePoints(live.strays).map(strayAt);
  for (const [part, kept] of Object.entries(KEPT)) past[part] = [...(restarted ? [] : past[part]), ...live[part]].slice(-kept);
  zonesVersion = `${cursor.run} ${live.health.zones.reloads} ${live.health.zones.count}`;

  const { state } = live.health.receiver;
  const { fix, inside } = live.state;
  // An old fix must not pass for the present one.
  const stale = state !== 'ok' || live.state.stale;
  showSummary(live, stale);
  showServices(live.health);
  showSky(state === 'ok' || state === 'no_fix' ? live.satellites : []);
  showConsumers(live.health.consumers, past.history, live.clock_ms);
  feed.show(past.events, live.events.length);
  if (restarted) feed.catchUp();
  map.show({ track: new Track(past.track), strays: past.strays, events: past.events, fix, inside: inside.map((visit) => visit.zone), stale });
  if (!fix) frameZones();
}

// frameZones gives the map something to look at until there is a position.
async function frameZones() {
  if (cornersVersion === zonesVersion) return;
  cornersVersion = zonesVersion;
  const corners = await get('zones/corners', {}, ZONES_PATIENCE_MS).catch(() => null);
  if (corners) map.show({ corners: corners.map(([lon, lat]) => ({ lon, lat })).sort((a, b) => a.lon - b.lon) });
  else cornersVersion = null;
}

// markOld has every card say how old it is, or with no text takes that back.
function markOld(text) {
  document.body.classList.toggle('gone', Boolean(text));
  for (const mark of document.querySelectorAll('.old')) mark.remove();
  if (!text) return;
  for (const heading of document.querySelectorAll('.card h2')) heading.append(pill(text, 'bad old'));
}

function showGone(error) {
  const why = error.cause === 'refused' ? `The daemon refuses: ${error.message}` : 'The daemon does not answer: it has stopped, or the network is down.';
  showVerdict('no answer', 'bad', [`${why} Trying again.`]);
  if (!latest) return;
  const silentS = (Date.now() - answeredAt) / 1000;
  showUnknown(latest, silentS);
  markOld(`${duration(silentS)} old`);
  map.show({ stale: true });
}

async function poll() {
  clearTimeout(nextPoll);
  if (document.hidden || asking) return;
  asking = true;
  const live = await get('live', cursor ? { seen: JSON.stringify(cursor) } : {}, cursor ? PATIENCE_MS : ZONES_PATIENCE_MS).catch(showGone);
  asking = false;
  nextPoll = setTimeout(poll, POLL_MS);
  if (!live) return;
  answeredAt = Date.now();
  markOld('');
  showLive(live);
}

// zonesServe tells whether the zones at hand are current, and cover the view in enough detail.
function zonesServe() {
  if (drawnFor?.version !== zonesVersion) return false;
  const { camera } = map;
  const [west, south, east, north] = camera.box(1);
  const turn = nearLongitude(camera.lon, drawnFor.lon) - camera.lon;
  const { box } = drawnFor;
  const allRound = box[2] - box[0] > 359 && Math.abs(camera.lon + turn - drawnFor.lon) < 10;
  const covered = (allRound || (west + turn >= box[0] && east + turn <= box[2])) && south >= box[1] && north <= box[3];
  // A crowded drawing holds only the zones around its middle.
  const [x, y] = camera.project(drawnFor);
  const centred = !map.scene.drawing.crowded || Math.hypot(x - camera.width / 2, y - camera.height / 2) < 40;
  return covered && centred && camera.metresPerPixel > drawnFor.metresPerPixel / 1.5;
}

async function refreshZones() {
  if (askingZones || zonesServe()) return;
  const { lon, lat, metresPerPixel } = map.camera;
  const wanted = { lon, lat, metresPerPixel, box: map.camera.box(ZONES_REACH), version: zonesVersion };
  askingZones = true;
  // A failure shows in the next poll, whose repaint also brings the next try.
  const drawing = await get('zones', { bbox: wanted.box.join() }, ZONES_PATIENCE_MS).catch(() => null);
  askingZones = false;
  if (!drawing) return;
  drawnFor = wanted;
  if (drawing.crowded) map.closeIn();
  map.show({ drawing });
}

map.onMove = refreshZones;
preparePrinting(map);
document.addEventListener('visibilitychange', poll);
poll();
