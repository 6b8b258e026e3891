# Alert rules for gnssd. They expect the scrape job to be called gnssd; see prometheus.yml.
#
# A deep queue alone is no alarm: absorbing a burst is what it is for. Shedding is, since positions are being lost.
groups:
  - name: gnssd
    rules:
      - alert: GnssdDown
        expr: up{job="gnssd"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Check its link, then systemctl status gnssd."

      - alert: GnssdSignalTampered
        expr: sum without (cause) (gnssd_signal_cause{cause=~"antenna|jamming"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no position, and its receiver reports a cut antenna or jamming."

      - alert: GnssdSignalSuspect
        expr: gnssd_signal_state{state="suspect"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} may be spoofed: its position or its time cannot be believed. gnssd status says why."

      - alert: GnssdSignalDegraded
        expr: gnssd_signal_state{state="degraded"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} stays below signal.min_quality. Check its corrections."

      # Summed, so that a receiver that flaps between the two states still fires.
      - alert: GnssdReceiverSilent
        expr: sum without (state) (gnssd_receiver_state{state=~"silent|disconnected"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} gets nothing from its receiver. gnssd status says why."

      - alert: GnssdStoreFailing
        expr: gnssd_store_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot store its state, so a restart would lose events. Check the disk."

      - alert: GnssdEventsLost
        expr: increase(gnssd_sink_lost_events_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} lost events for sink {{ $labels.sink }} of {{ $labels.consumer }}. Bring the sink back, or raise outbox.max_bytes."

      # Long, because tunnels and garages are routine.
      - alert: GnssdNoFix
        expr: gnssd_signal_cause{cause="no_fix"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has had no fix for 30 minutes. Check the antenna."

      # The wait is longer than the window, so that one burst cannot fire it.
      - alert: GnssdShedding
        expr: |
          sum without (outcome) (rate(gnssd_fixes_total{outcome="shed"}[5m]))
            / rate(gnssd_fixes_offered_total[5m]) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} sheds {{ $value | humanizePercentage }} of the fixes of {{ $labels.consumer }}. gnssd status names the bottleneck."

      - alert: GnssdQueueNearlyFull
        expr: avg_over_time(gnssd_consumer_fill_ratio[5m]) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps the queue of {{ $labels.consumer }} over 80% full, so its fixes are old and a burst will be shed."

      # The age tells a backlog from events that a scrape happened to catch in flight.
      - alert: GnssdBacklogGrowing
        expr: delta(gnssd_sink_backlog[30m]) > 0 and gnssd_sink_backlog_age_seconds > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has a growing backlog for sink {{ $labels.sink }} of {{ $labels.consumer }}."

      - alert: GnssdSpoolGrowing
        expr: delta(gnssd_spool_backlog[30m]) > 0 and gnssd_spool_backlog_age_seconds > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has a growing spool for {{ $labels.consumer }}."

      - alert: GnssdSpoolNearlyFull
        expr: gnssd_spool_bytes / gnssd_spool_max_bytes > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has filled over 80% of the spool of {{ $labels.consumer }}. Bring its sinks back, or raise max_bytes."

      - alert: GnssdSinkDown
        expr: gnssd_sink_down == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot deliver to sink {{ $labels.sink }} of {{ $labels.consumer }}."

      # A tracker that keeps up has a fix or two waiting at most.
      - alert: GnssdTrackerBehind
        expr: gnssd_tracker_backlog > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} makes its events late, and may come to miss crossings. Simplify the layers, or free the CPU."

      - alert: GnssdRateLowered
        expr: gnssd_rate_state{state="lowered"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has slowed its receiver under sustained overload, for every consumer."

      - alert: GnssdZonesFailing
        expr: gnssd_zones_failing == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot load a layer, and still uses the previous zones."
