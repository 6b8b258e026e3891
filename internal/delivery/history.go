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

// chanceStrikes is as many as a sound record may earn on a flaky link.
const chanceStrikes = 3

// acquit clears all strikes once a record that had some is taken, since it was an outage after all. But a few that may
// have come by chance do not outweigh that a suspect was overtaken.
func (all histories) acquit(takenDespite int) {
	if takenDespite == 0 {
		return
	}
	for k, h := range all {
		switch {
		case h.overtaken && takenDespite <= chanceStrikes:
		case h.unanswered:
			all[k] = history{unanswered: true}
		default:
			delete(all, k)
		}
	}
}

// forgetBefore drops the records that were ahead of one whose turn has come. They have expired or been lost.
func (all histories) forgetBefore(first key) {
	maps.DeleteFunc(all, func(k key, _ history) bool { return k.from == first.from && k.seq < first.seq })
}
