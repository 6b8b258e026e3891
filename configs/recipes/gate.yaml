# A vehicle opens a gate as it drives up, and never for an old event.
# Draw the gate in site.geojson, named gate-1 or the like, with the property "approach_m": 50.
receiver:
  device: /dev/gnss-receiver
zones: [site.geojson]
consumers:
  - name: gate
    emit: [approach]
    zones: [site/gate*]
    max_age: 10s           # after an outage or a restart, the gate stays shut
    sinks:
      # It gets GNSSD_ZONE, and may exit with 75 while the gate's radio does not answer.
      - {type: exec, command: [/usr/local/bin/open-gate], timeout: 5s}
  - name: log
    emit: [event, approach]
    sinks:
      - {type: file, path: /var/log/gnssd/events.jsonl}
