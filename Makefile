# The last tag, as 1.2.3 or 1.2.3+4.gabcdef0; before any tag, 0.0.0+COMMITS.gHASH. Each sorts after the one before.
# VERSION=1.2.3 overrides the version.
VERSION ?= $(or \
	$(shell git describe --tags --match 'v[0-9]*' 2>/dev/null | sed -E 's/^v//; s/-([0-9]+)-g/+\1.g/'), \
	$(shell git log -1 --format="0.0.0+$$(git rev-list --count HEAD 2>/dev/null).g%h" 2>/dev/null), \
	0.0.0)
VERSION := $(strip $(VERSION))

GO_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$(VERSION)"
ARCHES   = amd64 arm64 armv7
LINT     = bin/tools/v2.15.0/golangci-lint
NFPM     = bin/tools/v2.48.0/nfpm

# Debian keeps mosquitto and gpsd where a user's PATH does not reach.
export PATH := $(PATH):/usr/sbin

.PHONY: all build run test test-vm lint lint-bench install dist profile bench soak clean $(ARCHES:%=dist-%)
.DELETE_ON_ERROR:

all: build
	$(MAKE) bin/bundle

build bin/gnssd: go.mod go.sum $(shell find cmd internal -type f)
	$(GO_BUILD) -o bin/gnssd ./cmd/gnssd

run: build
	@bin/gnssd demo

# Many tests only wait, so two more packages run at once than there are processors.
test:
	@.ci/tools test
	CGO_ENABLED=1 go test -race -pgo=off -p $$(($$(nproc) + 2)) ./...

# Tries the amd64 package under a real systemd. Needs root; deploy/vmtest/run says what else. The _ keeps Go out.
test-vm: dist
	deploy/vmtest/run dist/gnssd_*_amd64.deb bin/_debian

# .ci/run does this too, then builds everything, for 32-bit ARM as well, and runs the tests.
lint: $(LINT)
	$(LINT) run ./...
	go vet ./...

# bench/ is a module of its own, and links against GEOS.
lint-bench: $(LINT)
	@.ci/tools geos
	cd bench && ../$(LINT) run ./... && go vet ./...

# The compiler optimises by this profile. One that is out of date costs a few percent, and nothing else.
profile:
	go test ./cmd/gnssd -trimpath -pgo=off -run '^$$' -bench Replay -benchtime 20s -o bin/profile.test -cpuprofile cmd/gnssd/default.pgo

# docs/performance.md says what these measure.
bench soak:
	$(MAKE) -C bench $@

clean:
	rm -rf bin dist

# Honours PREFIX, DESTDIR and SYSCONFDIR. After `make` it needs no Go, which sudo's PATH may lack.
install: bin/bundle
	bin/bundle/install.sh

# The bundle is all that gets installed. A tarball is the bundle, and a .deb is what it installs.
bin/bundle: bin/gnssd README.md $(shell find configs deploy docs -type f)
	rm -rf $@ $@.new
	mkdir -p $@.new/completions $@.new/configs $@.new/deploy/prometheus
	cp -R configs/recipes $@.new/configs
	cp -R bin/gnssd README.md docs configs/gnssd.yaml deploy/install.sh deploy/systemd deploy/udev $@.new
	cp $(addprefix deploy/prometheus/,prometheus.yml alerts.yml dashboard.json) $@.new/deploy/prometheus
	bin/gnssd manual >$@.new/gnssd.1
	for shell in bash zsh fish; do bin/gnssd completion $$shell >$@.new/completions/$$shell || exit; done
	deploy/notices.sh >$@.new/NOTICES
	mv $@.new $@

dist: build
	rm -rf dist
	$(MAKE) $(ARCHES:%=dist-%)
	rm -r dist/work
	cd dist && sha256sum gnssd* >SHA256SUMS

$(ARCHES:%=dist-%): NAME = gnssd-$(VERSION)-linux-$*
$(ARCHES:%=dist-%): dist-%: bin/bundle $(NFPM)
	mkdir -p dist/work/$*
	cp -RT bin/bundle dist/work/$*/$(NAME)
	GOOS=linux GOARCH=$(*:v7=) GOARM=7 $(GO_BUILD) -o dist/work/$*/$(NAME)/gnssd ./cmd/gnssd
	tar -C dist/work/$* --sort=name --owner=root --group=root --mode=u=rwX,go=rX -czf dist/$(NAME).tar.gz $(NAME)
	DESTDIR=dist/work/$*/root PREFIX=/usr SYSCONFDIR=/etc dist/work/$*/$(NAME)/install.sh
	ROOT=dist/work/$*/root ARCH=$(*:v7=7) VERSION=$(subst -,~,$(VERSION)) \
		$(NFPM) package --config deploy/deb/nfpm.yaml --packager deb --target dist

# Tools stay out of go.mod. Each folder is named for the version in it.
$(LINT): PACKAGE = github.com/golangci/golangci-lint/v2/cmd/golangci-lint
$(NFPM): PACKAGE = github.com/goreleaser/nfpm/v2/cmd/nfpm
$(LINT) $(NFPM):
	GOBIN="$(CURDIR)/$(@D)" go install $(PACKAGE)@$(notdir $(@D))
