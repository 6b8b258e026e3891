// The sky plot: north is up, the rim is the horizon, and a filled satellite is used in the fix.

// By gnss.System.
const SYSTEMS = { 0: 'GPS', 1: 'SBAS', 2: 'Galileo', 3: 'BeiDou', 5: 'QZSS', 6: 'GLONASS', 7: 'NavIC' };
const HORIZON = 96;
const STRONG_DBHZ = 50;

function skyPoint(azimuthDeg, radius) {
  const angle = (azimuthDeg * Math.PI) / 180;
  return [(radius * Math.sin(angle)).toFixed(1), (-radius * Math.cos(angle)).toFixed(1)];
}

function skyDome() {
  const rings = [1, 2 / 3, 1 / 3].map((part) => shape('circle', { r: HORIZON * part }));
  const cross = shape('path', { d: `M${-HORIZON} 0H${HORIZON}M0 ${-HORIZON}V${HORIZON}` });
  const points = [...'NESW'].map((letter, i) => {
    const [x, y] = skyPoint(90 * i, HORIZON + 10);
    return shape('text', { x, y }, letter);
  });
  return shape('g', { class: 'dome' }, ...rings, cross, ...points);
}

const satelliteClass = (s) => `system-${s.system} ${s.used ? 'used' : ''}`;
const satelliteName = (s) => `${SYSTEMS[s.system]} ${s.prn}: ${s.signal_dbhz === null ? 'no signal' : `${s.signal_dbhz} dB-Hz`}`;

function satelliteDot(s) {
  const at = skyPoint(s.azimuth_deg, HORIZON * (1 - clamp(s.elevation_deg, 0, 90) / 90));
  return shape('g', { class: `satellite ${satelliteClass(s)}`, transform: `translate(${at})` },
    shape('title', {}, satelliteName(s)), shape('circle', { r: 8.5 }), shape('text', {}, s.prn));
}

// systemRow shows one constellation's signals as bars, strongest first.
function systemRow(system, satellites) {
  const bars = satellites.sort((a, b) => b.signal_dbhz - a.signal_dbhz).slice(0, 16).map((s) => {
    const bar = element('i', satelliteClass(s));
    bar.style.height = `${clamp((s.signal_dbhz / STRONG_DBHZ) * 100, 8, 100)}%`;
    bar.title = satelliteName(s);
    return bar;
  });
  const used = satellites.filter((s) => s.used).length;
  return element('div', `system system-${system}`,
    element('span', '', element('b', '', SYSTEMS[system]), `${used} of ${satellites.length}`), element('span', 'signals', ...bars));
}

function showSky(satellites) {
  const placed = satellites.filter((s) => s.azimuth_deg !== null && s.elevation_deg !== null);
  fill(byId('sky'), [skyDome(), ...placed.sort((a, b) => a.used - b.used).map(satelliteDot)]);
  const rows = Object.keys(SYSTEMS).map((system) => {
    const members = satellites.filter((s) => s.system === Number(system));
    return members.length && systemRow(system, members);
  });
  fill(byId('systems'), satellites.length ? rows : [element('p', 'empty', 'No satellites reported')]);
  say(byId('sky-count'), satellites.length && `${satellites.filter((s) => s.used).length} used of ${satellites.length} in view`);
}
