# A vehicle opens a gate as it drives up from either side, and never from the road or for an old event.
# Install the sample that is beside this file: sudo install open-gate /usr/local/bin
#
# In site.geojson draw a line across the drive on each side of the gate, named gate-in and gate-out. Facing the gate,
# draw each from left to right, 10 m past both verges, and give it the property "cross": "left". A crossing counts
# about 10 m further on, so keep the lines 20 m or more from the gate, and 10 m from the public road.
# For a shorter drive, give the line a "margin_m" of 3.
receiver:
  device: /dev/gnss-receiver
zones: [site.geojson]
consumers:
  - name: gate
    emit: [cross]
    zones: [site/gate*]
    max_age: 10s           # after an outage or a restart, the gate stays shut
    sinks:
      - {type: exec, command: [/usr/local/bin/open-gate, /dev/serial/by-id/usb-1a86_USB_Serial-if00-port0], timeout: 5s}
  - name: log
    emit: [cross, gap, signal]
    sinks:
      - {type: file, path: /var/log/gnssd/events.jsonl}
