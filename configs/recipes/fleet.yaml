# A vehicle sends its track to within 5 m, and its events at once, over a small data plan.
# A cut antenna is reported after 30 s, and the parking place after 20 s, so keep the power on for that long.
# docs/backends.md says how to set up the server, which decides most of the bill.
gateway: truck7
receiver:
  device: /dev/gnss-receiver
zones: [zones]
signal:
  lost_after: 30s          # a longer one keeps quiet in more tunnels
consumers:
  - name: fleet
    policy: spool          # nothing is lost out of coverage
    emit: [fix, event, signal]
    simplify_m: 5
    heartbeat: 2h
    fields: [time, lat, lon, speed_mps, course_deg]   # the gateway is in a header
    sinks:
      # Each request is a JSON array. Node-RED unpacks gzip for that format, and not for ndjson.
      - {type: webhook, url: "https://fleet.example.com/in", format: json, gzip: true, linger: 5m}
