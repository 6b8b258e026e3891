# Run with: promtool test rules alerts_test.yml
# Each alert is looked at twice: too early, and once the instance called bad should have fired it.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a gateway that stays away fires, and one that is back does not
    interval: 1m
    input_series:
      - {series: 'up{instance="bad",job="gnssd"}', values: 1 0x30}
      - {series: 'up{instance="good",job="gnssd"}', values: 1 0 0 1x30}
    alert_rule_test:
      - {alertname: GnssdDown, eval_time: 4m}
      - alertname: GnssdDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, job: gnssd}
            exp_annotations: {summary: "bad does not answer. Check its link, then systemctl status gnssd."}

  - name: a cut antenna or jamming fires, and a tunnel does not
    interval: 1m
    input_series:
      - {series: 'gnssd_signal_cause{instance="bad",cause="antenna"}', values: 0 1 0 1}
      - {series: 'gnssd_signal_cause{instance="bad",cause="jamming"}', values: 0 0 1 0}
      - {series: 'gnssd_signal_cause{instance="good",cause="no_fix"}', values: 1x3}
    alert_rule_test:
      - {alertname: GnssdSignalTampered, eval_time: 1m}
      - alertname: GnssdSignalTampered
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations: {summary: "bad has no position, and its receiver reports a cut antenna or jamming."}

  - name: a suspect signal fires soon, and a degraded one once it lasts
    interval: 1m
    input_series:
      - {series: 'gnssd_signal_state{instance="bad",state="suspect"}', values: 0 1 1 0x9}
      - {series: 'gnssd_signal_state{instance="bad",state="degraded"}', values: 0 0 0 1x9}
    alert_rule_test:
      - {alertname: GnssdSignalSuspect, eval_time: 1m}
      - alertname: GnssdSignalSuspect
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, state: suspect}
            exp_annotations: {summary: "bad may be spoofed: its position or its time cannot be believed. gnssd status says why."}
      - {alertname: GnssdSignalDegraded, eval_time: 7m}
      - alertname: GnssdSignalDegraded
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, state: degraded}
            exp_annotations: {summary: "bad stays below signal.min_quality. Check its corrections."}

  - name: silence fires even while it flaps with disconnection, and no fix is not silence
    interval: 1m
    input_series:
      - {series: 'gnssd_receiver_state{instance="bad",state="silent"}', values: 0 1 0 1 0}
      - {series: 'gnssd_receiver_state{instance="bad",state="disconnected"}', values: 0 0 1 0 1}
      - {series: 'gnssd_receiver_state{instance="good",state="no_fix"}', values: 1x4}
    alert_rule_test:
      - {alertname: GnssdReceiverSilent, eval_time: 1m}
      - alertname: GnssdReceiverSilent
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations: {summary: "bad gets nothing from its receiver. gnssd status says why."}

  - name: a failing store fires
    interval: 1m
    input_series:
      - {series: 'gnssd_store_failing{instance="bad"}', values: 0 1x5}
    alert_rule_test:
      - {alertname: GnssdStoreFailing, eval_time: 1m}
      - alertname: GnssdStoreFailing
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations: {summary: "bad cannot store its state, so a restart would lose events. Check the disk."}

  - name: lost events fire at once, and old losses do not
    interval: 1m
    input_series:
      - {series: 'gnssd_sink_lost_events_total{instance="bad",consumer="main",sink="mqtt"}', values: 0x4 3x5}
      - {series: 'gnssd_sink_lost_events_total{instance="good",consumer="main",sink="mqtt"}', values: 9x10}
    alert_rule_test:
      - {alertname: GnssdEventsLost, eval_time: 4m}
      - alertname: GnssdEventsLost
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, consumer: main, sink: mqtt}
            exp_annotations: {summary: "bad lost events for sink mqtt of main. Bring the sink back, or raise outbox.max_bytes."}

  - name: a dead antenna fires, and a tunnel does not
    interval: 1m
    input_series:
      - {series: 'gnssd_signal_cause{instance="bad",cause="no_fix"}', values: 1x40}
      - {series: 'gnssd_signal_cause{instance="good",cause="no_fix"}', values: 0x20 1x20}
    alert_rule_test:
      - {alertname: GnssdNoFix, eval_time: 29m}
      - alertname: GnssdNoFix
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, cause: no_fix}
            exp_annotations: {summary: "bad has had no fix for 30 minutes. Check the antenna."}

  - name: steady shedding fires, and neither a burst nor sampling does
    interval: 1m
    input_series:
      - {series: 'gnssd_fixes_offered_total{instance="bad",consumer="main"}', values: 0+600x30}
      - {series: 'gnssd_fixes_total{instance="bad",consumer="main",outcome="shed"}', values: 0+60x30}
      - {series: 'gnssd_fixes_offered_total{instance="good",consumer="main"}', values: 0+600x30}
      - {series: 'gnssd_fixes_total{instance="good",consumer="main",outcome="shed"}', values: 0x8 500x22}
      - {series: 'gnssd_fixes_total{instance="good",consumer="main",outcome="decimated"}', values: 0+500x30}
    alert_rule_test:
      - {alertname: GnssdShedding, eval_time: 9m}
      - alertname: GnssdShedding
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, consumer: main}
            exp_annotations: {summary: "bad sheds 10% of the fixes of main. gnssd status names the bottleneck."}

  - name: a queue that stays full fires, and one that fills and drains does not
    interval: 1m
    input_series:
      - {series: 'gnssd_consumer_fill_ratio{instance="bad",consumer="main"}', values: 0.9x20}
      - {series: 'gnssd_consumer_fill_ratio{instance="good",consumer="main"}', values: 1 1 0 1 1 0 1 1 0 1 1 0 1}
    alert_rule_test:
      - {alertname: GnssdQueueNearlyFull, eval_time: 9m}
      - alertname: GnssdQueueNearlyFull
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, consumer: main}
            exp_annotations: {summary: "bad keeps the queue of main over 80% full, so its fixes are old and a burst will be shed."}

  - name: a growing backlog fires, and a draining or a fresh one does not
    interval: 1m
    input_series:
      - {series: 'gnssd_sink_backlog{instance="bad",consumer="main",sink="mqtt"}', values: 0+2x30}
      - {series: 'gnssd_sink_backlog_age_seconds{instance="bad",consumer="main",sink="mqtt"}', values: 0+60x30}
      - {series: 'gnssd_sink_backlog{instance="draining",consumer="main",sink="mqtt"}', values: 900-20x30}
      - {series: 'gnssd_sink_backlog_age_seconds{instance="draining",consumer="main",sink="mqtt"}', values: 3000x30}
      - {series: 'gnssd_sink_backlog{instance="fresh",consumer="main",sink="mqtt"}', values: 0 1x30}
      - {series: 'gnssd_sink_backlog_age_seconds{instance="fresh",consumer="main",sink="mqtt"}', values: 0.1x30}
    alert_rule_test:
      - {alertname: GnssdBacklogGrowing, eval_time: 12m}
      - alertname: GnssdBacklogGrowing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, consumer: main, sink: mqtt}
            exp_annotations: {summary: "bad has a growing backlog for sink mqtt of main."}

  - name: a growing spool fires, and a draining one does not
    interval: 1m
    input_series:
      - {series: 'gnssd_spool_backlog{instance="bad",consumer="main"}', values: 0+600x30}
      - {series: 'gnssd_spool_backlog_age_seconds{instance="bad",consumer="main"}', values: 0+60x30}
      - {series: 'gnssd_spool_backlog{instance="good",consumer="main"}', values: 90000-600x30}
      - {series: 'gnssd_spool_backlog_age_seconds{instance="good",consumer="main"}', values: 3000x30}
    alert_rule_test:
      - {alertname: GnssdSpoolGrowing, eval_time: 12m}
      - alertname: GnssdSpoolGrowing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, consumer: main}
            exp_annotations: {summary: "bad has a growing spool for main."}

  - name: a spool near its bound fires
    interval: 1m
    input_series:
      - {series: 'gnssd_spool_bytes{instance="bad",consumer="main"}', values: 75+1x20}
      - {series: 'gnssd_spool_max_bytes{instance="bad",consumer="main"}', values: 100x20}
    alert_rule_test:
      - {alertname: GnssdSpoolNearlyFull, eval_time: 12m}
      - alertname: GnssdSpoolNearlyFull
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, consumer: main}
            exp_annotations: {summary: "bad has filled over 80% of the spool of main. Bring its sinks back, or raise max_bytes."}

  - name: a sink that stays down fires
    interval: 1m
    input_series:
      - {series: 'gnssd_sink_down{instance="bad",consumer="main",sink="mqtt"}', values: 1x20}
    alert_rule_test:
      - {alertname: GnssdSinkDown, eval_time: 14m}
      - alertname: GnssdSinkDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, consumer: main, sink: mqtt}
            exp_annotations: {summary: "bad cannot deliver to sink mqtt of main."}

  - name: a rate that stays lowered fires, and one that is restored does not
    interval: 1m
    input_series:
      - {series: 'gnssd_rate_state{instance="bad",state="lowered"}', values: 1x20}
      - {series: 'gnssd_rate_state{instance="good",state="lowered"}', values: 1x5 0x15}
    alert_rule_test:
      - {alertname: GnssdRateLowered, eval_time: 9m}
      - alertname: GnssdRateLowered
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, state: lowered}
            exp_annotations: {summary: "bad has slowed its receiver under sustained overload, for every consumer."}

  - name: a layer that stays broken fires
    interval: 1m
    input_series:
      - {series: 'gnssd_zones_failing{instance="bad"}', values: 1x20}
    alert_rule_test:
      - {alertname: GnssdZonesFailing, eval_time: 9m}
      - alertname: GnssdZonesFailing
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: "bad cannot load a layer, and still uses the previous zones."}

  - name: a tracker that stays behind fires, and a burst does not
    interval: 1m
    input_series:
      - {series: 'gnssd_tracker_backlog{instance="bad"}', values: 100+100x10}
      - {series: 'gnssd_tracker_backlog{instance="good"}', values: 1 0 500 1x8}
    alert_rule_test:
      - {alertname: GnssdTrackerBehind, eval_time: 4m}
      - alertname: GnssdTrackerBehind
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: "bad makes its events late, and may come to miss crossings. Simplify the layers, or free the CPU."}
