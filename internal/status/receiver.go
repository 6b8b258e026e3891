package status

// ReceiverState tells a dead receiver from one that only lacks a view of the sky.
type ReceiverState string

// The states of a receiver.
const (
	ReceiverOK           ReceiverState = "ok"
	ReceiverNoFix        ReceiverState = "no_fix"       // good messages, but no position
	ReceiverSilent       ReceiverState = "silent"       // open, but no good message for expect_within
	ReceiverDisconnected ReceiverState = "disconnected" // cannot be opened
)

// Receiver is what the reader sees.
type Receiver struct {
	State        ReceiverState `json:"state"`
	Detail       string        `json:"detail,omitempty"` // what is wrong and how to cure it
	Device       string        `json:"device"`
	Baud         int           `json:"baud,omitempty"`
	Fixes        uint64        `json:"fixes"`
	FixRateHz    float64       `json:"fix_rate_hz"`
	Sentences    uint64        `json:"sentences"`
	BadSentences uint64        `json:"bad_sentences"` // wrong checksum, cut short or impossible fields
	Oversized    uint64        `json:"oversized"`
	NoiseBytes   uint64        `json:"noise_bytes"`
	BinaryFrames uint64        `json:"binary_frames"`
	MissedEpochs uint64        `json:"missed_epochs"`
	StrayEpochs  uint64        `json:"stray_epochs"` // off the timeline: repeated late, or by another clock
	Silences     uint64        `json:"silences"`     // times that expect_within passed
	Reconnects   uint64        `json:"reconnects"`
	Overruns     *uint64       `json:"overruns,omitempty"` // the kernel's count, where the port has one
}
