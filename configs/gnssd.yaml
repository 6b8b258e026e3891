# gnssd's configuration. It works as it is: zone events go to the journal, and nothing else is written.
# A key that is commented out shows its default, or an example where it has none.
# Relative paths start at this file's folder. After a change:
#
#     gnssd check --config /etc/gnssd/gnssd.yaml && sudo systemctl restart gnssd
#
# docs/configuration.md describes every key.

#gateway: truck7           # example; names the vehicle in every record

receiver:
  # The udev rule gives this name to a u-blox or MediaTek USB receiver. For any other, take the stable
  # name that `gnssd devices` lists, or tcp://HOST:PORT, udp://HOST:PORT or gpsd://HOST:PORT.
  device: /dev/gnss-receiver
  #baud: auto
  #protocol: auto          # auto, ubx, mtk, airoha, casic or sirf; none never writes to the port
  #rate_hz: 5              # example; unset leaves the receiver's own rate
  #expect_within: 3s       # longer silence is reported
  #start: [/usr/local/bin/gnss-on]   # example; run before the device is opened
  #init: ["UBX 06 01 0a 09 01"]      # example; sent at each connect

# GeoJSON, KML, KMZ or CSV: files, folders or https URLs. Changes are picked up with no restart.
zones:
  - zones
#zones_refresh: 5m         # how often a URL is polled

geofence:
  #margin_m: auto          # how far clear of a zone confirms an exit; auto follows the fix's accuracy
  #dwell: 5m               # example; a zone's own dwell property wins
  #max_gap: 15s            # no line is drawn between fixes further apart
  #min_rate_hz: 2          # the receiver is not slowed below this while zones make events
  #speed_limit: 80 km/h    # example; for overspeed events
  #stop_after: 1m          # for stop events

# When gnssd says that it cannot see.
signal:
  #lost_after: 30s         # with no fix to believe
  #min_quality: rtk_fixed  # example; or dgps, rtk_float. Below it the signal is degraded

# What happens when a consumer cannot keep up.
ladder:
  #degrade_at: 0.70
  #recover_at: 0.30
  #sustained: 30s          # degraded for this long slows the receiver
  #restore_after: 1m
  #geometry: auto          # while degraded: auto, envelope or exact

# Each consumer is a stream of records with a queue and a budget of its own.
consumers:
  - name: main
    emit: [event]          # any of fix, event and status; a fix ten times a second would flood the journal
    #latency_budget: 2s    # no older fix is delivered
    #policy: drop_oldest   # drop_oldest, drop_newest or spool
    #capacity: auto        # rate x latency_budget x 1.15
    #workers: 2
    #sample: 10s           # example
    #min_rate_hz: auto     # the lowest rate that it accepts; 1 / latency_budget, at least 0.2
    #promise_within: 5s    # example; no fix delivered for this long is reported
    #tick_within: 20ms     # example; fixes that took longer are counted
    sinks:
      - type: stdout

  # An example: a position every ten seconds and every event, kept on disk through outages.
  #- name: fleet
  #  policy: spool
  #  max_bytes: 256MiB
  #  simplify_m: 5         # example; or sample: 10s
  #  heartbeat: 5m         # example
  #  fields: [gateway, time, lat, lon]
  #  burst: 1
  #  sinks:
  #    - type: mqtt
  #      url: mqtts://broker.example.com:8883
  #      format: json
  #      topic: gnssd/gw1
  #      topic_per_type: true
  #      presence: retained
  #      retain: false
  #      max_rate: 90
  #      version: auto
  #      keep_alive: 1m
  #      alpn: [mqtt]
  #      client_id: gw1
  #      username: gw1
  #      password: {credential: mqtt-password}   # or {file: PATH}, or the text itself
  #      ca_file: ca.pem
  #      cert_file: gw1.pem
  #      key_file: gw1.key
  #      timeout: 5s
  #    - type: webhook
  #      url: https://fleet.example.com/track
  #      gzip: true
  #      linger: 5m

  # An example: events to a file, a command and a web server.
  #- name: site
  #  emit: [event]
  #  zones: [site/gate*]
  #  max_age: 30s
  #  sinks:
  #    - type: file
  #      name: archive
  #      path: /var/log/gnssd/events.jsonl
  #      max_bytes: 64MiB
  #      keep: 4
  #    - type: exec
  #      command: [/usr/local/bin/gate, open]
  #      attempts: 3
  #      timeout: 10s
  #    - type: webhook
  #      url: https://fleet.example.com/events
  #      headers:
  #        - {name: Authorization, value: {credential: webhook-authorization}}
  #      hmac_key: {credential: webhook-key}
  #      answers_html: false
  #      batch: 100
  #      timeout: 10s
  #    - type: webhook
  #      url: https://ntfy.sh
  #      body: {topic: {credential: ntfy-topic}, message: "{text}"}

outbox:
  #max_bytes: 64MiB        # events that may wait for each sink
  #sync: before            # after: events leave sooner, and a power cut can undo the last second's

http:
  #listen: 127.0.0.1:2948  # /healthz, /metrics and the status page; or off
  #token: {credential: http-token}   # example; the page needs one on any address but loopback

gpsd:
  #listen: off             # localhost:2947 serves gpsd's clients

nmea:
  #listen: off             # localhost:10111 serves NMEA, as for a chart plotter

chrony:
  #socket: /run/chrony.gnssd.sock   # example; chrony's refclock SOCK

ntrip:
  #url: {credential: ntrip-url}     # example; ntrip://USER:PASSWORD@HOST:2101/MOUNT
  #send_position: false

recorder:
  #dir: /var/log/gnssd/recordings   # example; keeps the receiver's bytes for `gnssd replay`
  #max_bytes: 256MiB

#state_dir: /var/lib/gnssd # example; the service has its own
#log_level: info           # debug, info, warn or error
