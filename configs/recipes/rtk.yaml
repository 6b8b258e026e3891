# A machine with an RTK receiver: corrections in, fresh positions to its controller, and events to the site's broker.
gateway: dozer3
receiver:
  device: /dev/gnss-receiver
  rate_hz: 10
ntrip:
  url: {credential: ntrip-url}   # ntrip://USER:PASSWORD@HOST:2101/MOUNT
  send_position: true            # for a network of reference stations
zones: [site.geojson]
signal:
  min_quality: rtk_fixed         # float or less is degraded
  lost_after: 5s
geofence:
  speed_limit: 20 km/h
consumers:
  - name: controller
    emit: [fix, signal]          # a signal takes 3 s or more, so steer by the quality and the time of each fix
    latency_budget: 150ms        # 0.8 m at the limit
    promise_within: 500ms
    fields: [time, lat, lon, quality, accuracy_m, heading_deg, zones]
    sinks:
      - {type: mqtt, url: "mqtt://localhost:1883", topic: machine}
  - name: site
    emit: [event, signal, overspeed, stop, move, status]
    sinks:
      - {type: mqtt, url: "mqtts://broker.example.com"}
