package delivery

import "maps"

// history is what has happened to a record that still waits.
type history struct {
	strikes    int
	unanswered bool // the server may have it
	overtaken  bool // the sink has taken a later record since it first refused this one
	lastTries  int  // its failures since then
}

// histories holds the history of each waiting record that an attempt has failed on.
type histories map[key]history

func (all histories) noteUnanswered(items []item) {
	for _, it := range items {
		h := all[it.key]
		h.unanswered = true
		all[it.key] = h
	}
}

func (all histories) noteOvertaken(suspects []key) {
	for _, k := range suspects {
		if h, waits := all[k]; waits {
			h.overtaken = true
			all[k] = h
		}
	}
}

func (all histories) suspects() (suspects []key) {
	for k, h := range all {
		if h.strikes >= suspectAt {
			suspects = append(suspects, k)
		}
	}
	return suspects
}

func (all histories) clearStrikes() {
	for k, h := range all {
		if h.unanswered {
			all[k] = history{unanswered: true}
		} else {
			delete(all, k)
		}
	}
}

// forgetBefore drops the records that were ahead of one whose turn has come. They have expired or been lost.
func (all histories) forgetBefore(first key) {
	maps.DeleteFunc(all, func(k key, _ history) bool { return k.from == first.from && k.seq < first.seq })
}
