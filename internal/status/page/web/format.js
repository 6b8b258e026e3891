// Numbers as a person reads them.

const ABSENT = '–';

const count = (n) => Math.round(n).toLocaleString('en-US');
const counted = (n, noun, plural = `${noun}s`) => `${count(n)} ${n === 1 ? noun : plural}`;
const percent = (ratio) => `${count(ratio * 100)}%`;
const words = (name) => name.replaceAll('_', ' ');

// brief keeps two or three significant digits.
const brief = (n) => (Math.abs(n) >= 100 ? count(n) : String(Number(n.toFixed(Math.abs(n) >= 1 ? 1 : 2))));

// measure shows what the receiver did not send as absent, never as 0.
const measure = (value, format) => (value === null || value === undefined ? ABSENT : format(value));

const distance = (m) => (m >= 1000 ? `${brief(m / 1000)} km` : `${brief(m)} m`);
const speed = (mps) => `${brief(mps * 3.6)} km/h`;
const millis = (ms) => (Math.abs(ms) >= 1000 ? `${brief(ms / 1000)} s` : `${brief(ms)} ms`);

function size(bytes) {
  const power = [3, 2, 1].find((n) => bytes >= 1024 ** n) ?? 0;
  return `${brief(bytes / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB'][power]}`;
}

function duration(seconds) {
  const s = Math.round(seconds);
  if (s < 100) return `${s} s`;
  if (s < 6000) return `${Math.round(s / 60)} min`;
  return s < 172800 ? `${brief(s / 3600)} h` : `${brief(s / 86400)} days`;
}

// stopwatch is exact to the second, as a bill must be.
const stopwatch = (seconds) => `${Math.floor(seconds / 3600)}:${twoDigits(Math.floor(seconds / 60) % 60)}:${twoDigits(seconds % 60)}`;
const twoDigits = (n) => String(n).padStart(2, '0');

// exactDuration is as exact, for the middle of a sentence.
function exactDuration(seconds) {
  const parts = [[Math.floor(seconds / 3600), 'h'], [Math.floor(seconds / 60) % 60, 'min'], [seconds % 60, 's']];
  return parts.filter(([n]) => n).map(([n, unit]) => `${count(n)} ${unit}`).join(' ') || '0 s';
}

// Times are the receiver's. They are shown in UTC, as in the records, unless a report brings another time zone.
const [MINUTE, HOUR, DAY] = [60e3, 3600e3, 86400e3];
const timeZone = { name: 'UTC', offsets: [{ from: 0, seconds: 0 }] };
const offsetAt = (unixMilli) => 1000 * (timeZone.offsets.findLast(({ from }) => from <= unixMilli) ?? timeZone.offsets[0]).seconds;
const localText = (unixMilli) => new Date(unixMilli + offsetAt(unixMilli)).toISOString();
const timeOfDay = (unixMilli) => localText(unixMilli).slice(11, 19);
const dateAndTime = (unixMilli) => `${date(unixMilli)} ${timeOfDay(unixMilli)}`;

// Where nothing gave a date, the days count from 1970. No receiver's calendar begins before 1980.
const FIRST_DATED = Date.UTC(1980, 0);
const misdated = []; // the spans { from, to } of a report whose assumed date turned out wrong
const isUndated = (unixMilli) => unixMilli < FIRST_DATED || misdated.some(({ from, to }) => from <= unixMilli && unixMilli <= to);

function date(unixMilli) {
  if (!isUndated(unixMilli)) return localText(unixMilli).slice(0, 10);
  const day = Math.floor((unixMilli + offsetAt(unixMilli)) / DAY);
  return day > 0 && unixMilli < FIRST_DATED ? `date unknown +${day}` : 'date unknown';
}

function utcOffset(unixMilli) {
  const minutes = Math.round(offsetAt(unixMilli) / MINUTE);
  return `UTC${minutes < 0 ? '−' : '+'}${twoDigits(Math.floor(Math.abs(minutes) / 60))}:${twoDigits(Math.abs(minutes) % 60)}`;
}

// secondsBetween is the difference of two times as they are shown, or null if it cannot be known.
function secondsBetween(from, to) {
  const known = Number.isFinite(from) && Number.isFinite(to) && isUndated(from) === isUndated(to);
  return known ? Math.floor(to / 1000) - Math.floor(from / 1000) : null;
}

// offsetBeside is what a time needs after it if the clocks were changed between it and another.
const offsetBeside = (unixMilli, other) => (other !== null && offsetAt(unixMilli) !== offsetAt(other) ? ` ${utcOffset(unixMilli)}` : '');

// fromTo gives both ends, with their dates if those differ.
function fromTo(from, to) {
  const when = date(from) === date(to) ? timeOfDay : dateAndTime;
  return `from ${when(from)}${offsetBeside(from, to)} to ${when(to)}${offsetBeside(to, from)}`;
}
