// The layers of zones, and those other parts of the daemon that are configured.

const troubleIn = (n, text) => n > 0 && element('b', '', text);

// partRow is a line of a list: a name, its state, some facts, and what is wrong.
function partRow(name, state, tone, facts, error) {
  const separated = facts.filter(Boolean).flatMap((fact) => [' · ', fact]).slice(1);
  return element('li', '',
    element('span', 'name', element('bdi', '', name), state && pill(state, tone)),
    element('span', 'facts', ...separated),
    error && element('span', 'error', error));
}

function layerRow({ name, zones, skipped, error }) {
  const inForce = zones === undefined ? 'no zones in force' : `${counted(zones, 'zone')}${error ? ' of its last good version' : ''}`;
  return partRow(name, error ? 'broken' : 'layer', error ? 'bad' : '', [inForce, troubleIn(skipped, `${counted(skipped ?? 0, 'feature')} skipped`)], error);
}

// layerRows always names a layer that is broken or has skipped features, and sums up the others when they are many.
function layerRows({ layers: loaded, broken = [], count: zones }) {
  const byName = new Map();
  for (const layer of [...broken, ...(loaded ?? [])]) byName.set(layer.name, { ...byName.get(layer.name), ...layer });
  const layers = [...byName.values()];
  if (layers.length > 0 && layers.length <= 5) return layers.map(layerRow);
  const all = partRow('Zones', '', '', [`${counted(zones, 'zone')} in ${counted(layers.length, 'layer')}`]);
  return [all, ...layers.filter((layer) => layer.skipped || layer.error).map(layerRow)];
}

const serviceTone = (state) => ({ ok: 'good', connecting: '', waiting: '' })[state] ?? 'bad';
const clientsRow = (name) => (s) => partRow(name, '', '', [counted(s.clients, 'client'), troubleIn(s.skipped, `${count(s.skipped)} skipped`)]);

// By their keys in /healthz.
const SERVICE_ROWS = {
  corrections: (c) => partRow('Corrections', c.state, serviceTone(c.state), [
    `${size(c.bytes_per_s)}/s`,
    'age_s' in c ? `${c.age_s < 10 ? `${brief(c.age_s)} s` : duration(c.age_s)} old` : 'none yet',
    troubleIn(c.dropped, `${count(c.dropped)} dropped`),
  ], c.detail),
  recorder: (r) => partRow('Recorder', r.failure ? 'failing' : 'ok', r.failure ? 'bad' : 'good', [
    `${size(r.disk_bytes)} of ${size(r.max_bytes)}`,
    troubleIn(r.dropped_bytes, `${size(r.dropped_bytes)} dropped`),
  ], r.failure),
  chrony: (c) => partRow('chrony', c.state, serviceTone(c.state), [counted(c.samples, 'sample'), c.samples > 0 && `offset ${millis(c.offset_s * 1000)}`], c.detail),
  gpsd: clientsRow('gpsd'),
  nmea: clientsRow('NMEA'),
};

function showServices(health) {
  const rows = Object.entries(SERVICE_ROWS).map(([key, row]) => health[key] && row(health[key]));
  fill(byId('services'), [...layerRows(health.zones), ...rows]);
}
