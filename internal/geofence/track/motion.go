package track

const (
	restMPS = 0.5 // a slower receiver is at rest, unless it creeps
	// A machine or a boat that keeps to one course at creepMPS for about creepSeconds is moving.
	creepMPS     = 0.2
	creepSeconds = 20
	// recentSeconds is how long the recent track is averaged over.
	recentSeconds = 1
	// settleSeconds is how long that mean takes to catch up with a receiver that is already under way.
	settleSeconds = 6
	// steadySecondsPerM is the same for the steady track, by accuracy: long enough that noise gives no speed.
	steadySecondsPerM = 2
)

// motion knows how the believed track is moving.
type motion struct {
	recent, steady vector  // velocities, from positions
	creep          vector  // the mean of the reported velocity, since that fell below restMPS
	crept          vector  // and that of the positions
	seconds        float64 // since the track last had a gap
	speedStuck     bool    // the receiver has reported no motion while it moved
}

// screen takes away a speed that is stuck.
func (m *motion) screen(s *sample) {
	if s.speedMPS >= restMPS {
		m.speedStuck = false
	}
	if m.speedStuck {
		s.hasSpeed = false
		s.hasCourse = false
	}
}

func (m *motion) follow(s *step) {
	m.seconds += s.seconds
	m.recent = m.recent.follow(s, recentSeconds)
	m.steady = m.steady.follow(s, max(recentSeconds, steadySecondsPerM*s.to.accuracyM))
	if s.to.speedMPS >= restMPS {
		m.creep = vector{}
		m.crept = vector{}
		return
	}
	m.creep = s.to.velocity.plus(m.creep.minus(s.to.velocity).times(fade(s.seconds, creepSeconds)))
	m.crept = m.crept.follow(s, creepSeconds)
}

func (m *motion) settled() bool { return m.seconds >= settleSeconds }

// creeps says whether the receiver keeps slowly to one course. The positions must go at least half as fast that way,
// since many receivers hold their last course at a standstill, which makes a steady velocity of mere noise.
func (m *motion) creeps() bool {
	squared := m.creep.dot(m.creep)
	return squared >= creepMPS*creepMPS && m.crept.dot(m.creep) >= squared/2
}

// resume starts afresh after a gap. In a sparse log, the step across it is all that is known of the motion.
func (m *motion) resume(s *step, sparse bool) {
	*m = motion{speedStuck: m.speedStuck}
	if sparse {
		m.recent = s.velocity()
		m.steady = s.velocity()
	}
}

// speed returns the speed at a believed fix.
func (m *motion) speed(s *sample) float64 {
	if s.hasSpeed {
		return s.speedMPS
	}
	return m.recent.length()
}

// atRest judges a believed fix.
func (m *motion) atRest(s *sample) bool {
	if s.hasSpeed {
		return s.speedMPS < restMPS && !m.creeps()
	}
	return min(m.recent.length(), m.steady.length()) < restMPS
}
