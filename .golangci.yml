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
    # Imports run one way: each top folder may use only those of gnssd that are listed for it.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files: ["**/internal/system/**", "**/internal/gnss/**", "**/internal/status/*.go", "!$test", "!**/*test/**"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
        record-and-config:
          list-mode: lax
          files: ["**/internal/record/**", "**/internal/config/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/status$
        reader:
          list-mode: lax
          files: ["**/internal/reader/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/system
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/status$
            - github.com/gnssd/gnssd/internal/reader
        serve:
          list-mode: lax
          files: ["**/internal/serve/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/system
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/status$
            - github.com/gnssd/gnssd/internal/serve
        receiver:
          list-mode: lax
          files: ["**/internal/receiver/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/system
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/status$
            - github.com/gnssd/gnssd/internal/reader/framing
            - github.com/gnssd/gnssd/internal/serve/nmea
        spatial:
          list-mode: lax
          files: ["**/internal/spatial/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/system
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/status$
            - github.com/gnssd/gnssd/internal/spatial
        geofence:
          list-mode: lax
          files: ["**/internal/geofence/**", "!$test", "!**/*test/**"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/status$
            - github.com/gnssd/gnssd/internal/spatial$
            - github.com/gnssd/gnssd/internal/geofence
        delivery:
          list-mode: lax
          files: ["**/internal/delivery/**", "!$test", "!**/*test/**"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/system
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/status$
            - github.com/gnssd/gnssd/internal/delivery
        ingest:
          list-mode: lax
          files: ["**/internal/ingest/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/system
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/status$
            - github.com/gnssd/gnssd/internal/receiver$
            - github.com/gnssd/gnssd/internal/spatial$
            - github.com/gnssd/gnssd/internal/geofence
        status:
          list-mode: lax
          files: ["**/internal/status/health/**", "**/internal/status/page/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/status
            - github.com/gnssd/gnssd/internal/spatial$
            - github.com/gnssd/gnssd/internal/geofence
            - github.com/gnssd/gnssd/internal/replay/visits
        replay:
          list-mode: lax
          files: ["**/internal/replay/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/system
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/status
            - github.com/gnssd/gnssd/internal/reader
            - github.com/gnssd/gnssd/internal/spatial
            - github.com/gnssd/gnssd/internal/geofence
            - github.com/gnssd/gnssd/internal/ingest
            - github.com/gnssd/gnssd/internal/replay
        sim:
          list-mode: lax
          files: ["**/internal/sim/*.go", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/gnss
        product:
          list-mode: lax
          files: ["**/cmd/**", "**/internal/**", "!$test", "!**/sinktest/**"]
          deny:
            - {pkg: github.com/gnssd/gnssd/internal/rig, desc: is for tests}
            - {pkg: github.com/gnssd/gnssd/internal/geofence/track/tracktest, desc: is for tests}
            - {pkg: github.com/gnssd/gnssd/internal/spatial/spatialtest, desc: is for tests}
            - {pkg: github.com/gnssd/gnssd/internal/status/statustest, desc: is for tests}
            - {pkg: github.com/gnssd/gnssd/internal/system/durable/durabletest, desc: is for tests}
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
