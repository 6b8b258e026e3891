zones: [site.geojson, "https://maps.invalid/depots.geojson"]
geofence: {margin_m: 6, dwell: 20s, max_gap: 5s, min_rate_hz: 0.5, speed_limit: 50 km/h, stop_after: 12s}
recorder: {dir: folder}
consumers:
  - emit: [event, approach, overspeed, stop, move]
    sinks: [{type: file, path: events.jsonl}]
