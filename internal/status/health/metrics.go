package health

import (
	"net/http"
	"runtime"
	"runtime/metrics"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/gnssd/gnssd/internal/status"
)

// maxScrapes bounds the sets of metrics being built at once; each takes some hundreds of kilobytes.
const maxScrapes = 4

// metricsHandler builds nothing until the first scrape, and keeps no figure between scrapes.
func metricsHandler(snapshot func() status.Health) http.HandlerFunc {
	handler := sync.OnceValue(func() http.Handler {
		registry := prometheus.NewRegistry()
		registry.MustRegister(collector(snapshot), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		// A compressor would take a megabyte to save a few kilobytes.
		return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
	})
	return make(turns, maxScrapes).take(func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) })
}

// collector turns one snapshot into metrics.
type collector func() status.Health

// Describe names nothing, which lets each metric be declared once, where it is collected.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (snapshot collector) Collect(out chan<- prometheus.Metric) {
	h := snapshot()
	m := meter{out: out}
	m.with("version", h.Version).gauge("build_info", "Always 1; the label has the version.", 1)
	m.gauge("uptime_seconds", "Time since gnssd started.", h.UptimeS)
	m.gauge("goroutines", "Goroutines that exist.", float64(runtime.NumGoroutine()))
	m.gauge("heap_live_bytes", "Heap that the last collection found in use.", liveHeapBytes())
	m.counter("logs_dropped", "Log lines dropped because stderr did not keep up.", h.LogsDropped)
	oneOf(m, "status", "status", "1 for the verdict of /healthz.", h.Status, status.OK, status.Warn, status.Fail)
	m.signal(h.Signal)
	m.receiver(h.Receiver)
	m.rate(h.Rate)
	m.geofence(h.Zones, h.Tracker)
	m.store(h.Store)
	m.clients("gpsd", h.GPSD)
	m.clients("nmea", h.NMEA)
	m.chrony(h.Chrony)
	m.corrections(h.Corrections)
	m.recorder(h.Recorder)
	for name, c := range h.Consumers {
		m := m.with("consumer", name)
		m.ledger(c.Ledger)
		m.load(c)
		if c.Spool != nil {
			m.spool(*c.Spool)
		}
		for _, s := range c.Sinks {
			m.with("sink", s.Name).sink(s)
		}
	}
}

// liveHeapBytes shows a leak that the resident size hides, as that follows the collector's headroom.
func liveHeapBytes() float64 {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	return float64(samples[0].Value.Uint64())
}

func (m meter) receiver(r status.Receiver) {
	oneOf(m, "receiver_state", "state", "1 for the receiver's state.", r.State,
		status.ReceiverOK, status.ReceiverNoFix, status.ReceiverSilent, status.ReceiverDisconnected)
	m.gauge("receiver_baud", "Speed of the serial port; 0 for other sources.", float64(r.Baud))
	m.gauge("receiver_fix_rate_hertz", "Fixes a second, recently.", r.FixRateHz)
	m.counter("receiver_fixes", "Fixes read.", r.Fixes)
	m.counter("receiver_sentences", "Good sentences read.", r.Sentences)
	m.counter("receiver_bad_sentences", "Sentences with a wrong checksum or impossible fields, or cut short.", r.BadSentences)
	m.counter("receiver_oversized_sentences", "Sentences too long to be real.", r.Oversized)
	m.counter("receiver_noise_bytes", "Bytes that belonged to no frame.", r.NoiseBytes)
	m.counter("receiver_binary_frames", "Binary frames among the sentences.", r.BinaryFrames)
	m.counter("receiver_missed_epochs", "Epochs missing from the receiver's rhythm.", r.MissedEpochs)
	m.counter("receiver_stray_epochs", "Epochs that were not on the timeline: late repeats, or another talker's.", r.StrayEpochs)
	m.counter("receiver_silences", "Times that expect_within passed without a sentence.", r.Silences)
	m.counter("receiver_reconnects", "Times that the receiver was opened again.", r.Reconnects)
	if r.Overruns != nil {
		m.counter("receiver_overruns", "Overruns that the kernel counted on the port.", *r.Overruns)
	}
}

func (m meter) rate(r status.Rate) {
	oneOf(m, "rate_state", "state", "1 for what gnssd has done to the receiver's rate.", r.State,
		status.RateUntouched, status.RateChanging, status.RateNormal, status.RateLowered, status.RateUnsupported)
	m.gauge("rate_normal_hertz", "The rate that a restore returns to; 0 until known.", r.NormalHz)
	m.gauge("rate_target_hertz", "The rate that gnssd asked for; 0 if none.", r.TargetHz)
	m.counter("rate_changes", "Changes of rate that the receiver obeyed.", r.Changes)
	m.counter("rate_failures", "Changes of rate that failed.", r.Failures)
}

func (m meter) geofence(z status.Zones, t status.Tracker) {
	m.gauge("zones", "Zones in force.", float64(z.Count))
	m.flag("zones_failing", "1 while a layer fails to load.", z.Error != "")
	m.gauge("zones_skipped", "Features that are no zone.", float64(z.Skipped))
	m.counter("zones_reloads", "Times that the zones were loaded again.", z.Reloads)
	m.gauge("tracker_backlog", "Fixes on the trail, waiting for the tracker.", float64(t.Backlog))
	m.counter("tracker_lost_fixes", "Fixes that overflowed the trail; a gap event covers them.", t.Lost)
	m.counter("tracker_doubted_fixes", "Fixes that the track before them did not bear out.", t.Doubted)
	m.counter("tracker_borne_out_fixes", "Doubted fixes that the next fix bore out.", t.BorneOut)
	m.gauge("tracker_held_fixes", "Fixes that wait to be believed, or to turn out as strays or wander.", float64(t.Held))
	m.counter("tracker_thinned_fixes", "Held fixes that were left out, to keep their number bounded.", t.Thinned)
	for kind, count := range map[string]uint64{
		"enter": t.Enters, "exit": t.Exits, "dwell": t.Dwells, "gap": t.Gaps,
		"approach": t.Approaches, "overspeed": t.Overspeeds, "stop": t.Stops, "move": t.Moves,
		"cross": t.Crosses, "signal": t.Signals, "alarm": t.Alarms,
	} {
		m.with("type", kind).counter("events", "Events.", count)
	}
}

func (m meter) store(s status.Store) {
	m.flag("store_failing", "1 while state cannot be stored.", s.Error != "")
	m.gauge("store_warnings", "Warnings about the state folder; /healthz has their text.", float64(len(s.Warnings)))
	m.gauge("store_bytes", "Size of the store.", float64(s.Bytes))
	m.counter("store_commits", "Writes to the logs.", s.Commits)
	m.counter("store_unjournaled_posts", "Events that went out before a slow or failed disk had them.", s.Unjournaled)
	m.counter("store_set_aside_dropped_records", "Records set aside that their file had no room for.", s.SetAsideDropped)
}

func (m meter) clients(server string, c *status.Clients) {
	if c == nil {
		return
	}
	m.gauge(server+"_clients", "Clients connected to "+server+".listen.", float64(c.Clients))
	m.counter(server+"_refused_clients", "Connections past the limit.", c.Refused)
	m.counter(server+"_skipped_reports", "Reports that a stalled client did not get.", c.Skipped)
}

func (m meter) chrony(c *status.Chrony) {
	if c == nil {
		return
	}
	oneOf(m, "chrony_state", "state", "1 for the state of the feed to chronyd.", c.State,
		status.ChronyWaiting, status.ChronyOK, status.ChronyDown)
	m.counter("chrony_samples", "Time samples that chronyd took.", c.Samples)
	m.counter("chrony_failures", "Time samples that its socket did not take.", c.Failures)
	m.gauge("chrony_offset_seconds", "The receiver's time less the host's, at the last sample.", c.OffsetS)
}

func (m meter) corrections(c *status.Corrections) {
	if c == nil {
		return
	}
	oneOf(m, "corrections_state", "state", "1 for the state of the stream from the caster.", c.State,
		status.CorrectionsConnecting, status.CorrectionsOK, status.CorrectionsSilent,
		status.CorrectionsRefused, status.CorrectionsDown, status.CorrectionsBlocked)
	m.counter("corrections_messages", "Messages given to the receiver.", c.Messages)
	m.counter("corrections_bytes", "Bytes given to the receiver.", c.Bytes)
	m.counter("corrections_dropped_messages", "Messages that the port could not take in time.", c.Dropped)
	m.counter("corrections_connections", "Connections to the caster.", c.Connections)
	if c.AgeS != nil {
		m.gauge("corrections_age_seconds", "Time since the receiver was last given a message.", *c.AgeS)
	}
}

func (m meter) recorder(r *status.Recorder) {
	if r == nil {
		return
	}
	m.flag("recorder_failing", "1 while nothing can be recorded.", r.Failure != "")
	m.gauge("recorder_disk_bytes", "Size of the recordings.", float64(r.DiskBytes))
	m.gauge("recorder_max_bytes", "Their bound.", float64(r.MaxBytes))
	m.counter("recorder_bytes", "Bytes of the receiver's that were recorded.", r.Bytes)
	m.counter("recorder_dropped_bytes", "Bytes of the receiver's that could not be recorded.", r.DroppedBytes)
	m.counter("recorder_deleted_for_disk", "Files that were deleted early, because the disk was nearly full.", r.DeletedForDisk)
}

func (m meter) ledger(l status.Ledger) {
	m.counter("fixes_offered", "Fixes offered: the sum of every outcome and those pending.", l.Offered)
	for outcome, count := range map[string]uint64{"full": l.Full, "degraded": l.Degraded, "shed": l.Shed, "decimated": l.Decimated} {
		m.with("outcome", outcome).counter("fixes", "Fixes by what became of them.", count)
	}
	m.gauge("fixes_pending", "Fixes queued or in flight.", float64(l.Pending))
	m.counter("fixes_conflated", "Degraded fixes that a newer one overtook.", l.Conflated)
	m.counter("fixes_envelope", "Degraded fixes checked against bounding boxes only.", l.Envelope)
	m.counter("fixes_expired", "Shed fixes that outlived the latency budget.", l.Expired)
	m.counter("fixes_refused", "Shed fixes that no sink took.", l.Refused)
}

func (m meter) load(c status.Consumer) {
	oneOf(m, "consumer_mode", "mode", "1 for the consumer's step on the ladder.", c.Mode, status.Full, status.Degraded, status.Overloaded)
	oneOf(m, "consumer_bottleneck", "bottleneck", "1 for what keeps the consumer from keeping up.", c.Bottleneck,
		status.BottleneckSink, status.BottleneckGeometry, status.BottleneckCPU)
	m.flag("consumer_shedding", "1 while the consumer sheds fixes.", c.Shedding)
	m.flag("consumer_late", "1 while promise_within has passed with no fix delivered.", c.Late)
	m.gauge("consumer_latency_budget_seconds", "The configured latency_budget.", c.BudgetMS/1000)
	m.gauge("consumer_capacity", "Fixes that the queue holds.", float64(c.Capacity))
	m.gauge("consumer_depth", "Fixes in the queue.", float64(c.Depth))
	m.gauge("consumer_fill_ratio", "Depth over capacity.", c.DepthFraction)
	m.gauge("consumer_pressure_ratio", "The larger of the fill and the oldest unfinished fix's age over the budget.", c.Pressure)
	m.gauge("consumer_utilisation_ratio", "The cost of a full fix times the enqueue rate; over 1 does not fit.", c.Utilisation)
	m.gauge("consumer_enqueue_rate_hertz", "Fixes queued a second, recently.", c.EnqueueRateHz)
	m.gauge("consumer_age_p50_seconds", "Median age of recently delivered fixes.", c.AgeP50MS/1000)
	m.gauge("consumer_age_p99_seconds", "99th percentile of the age of recently delivered fixes.", c.AgeP99MS/1000)
	m.gauge("consumer_age_max_seconds", "Greatest age of recently delivered fixes.", c.AgeMaxMS/1000)
	m.counter("consumer_deadline_misses", "Times that promise_within passed with no fix delivered.", c.DeadlineMisses)
	m.counter("consumer_tick_misses", "Fixes whose processing took longer than tick_within.", c.TickMisses)
}

func (m meter) spool(s status.Spool) {
	m.gauge("spool_backlog", "Fixes waiting in the spool.", float64(s.Backlog))
	m.gauge("spool_backlog_age_seconds", "Age of the oldest fix in the spool.", s.BacklogAgeS)
	m.gauge("spool_bytes", "Size of the spool.", float64(s.Bytes))
	m.gauge("spool_max_bytes", "The spool's bound.", float64(s.MaxBytes))
}

func (m meter) sink(s status.Sink) {
	m.flag("sink_down", "1 while the sink refuses records or leaves them unanswered.", s.Down)
	m.gauge("sink_backlog", "Events waiting in the sink's outbox.", float64(s.Backlog))
	m.gauge("sink_backlog_age_seconds", "Age of the oldest event in the sink's outbox.", s.BacklogAgeS)
	m.gauge("sink_spool_backlog", "Fixes waiting for the sink in the spool.", float64(s.SpoolBacklog))
	m.gauge("sink_spool_backlog_age_seconds", "Age of the oldest of those.", s.SpoolBacklogAgeS)
	m.counter("sink_delivered_records", "Records that the sink took.", s.Delivered)
	m.counter("sink_failures", "Writes that failed.", s.Failures)
	m.counter("sink_lost_events", "Events that passed the outbox's bound; a gap event covers them.", s.Lost)
	m.counter("sink_set_aside_records", "Records that the sink would not take; a gap event covers the events.", s.SetAside)
	m.gauge("sink_set_aside_kept_records", "Records that wait for `gnssd resend`.", float64(s.SetAsideKept))
	m.counter("sink_expired_events", "Events that waited longer than max_age; a gap event covers them.", s.Expired)
	m.counter("sink_sent_bytes", "Bytes sent on the network, TLS included.", s.BytesSent)
	m.counter("sink_received_bytes", "Bytes received on the network, TLS included.", s.BytesReceived)
	m.counter("sink_already_had_records", "Repeats that the server answered with 409, and that count as delivered.", s.AlreadyHad)
	m.counter("sink_missed_records", "Fix and status records that went by while the sink was busy or down.", s.Missed)
}
