# A boat: a siren sounds if the anchor drags or the fix is lost, the plotter and the clock get the receiver, and the
# voyage is kept. Install the sample that is beside this file: sudo install siren /usr/local/bin
#
#   sudo gnssd zone here anchor --radius 40 --watch 1m   # over the anchor; the rode, the boat's length and 10 m
#   sudo gnssd zone rm anchor                            # before weighing it; this also ends an alarm
#
# To try the siren, unplug the receiver for a minute. docs/backends.md shows how to ring a phone as well.
receiver:
  device: /dev/gnss-receiver
zones: [zones]
signal:
  lost_after: 30s
nmea:
  listen: localhost:10111  # for OpenCPN and Signal K to connect to; Signal K itself listens on 10110
gpsd:
  listen: localhost:2947
chrony:
  socket: /run/chrony.gnssd.sock   # give chrony "makestep 1 3", so that it steps only at the start: docs/gpsd.md
recorder:
  dir: /var/log/gnssd/recordings
consumers:
  - name: anchor-watch
    emit: [alarm]          # no max_age, which could drop the alarm's end and leave the siren on
    sinks:
      - {type: exec, command: [/usr/local/bin/siren, /dev/serial/by-id/usb-1a86_USB_Serial-if00-port0]}
  - name: logbook
    policy: spool
    emit: [fix, event, signal, alarm]
    simplify_m: 10
    heartbeat: 1h
    sinks:
      - {type: file, path: /var/log/gnssd/logbook.jsonl}
