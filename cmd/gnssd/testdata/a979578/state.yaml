zones: [site.geojson, "https://maps.invalid/depots.geojson"]
geofence: {margin_m: 6, dwell: 20s, max_gap: 5s, min_rate_hz: 0.5, speed_limit: 50 km/h, stop_after: 12s}
consumers:
  - name: fleet
    emit: [fix, event, approach, overspeed, stop, move]
    policy: spool
    sample: 4s
    sinks: [{type: webhook, name: office, url: "http://office.invalid/gnssd"}]
  - name: barrier
    emit: [event]
    zones: [site/gate]
    sinks: [{type: exec, command: [sh, -c, 'test -n "$BARRIER" && cat >>"$BARRIER"'], attempts: 1}]
