# `make help` lists the targets.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
GOLANGCI_LINT_VERSION := v2.15.0
GOTESTSUM_VERSION := v1.13.0
NFPM_VERSION := v2.48.0
# Tools stay out of go.mod, and out of the checkout, so that a fresh clone finds them built.
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/shiftctl-tools/$(GOLANGCI_LINT_VERSION)-$(GOTESTSUM_VERSION)

.PHONY: bench bench-upstream build chaos demo dist test test-cluster test-light test-quick test-upstream test-vm lint help

build: ## build bin/shiftctl, one static program
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X github.com/shiftctl/shiftctl/internal/version.release=$(VERSION)' -o bin/shiftctl ./cmd/shiftctl

dist: $(TOOLS)/nfpm-$(NFPM_VERSION)/nfpm ## build the programs, RPMs, debs and checksums of a release in dist/; PLATFORMS=linux/amd64 builds fewer
	NFPM=$< VERSION=$(VERSION) packaging/dist.sh $(PLATFORMS)

demo: build ## install a cluster on lab hosts; VM=1 uses a virtual machine, KEEP=1 leaves it up, OPENSHIFT_BIN=DIR has the real programs
	CGO_ENABLED=0 go build -o bin/lab ./cmd/lab
	@examples/demo.sh

test: $(TOOLS)/gotestsum ## run the tests, on light lab hosts too; those are skipped by name where the lab cannot boot
	$(TOOLS)/gotestsum --format-hide-empty-pkg -- -timeout 25m $(TESTFLAGS) ./...

test-light: $(TOOLS)/gotestsum ## run the tests on light lab hosts alone; fails where the lab cannot boot
	SHIFTCTL_REQUIRE_LAB=1 $(TOOLS)/gotestsum --format testname -- -timeout 25m -count 1 -p 1 $(TESTFLAGS) ./internal/lab ./test/e2e

test-cluster: $(TOOLS)/gotestsum ## install whole clusters in the lab, with real kubelets; RUN=REGEXP picks some
	SHIFTCTL_LAB_CLUSTER=1 SHIFTCTL_REQUIRE_LAB=1 $(TOOLS)/gotestsum --format testname -- -timeout 6h -count 1 -p 1 -run '$(or $(RUN),^TestCluster)' $(TESTFLAGS) ./internal/lab ./test/e2e

test-upstream: $(TOOLS)/gotestsum ## rescue and run a cluster that openshift-ansible builds; needs OPENSHIFT_BIN and OPENSHIFT_ANSIBLE
	@[ -d "$(OPENSHIFT_BIN)" ] && [ -d "$(OPENSHIFT_ANSIBLE)" ] || { echo 'set OPENSHIFT_BIN and OPENSHIFT_ANSIBLE: see docs/dev/testing.md' >&2; exit 1; }
	$(MAKE) test-cluster RUN='$(or $(RUN),^TestUpstream)'

test-vm: ## serve NFS and cut the power, in the lab's virtual machine
	SHIFTCTL_LAB_VM=1 go test ./test/vm -v -count 1 -timeout 3h -run '$(RUN)'

test-quick: ## run the tests that boot nothing
	go test -short ./...

chaos: ## strike runs on lab clusters for ten minutes or so, and add to the tally in bin/chaos; SEED=N repeats a round, FAULTS=N sizes one
	[ -e bin/chaos/tally.jsonl ] || SHIFTCTL_LAB_FAULTS=1 SHIFTCTL_REQUIRE_LAB=1 go test ./internal/lab -run '^TestFaults' -count 1
	mkdir -p bin/chaos
	SHIFTCTL_LAB_CLUSTER=1 SHIFTCTL_LAB_FAULTS=1 SHIFTCTL_REQUIRE_LAB=1 go test ./test/chaos -run '^TestChaos$$' -v -count 1 -timeout 0 \
		-artifacts -outputdir '$(CURDIR)/bin/chaos' -chaos.tally '$(CURDIR)/bin/chaos/tally.jsonl' \
		-chaos.time $(or $(TIME),8m) -chaos.faults $(or $(FAULTS),8) -chaos.seed $(or $(SEED),0)

bench: ## measure plans and model hosts; with SHIFTCTL_LAB_CLUSTER=1 lab hosts too; BENCH=REGEXP picks some
	go test ./test/bench -run '^$$' -bench '$(or $(BENCH),Offline|Fleet|RoundTrips|SlowWorkers|Lab)' -benchtime 1x -timeout 0 $(TESTFLAGS)

bench-upstream: ## time shiftctl and openshift-ansible on the same lab hosts; needs OPENSHIFT_BIN and OPENSHIFT_ANSIBLE
	SHIFTCTL_LAB_CLUSTER=1 SHIFTCTL_REQUIRE_LAB=1 $(MAKE) bench BENCH=Upstream TESTFLAGS='-v $(TESTFLAGS)'

lint: $(TOOLS)/golangci-lint ## run the compiler, go vet and golangci-lint
	go build ./...
	go vet ./...
	$(TOOLS)/golangci-lint run ./...

$(TOOLS)/golangci-lint:
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(TOOLS)/nfpm-$(NFPM_VERSION)/nfpm:
	GOBIN=$(@D) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

# Unlike `go test`, it ends by naming each skipped test with the reason.
$(TOOLS)/gotestsum:
	GOBIN=$(TOOLS) go install gotest.tools/gotestsum@$(GOTESTSUM_VERSION)

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12
