// Building the page. Text only ever becomes a text node, never markup.

const byId = (id) => document.getElementById(id);

// element('p', 'note', 'text', child) makes <p class="note">. Children that are false or empty are left out.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// fill replaces the children that differ, so that a selection in the others survives the next update.
function fill(parent, children) {
  children = children.filter(Boolean).map((child) => (child instanceof Node ? child : new Text(child)));
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
  children.forEach((child, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
}

// say shows a text, or hides its place when there is none.
function say(place, text) {
  fill(place, [text]);
  place.hidden = !text;
}

// A tone is good, warn, bad or empty.
const pill = (text, tone) => element('span', `pill ${tone}`, text);

function setPill(place, text, tone) {
  say(place, text);
  place.className = `pill ${tone}`;
}

// figure is one labelled number; the unit, after the first space, is set smaller.
function figure(label, text, tone = '') {
  const [value, ...unit] = text.split(' ');
  return element('div', tone, element('dt', '', label), element('dd', '', value, unit.length && element('small', '', ` ${unit.join(' ')}`)));
}

const ROWS_AT_ONCE = 200;

// fillAsScrolled adds rows to parent as the scroller nears its end, since thousands at once would stall the page.
// scroller.showAll adds the rest.
function fillAsScrolled(scroller, parent, total, rowsOf) {
  let shown = 0;
  const showUpTo = (wanted) => {
    for (; shown < Math.min(wanted, total); shown++) parent.append(...rowsOf(shown));
  };
  scroller.onscroll = () => scroller.scrollHeight - scroller.scrollTop < 3 * scroller.clientHeight && showUpTo(shown + ROWS_AT_ONCE);
  scroller.showAll = () => showUpTo(total);
  showUpTo(ROWS_AT_ONCE);
}
