SHELL := bash
GET_TOOLS := go run ./cmd/get-tools --dir bin

.PHONY: build cluster-programs tools cluster-tools test-tools demo test drill lint chaos bench dist

# simfleet, the stand-in engine and the autoscaler's plugin.
build: cluster-programs
	go build -o bin/simfleet-autoscaler ./autoscaler-plugin

cluster-programs:
	go build -o bin/simfleet .
	go build -o bin/simc-standin ./cmd/simc-standin

# What a local cluster needs: from PATH if there, else fetched.
tools: cluster-tools bin/nomad-autoscaler

cluster-tools:
	$(GET_TOOLS) nomad consul

# The unmodified agent, at the version in tools/go.mod. Its first build takes minutes.
bin/nomad-autoscaler: tools/go.mod tools/go.sum
	go -C tools build -o ../$@ github.com/hashicorp/nomad-autoscaler
	touch $@

test-tools: tools
	$(GET_TOOLS) weed moto_server cfn-lint prometheus

# These packages compute much and start no goroutine, so the race detector would only slow them.
SEQUENTIAL := ./dispatcher/forecast ./dispatcher/internal/race ./dispatcher/internal/strategy ./internal/simc/input
OTHERS = $(filter-out $(shell go list $(SEQUENTIAL) ./e2e),$(shell go list ./...))

# -count=1: Go's test cache knows nothing of the binaries that tests build and run.
# Most packages wait for a server much of the time, so three run at once. Whole clusters get the machine to themselves.
test: test-tools
	go test -count=1 $(SEQUENTIAL)
	@echo 'go test -race -count=1 -p 3 -parallel 4 $$(OTHERS)'
	@go test -race -count=1 -p 3 -parallel 4 $(OTHERS)
	go test -race -count=1 -parallel 4 -timeout 20m ./e2e
	go test -race -count=1 -tags hosts ./e2e/hosts
	@[ "$$(uname) $$(id -u)" = "Linux 0" ] || echo "Not tested: Nomad's exec driver and \`simfleet bootstrap\`, which need root on Linux."

# Upgrades, rotations and restores under running sims, and the fault of each alert.
# They take too long for every change. Those on hosts need root on Linux.
drill: test-tools
	go test -count=1 -tags drill -timeout 30m -run Drill ./e2e/compat
	go test -count=1 -tags 'drill hosts' -p 1 -timeout 1h -run Drill ./e2e ./e2e/hosts ./internal/commands/install

# Fault schedules on the leader's loop, then hundreds of faults on a real local
# cluster, which take about 10 minutes: see docs/failures.md.
SEED := 1
chaos: cluster-tools
	go test -count=1 -timeout 60m -run TestNoFaultScheduleBreaksThePromise ./dispatcher/internal/leader -schedules 10000 -seed $(SEED)
	go test -tags chaos -count=1 -v -timeout 30m ./e2e/chaos -seed $(SEED)

# The figures of docs/performance.md, in about two hours on an otherwise idle
# machine. SIMC=path adds a real engine's, and BENCH=regexp picks some.
BENCH := .
bench: cluster-tools
	SIMC='$(abspath $(SIMC))' go test -p 1 -v -run '^$$' -bench '$(value BENCH)' -benchtime 1x -timeout 3h ./dispatcher/internal/race ./dispatcher/internal/strategy ./dispatcher/task ./dispatcher/internal/diff ./dispatcher/internal/expiry ./dispatcher/internal/history ./dispatcher/internal/usage ./internal/commands/simulate ./e2e/bench

# A release in dist/: an archive for each platform, and their checksums.
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
RELEASE_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X github.com/simfleet/simfleet/internal/support/version.release=$(VERSION)'
dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		export GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		name=simfleet_$(VERSION)_$${GOOS}_$$GOARCH; \
		$(RELEASE_BUILD) -o "dist/$$name/bin/simfleet" .; \
		$(RELEASE_BUILD) -o "dist/$$name/bin/simfleet-autoscaler" ./autoscaler-plugin; \
		cp -R README.md docs examples jobs policies nomad aws "dist/$$name"; \
		tar -czf "dist/$$name.tar.gz" --owner=0 --group=0 --exclude='*.go' -C dist "$$name"; \
		rm -r "dist/$$name"; \
	done
	cd dist && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz >simfleet_$(VERSION)_SHA256SUMS

lint:
	$(GET_TOOLS) golangci-lint
	bin/golangci-lint run ./...
	go vet -tags chaos,drill,hosts ./...

# A throwaway cluster, one `nomad job dispatch`, and the ranking. The cluster has
# a process group of its own (set -m), so after Ctrl-C the trap alone stops it.
#
# An engine knows the classes of one game. So unless EXAMPLE names a file, the
# demo takes the first example for which one iteration gives a report.
demo: export EXAMPLE :=
demo: cluster-programs cluster-tools
	@set -eu; \
	dir=$$(mktemp -d); \
	trap 'exit 130' INT TERM HUP; \
	set -m; bin/simfleet dev --dir "$$dir" --nodes 2 --threads 1 </dev/null >"$$dir/log" 2>&1 & cluster=$$!; set +m; \
	trap 'trap "" INT TERM HUP; kill $$cluster 2>/dev/null || true; wait $$cluster || true; rm -rf "$$dir"' EXIT; \
	if [ -z "$$EXAMPLE" ] && command -v simc >/dev/null; then \
		for example in examples/gear.simc examples/fellowship.simc; do \
			grep -v '^profileset' $$example >"$$dir/trial.simc"; \
			if (cd "$$dir" && HOME=$$dir simc trial.simc iterations=1 threads=1 json2=trial.json >/dev/null 2>&1 && [ -s trial.json ]); then EXAMPLE=$$example; break; fi; \
		done; \
	fi; \
	: "$${EXAMPLE:=examples/gear.simc}"; \
	echo "Starting a local cluster: Nomad, Consul, S3 and two spot nodes."; \
	until [ -e "$$dir/env" ]; do kill -0 $$cluster 2>/dev/null || { cat "$$dir/log" >&2; exit 1; }; sleep 0.1; done; \
	. "$$dir/env"; \
	unset NOMAD_TOKEN NOMAD_NAMESPACE NOMAD_REGION; \
	echo "\$$ nomad job dispatch -detach -meta id=demo simfleet $$EXAMPLE"; \
	nomad job dispatch -detach -meta id=demo simfleet "$$EXAMPLE"; \
	for _ in $$(seq 150); do simfleet status demo >/dev/null 2>&1 && break; sleep 0.2; done; \
	echo '$$ simfleet wait demo'; \
	simfleet wait demo; \
	command -v simc >/dev/null || echo "These numbers are not real: there is no simc on PATH, so the stand-in engine made them up."
