package store

import (
	"bytes"
	"time"
)

// saveWithin bounds how long Save waits for the disk.
const saveWithin = 2 * time.Second

// DamageCell names the cell that is set when a start finds the store damaged and can recover no queue, so that
// nothing says what was waiting. It stays set, over restarts too, until whoever announces that clears it.
const DamageCell = "damage"

// Cell is one small named value.
type Cell struct {
	store *Store
	name  string
}

// Cell returns the cell of that name, which is empty until it is saved to.
func (s *Store) Cell(name string) *Cell { return &Cell{store: s, name: name} }

// Load returns a copy of the value, or nil. It never touches the disk.
func (c *Cell) Load() []byte {
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	return bytes.Clone(c.store.cells[c.name])
}

// Save sets the value, or clears it if it is empty, and waits up to two seconds for it to be durable.
// After an error the value still holds, and is committed once the disk allows.
func (c *Cell) Save(value []byte) error {
	c.store.mu.Lock()
	c.store.setCell(c.name, value)
	c.store.mu.Unlock()
	return c.store.Sync(saveWithin)
}

func (s *Store) setCell(name string, value []byte) (changed bool) {
	if bytes.Equal(s.cells[name], value) {
		return false
	}
	if len(value) == 0 {
		delete(s.cells, name)
	} else {
		s.cells[name] = bytes.Clone(value)
	}
	s.touch()
	return true
}
