package epoch

import (
	"slices"

	"github.com/gnssd/gnssd/internal/gnss"
)

// These limits are well above what any receiver can see or send in a cycle. More are left out.
const maxSatellites, maxLists = 200, 64

// wholeSkiesSkipped is how many skies in one message are skipped after a list, so that a receiver which sends both
// gives only its lists.
const wholeSkiesSkipped = 12

// InUse names satellites that the position is made from.
type InUse struct {
	Satellites       []gnss.Satellite // System and PRN only
	PDOP, HDOP, VDOP gnss.Optional
}

// InView is one page of a list of satellites.
type InView struct {
	List        List
	Page, Pages int
	Satellites  []gnss.Satellite
}

// List names one of a cycle's lists: there is one for each constellation and signal.
type List struct{ Talker, SignalID, SystemID string }

// Sky gathers a cycle's GSV and GSA sentences. Nothing marks the last of them, so a cycle ends when the next epoch
// begins, or, on a receiver that has no time yet, when a list comes round again.
type Sky struct {
	Emit   func(*gnss.Sky)
	Wanted func() bool // Decoders skip the satellites while it is false.

	sky       gnss.Sky
	lists     []List // begun in this cycle
	midList   bool   // The latest list has pages to come.
	used      []gnss.Satellite
	usedStale bool // The next GSA starts afresh.
	toSkip    int  // whole skies
}

// Whole takes a sky that came in one message.
func (s *Sky) Whole(sky *gnss.Sky) {
	if s.toSkip > 0 {
		s.toSkip--
		return
	}
	s.Emit(sky)
}

// InUse takes a GSA.
func (s *Sky) InUse(u *InUse) {
	if s.usedStale {
		s.used = s.used[:0]
		s.usedStale = false
	}
	for _, sat := range u.Satellites {
		if find(s.used, sat) < 0 && len(s.used) < maxSatellites {
			s.used = append(s.used, sat)
		}
	}
	// The GSA of a constellation that is not in use may be empty.
	if len(u.Satellites) > 0 || len(s.used) == 0 {
		s.sky.PDOP = u.PDOP
		s.sky.HDOP = u.HDOP
		s.sky.VDOP = u.VDOP
	}
}

// InView takes a GSV.
func (s *Sky) InView(v *InView) {
	s.toSkip = wholeSkiesSkipped
	if v.Page <= 1 {
		if slices.Contains(s.lists, v.List) || len(s.lists) == maxLists {
			s.send()
		}
		s.lists = append(s.lists, v.List)
	}
	if len(s.lists) == 0 {
		return // The stream began in the middle of a list.
	}
	s.midList = v.Page < v.Pages
	for _, sat := range v.Satellites {
		if i := find(s.sky.Satellites, sat); i >= 0 {
			addSignal(&s.sky.Satellites[i], sat)
		} else if len(s.sky.Satellites) < maxSatellites {
			s.sky.Satellites = append(s.sky.Satellites, sat)
		}
	}
}

// EndCycle says that an epoch has begun. A slow line may spread one list over several epochs.
func (s *Sky) EndCycle() {
	if len(s.lists) > 0 && !s.midList {
		s.send()
	}
	s.usedStale = true
}

// Forget drops what has been gathered, which would be stale by the time that it is wanted.
func (s *Sky) Forget() {
	s.sky = gnss.Sky{Satellites: s.sky.Satellites[:0]}
	s.lists = s.lists[:0]
	s.used = s.used[:0]
}

func (s *Sky) send() {
	for i, sat := range s.sky.Satellites {
		s.sky.Satellites[i].Used = find(s.used, sat) >= 0
	}
	s.Emit(&s.sky)
	s.sky.Satellites = s.sky.Satellites[:0]
	s.lists = s.lists[:0]
	s.usedStale = true
}

// find returns the index of a satellite in list, or -1.
func find(list []gnss.Satellite, sat gnss.Satellite) int {
	for i := range list {
		if list[i].PRN == sat.PRN && list[i].System == sat.System {
			return i
		}
	}
	return -1
}

// addSignal merges what another signal's list says of the same satellite.
func addSignal(sat *gnss.Satellite, other gnss.Satellite) {
	if !sat.ElevationDeg.Valid {
		sat.ElevationDeg, sat.AzimuthDeg = other.ElevationDeg, other.AzimuthDeg
	}
	if other.SignalDBHz.Value > sat.SignalDBHz.Value {
		sat.SignalDBHz = other.SignalDBHz
	}
}
