# `make dist` sets ARCH, VERSION and ROOT, the folder that install.sh has filled.
name: gnssd
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: misc
priority: optional
maintainer: The gnssd project
description: |
  positions and geofence events from a GNSS receiver
  gnssd reads NMEA or UBX from a serial port and delivers positions and zone events
  to a file, a command, a webhook or an MQTT broker, within a latency budget.
recommends:
  - ca-certificates
suggests:
  - chrony
contents:
  - {src: "${ROOT}/usr", dst: /usr, type: tree, expand: true}
  - {src: "${ROOT}/etc/gnssd/gnssd.yaml", dst: /etc/gnssd/gnssd.yaml, type: config, expand: true}
  - {dst: /etc/gnssd/zones, type: dir}
scripts:
  postinstall: deploy/deb/postinst
  preremove: deploy/deb/prerm
  postremove: deploy/deb/postrm
