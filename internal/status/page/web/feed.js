// The live list of events. While somebody reads it, new events wait behind a button, so that no row moves.

class Feed {
  events = [];
  unshown = 0;

  constructor(map) {
    this.map = map;
    this.list = byId('events');
    this.button = byId('new-events');
    this.button.onclick = () => this.catchUp();
  }

  // A touch screen leaves :hover on whatever was touched last.
  get isRead() {
    const pointedAt = matchMedia('(hover: hover)').matches && this.list.matches(':hover');
    return pointedAt || this.list.scrollTop > 0 || this.list.matches(':focus-within');
  }

  // show takes the events that are kept, and how many of them are new.
  show(events, added) {
    this.events = events;
    this.unshown += added;
    if (this.unshown && !this.isRead) this.catchUp();
    say(this.button, this.unshown && `Show ${counted(this.unshown, 'new event')}`);
  }

  catchUp() {
    this.unshown = 0;
    this.button.hidden = true;
    showEvents([...this.events].sort((a, b) => a.time - b.time).reverse(), this.map);
    this.list.scrollTop = 0;
  }
}
