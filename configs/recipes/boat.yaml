# A boat: the plotter and the clock get the receiver, an alarm rings if the anchor drags, and the voyage is kept.
# On anchoring, save a point with a "radius_m" of the swing as zones/anchor.geojson; on leaving, delete it.
receiver:
  device: /dev/gnss-receiver
zones: [zones]
nmea:
  listen: localhost:10110  # OpenCPN, Signal K
gpsd:
  listen: localhost:2947
chrony:
  socket: /run/chrony.gnssd.sock
recorder:
  dir: /var/log/gnssd/recordings
consumers:
  - name: anchor-watch
    emit: [exit]           # GNSSD_CAUSE is zones when the file was deleted, which needs no alarm
    zones: [anchor/*]
    sinks:
      - {type: exec, command: [/usr/local/bin/sound-alarm]}
  - name: logbook
    policy: spool
    emit: [fix, event]
    simplify_m: 10
    heartbeat: 1h
    sinks:
      - {type: file, path: /var/log/gnssd/logbook.jsonl}
