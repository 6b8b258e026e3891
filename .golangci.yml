version: "2"

run:
  tests: true
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    # Imports run one way: each package may use only those of gnssd that are listed for it.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files: ["**/internal/gnss/**", "**/internal/status/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
        record-and-sim:
          list-mode: lax
          files: ["**/internal/record/**", "**/internal/sim/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/gnss
        config-and-track:
          list-mode: lax
          files: ["**/internal/config/**", "**/internal/geofence/track/*.go", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
        reader:
          list-mode: lax
          files: ["**/internal/reader/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/status
            - github.com/gnssd/gnssd/internal/reader
        spatial:
          list-mode: lax
          files: ["**/internal/spatial/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/geofence/track
        rules:
          list-mode: lax
          files: ["**/internal/geofence/rules/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/spatial
            - github.com/gnssd/gnssd/internal/geofence/track
        layer:
          list-mode: lax
          files: ["**/internal/spatial/layer/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/status
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/spatial
        servers-and-receiver:
          list-mode: lax
          files: ["**/internal/receiver/**", "**/internal/serve/broadcast/**", "**/internal/serve/gpsd/**", "**/internal/serve/nmea/**", "**/internal/serve/chrony/**", "**/internal/receiver/ntrip/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/serve/broadcast
            - github.com/gnssd/gnssd/internal/status
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/serve/nmea
            - github.com/gnssd/gnssd/internal/reader/framing
            - github.com/gnssd/gnssd/internal/record
        sink:
          list-mode: lax
          files: ["**/internal/delivery/sink/**", "!$test", "!**/sinktest/**"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
        store:
          list-mode: lax
          files: ["**/internal/delivery/store/*.go", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/status
        outbox:
          list-mode: lax
          files: ["**/internal/delivery/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/status
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/delivery/sink
            - github.com/gnssd/gnssd/internal/delivery/store
        health:
          list-mode: lax
          files: ["**/internal/status/health/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/status
        page:
          list-mode: lax
          files: ["**/internal/status/page/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/status/health
            - github.com/gnssd/gnssd/internal/ingest
            - github.com/gnssd/gnssd/internal/status
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/spatial
            - github.com/gnssd/gnssd/internal/replay/visits
        export-and-visits:
          list-mode: lax
          files: ["**/internal/replay/export/**", "**/internal/replay/visits/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/replay/export
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
        recorder-and-recording:
          list-mode: lax
          files: ["**/internal/replay/recorder/**", "**/internal/replay/input/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/status
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/reader
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/spatial
        ingest:
          list-mode: lax
          files: ["**/internal/ingest/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/status
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/receiver
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/geofence/rules
            - github.com/gnssd/gnssd/internal/spatial
            - github.com/gnssd/gnssd/internal/geofence/track
        product:
          list-mode: lax
          files: ["**/cmd/**", "**/internal/**", "!$test", "!**/sinktest/**"]
          deny:
            - {pkg: github.com/gnssd/gnssd/internal/rig, desc: is for tests}
            - {pkg: github.com/gnssd/gnssd/internal/geofence/track/tracktest, desc: is for tests}
            - {pkg: github.com/gnssd/gnssd/internal/delivery/store/storetest, desc: is for tests}
            - {pkg: github.com/gnssd/gnssd/internal/delivery/sink/sinktest, desc: is for tests}
        viper:
          list-mode: lax
          files: ["!**/internal/config/**"]
          deny: [{pkg: github.com/spf13/viper, desc: belongs to config}]
    misspell:
      ignore-rules: [mosquitto]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/gnssd/gnssd

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
