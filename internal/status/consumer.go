package status

// Mode is where a consumer is on the ladder.
type Mode string

// The modes, from best to worst.
const (
	Full       Mode = "full"
	Degraded   Mode = "degraded"
	Overloaded Mode = "overloaded"
)

// Bottleneck is what keeps a consumer from keeping up.
type Bottleneck string

// The bottlenecks.
const (
	BottleneckSink     Bottleneck = "sink"
	BottleneckGeometry Bottleneck = "geometry"
	BottleneckCPU      Bottleneck = "cpu"
)

// Ledger accounts for every fix: Offered = Full + Degraded + Shed + Decimated + Pending.
type Ledger struct {
	Offered   uint64 `json:"offered"`
	Full      uint64 `json:"full"`
	Degraded  uint64 `json:"degraded"`
	Shed      uint64 `json:"shed"`
	Decimated uint64 `json:"decimated"`
	Pending   uint64 `json:"pending"`

	Conflated uint64 `json:"conflated"` // part of Degraded
	Envelope  uint64 `json:"envelope"`  // part of Degraded
	Expired   uint64 `json:"expired"`   // part of Shed
	Refused   uint64 `json:"refused"`   // part of Shed: no sink took it
}

// Consumer is one consumer's ledger and load.
type Consumer struct {
	Mode       Mode       `json:"mode"`
	Bottleneck Bottleneck `json:"bottleneck,omitempty"` // set unless the mode is full
	Shedding   bool       `json:"shedding"`
	Policy     string     `json:"policy"`
	BudgetMS   float64    `json:"latency_budget_ms"`
	Capacity   int        `json:"capacity"`
	Depth      int        `json:"depth"`

	DepthFraction float64 `json:"depth_fraction"`
	Pressure      float64 `json:"pressure"`
	EnqueueRateHz float64 `json:"enqueue_rate_hz"`
	Utilisation   float64 `json:"utilisation"` // the cost of a full fix times the enqueue rate; over 1 does not fit
	AgeP50MS      float64 `json:"age_p50_ms"`
	AgeP99MS      float64 `json:"age_p99_ms"`
	AgeMaxMS      float64 `json:"age_max_ms"`

	Late           bool   `json:"late"`            // promise_within has passed with no fix delivered
	DeadlineMisses uint64 `json:"deadline_misses"` // times that it has
	TickMisses     uint64 `json:"tick_misses"`     // fixes whose processing took longer than tick_within

	Ledger
	Spool *Spool `json:"spool,omitempty"`
	Sinks []Sink `json:"sinks"`
}
