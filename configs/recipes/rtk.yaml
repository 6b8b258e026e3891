# A machine with an RTK receiver: corrections in, fresh positions to its controller, and events to the site's broker.
gateway: dozer3
receiver:
  device: /dev/gnss-receiver
  rate_hz: 10
ntrip:
  url: {credential: ntrip-url}   # ntrip://USER:PASSWORD@HOST:2101/MOUNT
  send_position: true            # for a network of reference stations
zones: [site.geojson]
geofence:
  speed_limit: 20 km/h
consumers:
  - name: controller
    emit: [fix]
    latency_budget: 150ms        # 0.8 m at the limit
    promise_within: 500ms
    fields: [time, lat, lon, quality, accuracy_m, zones]
    sinks:
      - {type: mqtt, url: "mqtt://localhost:1883", topic: machine}
  - name: site
    emit: [event, overspeed, stop, move, status]
    sinks:
      - {type: mqtt, url: "mqtts://broker.example.com"}
