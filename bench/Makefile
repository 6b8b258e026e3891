# LAYERS are .geojson or .geojson.gz files to time the index on, as absolute paths.
LAYERS ?=
# CITY is a folder with the city drive, as docs/performance.md describes it.
CITY   ?=
SOAK   ?= 30m
SEED   ?= 1
# BINARY is a gnssd to soak in place of a new build, as an absolute path.
BINARY ?=

PEERS = gpsd gpsd-clients python3-gps python3-shapely python3-serial python3-nmea2 python3-paho-mqtt mosquitto libgeos-dev rtklib chrony

.PHONY: bench hour soak peers

bench: peers
	go test ./compare -run '^$$' -bench . -skip AnHour -benchtime 1x -timeout 0 -city '$(CITY)'
	go run ./index $(LAYERS)
	go test ./index -run '^$$' -bench . -benchtime 1x
	$(if $(CITY),$(MAKE) -C .. bin/gnssd && go run ./city $(CITY))
	cd .. && go test -run '^$$' -bench . -benchmem ./internal/ingest ./internal/delivery

hour: peers
	go test ./compare -run '^$$' -bench AnHour -benchtime 1x -timeout 0

soak:
	go test ./soak -v -count 1 -timeout 0 -for $(SOAK) -seed $(SEED) -binary '$(BINARY)'

peers:
	@dpkg -s $(PEERS) >/dev/null 2>&1 || { echo "The peers come from Debian: apt-get install --no-install-recommends $(PEERS)" >&2; exit 1; }
