VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null | sed 's/^v//' | grep . || echo 0.2.0)
LDFLAGS := -s -w -X github.com/pawl/pawl/internal/version.release=$(VERSION)
TOOLS := $(CURDIR)/.tools
export CGO_ENABLED := 0

GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
WORKFLOWCHECK := go.temporal.io/sdk/contrib/tools/workflowcheck@v0.6.0
MOCKGEN := go.uber.org/mock/mockgen@v0.6.0

# These packages link the Temporal server, or only drive a binary that does, so the race detector would cost much
# and see little. It needs a C compiler; without one, the tests run without it.
UNRACED := /cmd/pawl$$|/internal/temporalserver$$|/internal/e2e/
RACE ?= $(shell command -v "$$(go env CC)" >/dev/null && echo -race)
TEST_ENV := PAWL_TEST_BINARY=$(CURDIR)/bin/pawl-test

.PHONY: help build demo test test-binary lint generate

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | awk -F'\t' '{printf "  make %-12s %s\n", $$1, $$2}'

build: ## Build bin/pawl
	go build -ldflags '$(LDFLAGS)' -o bin/pawl ./cmd/pawl

demo: build ## Run a plan through the real engine with a scripted agent; needs no API key
	bin/pawl demo

test-binary:
	go build -tags faults -ldflags '-s -w' -o bin/pawl-test ./cmd/pawl

test: test-binary ## Run the tests; needs only Go, git and make
	CGO_ENABLED=$(if $(RACE),1,0) $(TEST_ENV) go test $(RACE) -timeout 20m $$(go list ./... | grep -vE '$(UNRACED)')
	$(TEST_ENV) go test -count=1 -p 1 -timeout 25m $$(go list ./... | grep -E '$(UNRACED)')

lint: $(TOOLS)/golangci-lint $(TOOLS)/workflowcheck ## Run golangci-lint, go vet and Temporal's workflowcheck
	$(TOOLS)/golangci-lint run
	go vet ./...
	$(TOOLS)/workflowcheck -config .workflowcheck.yaml ./workflows

generate: $(TOOLS)/mockgen ## Regenerate the mocks
	PATH="$(TOOLS):$$PATH" go generate ./...

$(TOOLS)/golangci-lint:
	GOBIN=$(TOOLS) go install $(GOLANGCI_LINT)

$(TOOLS)/workflowcheck:
	GOBIN=$(TOOLS) go install $(WORKFLOWCHECK)

$(TOOLS)/mockgen:
	GOBIN=$(TOOLS) go install $(MOCKGEN)

include make/*.mk
