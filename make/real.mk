# `make test-real` tests pawl against real outside programs. Each variable below can name an existing install; what it
# names under .tools is installed there on first use. It needs npm and Chromium, and micromamba for whichever of
# `temporal`, PostgreSQL and Node.js 22.19 or later is not on the PATH.

AGENT_PACKAGES := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 \
	opencode-ai@1.19.5 @earendil-works/pi-coding-agent@1.11.0
COMMITLINT_PACKAGES := @commitlint/cli@21.3.0 @commitlint/config-conventional@21.3.0
# Later versions keep their issues in a Dolt server.
BD := github.com/steveyegge/beads/cmd/bd@v0.22.0

on_path = $(firstword $(foreach name,$(1),$(shell command -v $(name))))

# The folder with the agent CLIs. They are never taken from the PATH, where they may be logged in.
PAWL_TEST_AGENTS ?= $(TOOLS)/npm/node_modules/.bin
# pi needs Node.js 22.19.
new_node = $(shell node -e 'const [a, b] = process.versions.node.split("."); if (a > 22 || a == 22 && b >= 19) console.log(process.execPath)' 2>/dev/null)
PAWL_TEST_NODE ?= $(or $(new_node),$(TOOLS)/node/bin/node)
# The program, in the node_modules that also has @commitlint/config-conventional.
PAWL_TEST_COMMITLINT ?= $(TOOLS)/commitlint/node_modules/.bin/commitlint
PAWL_TEST_BD ?= $(TOOLS)/bd
PAWL_TEST_TCTL ?= $(TOOLS)/tctl
PAWL_TEST_TEMPORAL ?= $(or $(call on_path,temporal),$(TOOLS)/temporal/bin/temporal)
# The folder with postgres, initdb, createdb and pg_isready. Under root they run as nobody, who must be able to reach it.
PAWL_TEST_POSTGRES ?= $(patsubst %/initdb,%,$(or $(realpath $(call on_path,initdb)),$(TOOLS)/postgres/bin/initdb))
PAWL_TEST_CHROMIUM ?= $(call on_path,chromium chromium-browser google-chrome)

REAL_VARIABLES := $(addprefix PAWL_TEST_,AGENTS NODE COMMITLINT BD TCTL TEMPORAL POSTGRES CHROMIUM)
REAL_TOOLS = $(filter $(TOOLS)/%,$(PAWL_TEST_AGENTS)/claude $(PAWL_TEST_BD) $(PAWL_TEST_TCTL) $(PAWL_TEST_TEMPORAL) \
	$(PAWL_TEST_POSTGRES)/initdb $(PAWL_TEST_NODE) $(PAWL_TEST_COMMITLINT))

# need fails unless the program $(1) is there, and says that the variable $(2) would do instead.
need = @command -v "$(1)" >/dev/null || { echo "This needs $(3): install it, or set $(2)" >&2; exit 1; }

.PHONY: test-real real-tools

test-real: real-tools test-binary ## Test with the real agent CLIs, commitlint, bd, temporal, tctl, PostgreSQL and Chromium
	go build -tags real -ldflags '-s -w' -o bin/temporalserver ./internal/e2e/real/temporalserver
	$(foreach name,$(REAL_VARIABLES),$(name)='$($(name))') PAWL_TEST_SERVER=$(CURDIR)/bin/temporalserver $(TEST_ENV) \
		go test -tags real -count=1 -p 1 -timeout 60m ./internal/agent ./internal/plan ./internal/e2e/real

real-tools: $(REAL_TOOLS)
	$(call need,$(PAWL_TEST_CHROMIUM),PAWL_TEST_CHROMIUM,Chromium)

$(TOOLS)/npm/node_modules/.bin/claude: make/real.mk
	$(call need,npm,PAWL_TEST_AGENTS,npm)
	npm install --prefix $(TOOLS)/npm --save-exact --no-audit --no-fund $(AGENT_PACKAGES)
	@touch $@

$(TOOLS)/commitlint/node_modules/.bin/commitlint: make/real.mk
	$(call need,npm,PAWL_TEST_COMMITLINT,npm)
	npm install --prefix $(TOOLS)/commitlint --save-exact --no-audit --no-fund $(COMMITLINT_PACKAGES)
	@touch $@

$(TOOLS)/node/bin/node:
	$(call need,micromamba,PAWL_TEST_NODE,Node.js 22.19 or micromamba)
	micromamba create --yes --quiet --prefix $(TOOLS)/node --channel conda-forge nodejs=26.10.0

$(TOOLS)/bd:
	GOBIN=$(TOOLS) go install $(BD)

# tctl needs far older Temporal modules than pawl, so it has a module of its own.
$(TOOLS)/tctl: make/tctl/go.mod
	go build -C make/tctl -o $@ github.com/temporalio/tctl/cmd/tctl

$(TOOLS)/temporal/bin/temporal:
	$(call need,micromamba,PAWL_TEST_TEMPORAL,temporal or micromamba)
	micromamba create --yes --quiet --prefix $(TOOLS)/temporal --channel conda-forge temporalio-cli=1.7.0

$(TOOLS)/postgres/bin/initdb:
	$(call need,micromamba,PAWL_TEST_POSTGRES,PostgreSQL or micromamba)
	micromamba create --yes --quiet --prefix $(TOOLS)/postgres --channel conda-forge postgresql=18.6
