// The symbols on the map. Each type has its own, so that none differs from another by colour alone.

const circle = (r) => `M${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const SYMBOLS = {
  enter: { path: circle(4), filled: true },
  exit: { path: circle(4) },
  dwell: { path: 'M0 -5L5 0L0 5L-5 0Z', filled: true },
  approach: { path: 'M0 -5L5 0L0 5L-5 0Z' },
  overspeed: { path: 'M0 -5L5 4L-5 4Z', filled: true },
  stop: { path: 'M-3.5 -3.5h7v7h-7Z', filled: true },
  move: { path: 'M-3.5 -4.5L4.5 0L-3.5 4.5Z' },
  gap: { path: 'M-3.5 -3.5h7v7h-7Z' },
  cross: { path: 'M0 -5V5M-5 0H5' },
  signal: { path: 'M-5 -4L5 -4L0 5Z', filled: true },
  alarm: { path: 'M0 -6L1.6 -2L5.7 -1.9L2.5 0.8L3.5 4.9L0 2.6L-3.5 4.9L-2.5 0.8L-5.7 -1.9L-1.6 -2Z', filled: true },
  stray: { path: 'M-3.5 -3.5L3.5 3.5M3.5 -3.5L-3.5 3.5' },
};

// The end of an overspeed, an alarm or trouble with the signal is its start's symbol, hollow.
const isEnd = ({ state }) => state === 'ok' || state === 'off';
const symbolOf = (event) => ({ ...SYMBOLS[event.type], ...(isEnd(event) && { filled: false }) });

function symbolIcon(event) {
  const { path, filled } = symbolOf(event);
  return shape('svg', { class: `symbol ${event.type} ${filled ? 'filled' : ''}`, viewBox: '-7 -7 14 14', 'aria-hidden': true }, shape('path', { d: path }));
}

function paintMarker(context, at, event, colour) {
  const { path, filled } = symbolOf(event);
  const outline = new Path2D(path);
  context.save();
  context.translate(...at);
  Object.assign(context, { strokeStyle: colour('card'), lineWidth: 4.5 });
  context.stroke(outline);
  Object.assign(context, { strokeStyle: colour(event.type), fillStyle: colour(filled ? event.type : 'card'), lineWidth: 2 });
  context.fill(outline);
  context.stroke(outline);
  context.restore();
}

function paintDisc(context, [x, y], radius, fill, stroke, lineWidth) {
  Object.assign(context, { fillStyle: fill, strokeStyle: stroke, lineWidth });
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
  context.stroke();
}

function paintPosition(context, camera, { fix, stale }, colour) {
  const at = camera.project(fix);
  const ink = colour(stale ? 'muted' : 'accent');
  context.globalAlpha = 0.2;
  paintDisc(context, at, fix.accuracy_m / camera.metresPerPixel, ink, ink, 1.5);
  context.globalAlpha = 1;
  const heading = !stale && 'course_deg' in fix && fix.speed_mps > 0.5;
  if (!heading) return paintDisc(context, at, 6.5, ink, colour('card'), 2.5);
  context.save();
  context.translate(...at);
  context.rotate((fix.course_deg * Math.PI) / 180);
  const arrow = new Path2D('M0 -12L9 10L0 5L-9 10Z');
  Object.assign(context, { fillStyle: ink, strokeStyle: colour('card'), lineWidth: 4 });
  context.stroke(arrow);
  context.fill(arrow);
  context.restore();
}

// paintChosen rings an event or a moment of the track. A gap is shown from end to end.
function paintChosen(context, camera, { chosen, track }, colour) {
  const at = camera.project(chosen);
  const unseen = track.breakOf(chosen);
  if (unseen) {
    Object.assign(context, { strokeStyle: colour('accent'), lineWidth: 3 });
    context.setLineDash([6, 7]);
    context.stroke(segmentPath(unseen.from, unseen.to, camera));
    context.setLineDash([]);
    paintDisc(context, camera.project(unseen.from), 5, colour('card'), colour('accent'), 3);
  }
  paintDisc(context, at, 13, colour('card'), colour('accent'), 3);
  if (chosen.type) paintMarker(context, at, chosen, colour);
  else paintDisc(context, at, 4, colour('accent'), colour('accent'), 1);
}
