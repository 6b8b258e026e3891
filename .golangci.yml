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
          files: ["**/internal/gnss/**", "**/internal/figures/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
        record-and-sim:
          list-mode: lax
          files: ["**/internal/record/**", "**/internal/sim/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/gnss
        config-and-track:
          list-mode: lax
          files: ["**/internal/config/**", "**/internal/track/*.go", "!$test"]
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
            - github.com/gnssd/gnssd/internal/figures
            - github.com/gnssd/gnssd/internal/reader
        spatial:
          list-mode: lax
          files: ["**/internal/spatial/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/track
        rules:
          list-mode: lax
          files: ["**/internal/rules/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/spatial
            - github.com/gnssd/gnssd/internal/track
        layer:
          list-mode: lax
          files: ["**/internal/layer/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/figures
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/spatial
        servers-and-receiver:
          list-mode: lax
          files: ["**/internal/receiver/**", "**/internal/broadcast/**", "**/internal/gpsd/**", "**/internal/nmea/**", "**/internal/chrony/**", "**/internal/ntrip/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/broadcast
            - github.com/gnssd/gnssd/internal/figures
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/nmea
            - github.com/gnssd/gnssd/internal/reader/framing
            - github.com/gnssd/gnssd/internal/record
        sink:
          list-mode: lax
          files: ["**/internal/sink/**", "!$test", "!**/sinktest/**"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
        store:
          list-mode: lax
          files: ["**/internal/store/*.go", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/figures
        outbox:
          list-mode: lax
          files: ["**/internal/outbox/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/figures
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/sink
            - github.com/gnssd/gnssd/internal/store
        health:
          list-mode: lax
          files: ["**/internal/health/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/figures
        page:
          list-mode: lax
          files: ["**/internal/page/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/health
            - github.com/gnssd/gnssd/internal/ingest
            - github.com/gnssd/gnssd/internal/figures
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/spatial
            - github.com/gnssd/gnssd/internal/visits
        export-and-visits:
          list-mode: lax
          files: ["**/internal/export/**", "**/internal/visits/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/export
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/record
        recorder-and-recording:
          list-mode: lax
          files: ["**/internal/recorder/**", "**/internal/recording/**", "!$test"]
          deny: [{pkg: github.com/gnssd/gnssd/internal/}]
          allow:
            - github.com/gnssd/gnssd/internal/config
            - github.com/gnssd/gnssd/internal/figures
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
            - github.com/gnssd/gnssd/internal/figures
            - github.com/gnssd/gnssd/internal/gnss
            - github.com/gnssd/gnssd/internal/receiver
            - github.com/gnssd/gnssd/internal/record
            - github.com/gnssd/gnssd/internal/rules
            - github.com/gnssd/gnssd/internal/spatial
            - github.com/gnssd/gnssd/internal/track
        product:
          list-mode: lax
          files: ["**/cmd/**", "**/internal/**", "!$test", "!**/sinktest/**"]
          deny:
            - {pkg: github.com/gnssd/gnssd/internal/rig, desc: is for tests}
            - {pkg: github.com/gnssd/gnssd/internal/track/tracktest, desc: is for tests}
            - {pkg: github.com/gnssd/gnssd/internal/store/storetest, desc: is for tests}
            - {pkg: github.com/gnssd/gnssd/internal/sink/sinktest, desc: is for tests}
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
