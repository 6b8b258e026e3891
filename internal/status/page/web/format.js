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
function stopwatch(seconds) {
  const s = Math.round(seconds);
  return `${Math.floor(s / 3600)}:${timeOfDay(s * 1000).slice(3)}`;
}

// Times are the receiver's, in UTC, as in the records.
const timeOfDay = (unixMilli) => new Date(unixMilli).toISOString().slice(11, 19);
const date = (unixMilli) => new Date(unixMilli).toISOString().slice(0, 10);
const dateAndTime = (unixMilli) => `${date(unixMilli)} ${timeOfDay(unixMilli)}`;
