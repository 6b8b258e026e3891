# A vehicle sends its track to within 5 m, and its events at once, over a small data plan.
# docs/backends.md says how to set up the server, which decides most of the bill.
gateway: truck7
receiver:
  device: /dev/gnss-receiver
zones: [zones]
consumers:
  - name: fleet
    policy: spool          # nothing is lost out of coverage
    emit: [fix, event]
    simplify_m: 5
    heartbeat: 2h
    fields: [time, lat, lon, speed_mps, course_deg]   # the gateway is in a header
    sinks:
      # Each request is a JSON array. Node-RED unpacks gzip for that format, and not for ndjson.
      - {type: webhook, url: "https://fleet.example.com/in", format: json, gzip: true, linger: 5m}
