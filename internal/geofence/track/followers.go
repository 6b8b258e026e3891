package track

// Followers is several followers as one.
type Followers []Follower

// Point gives a point to each follower.
func (all Followers) Point(p *Point) {
	for _, f := range all {
		f.Point(p)
	}
}

// Wait gives a held fix to each follower.
func (all Followers) Wait(p *Point) {
	for _, f := range all {
		f.Wait(p)
	}
}

// Stray gives a wrong fix to each follower.
func (all Followers) Stray(p *Point) {
	for _, f := range all {
		f.Stray(p)
	}
}
