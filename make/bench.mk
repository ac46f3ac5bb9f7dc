.PHONY: bench

bench: build ## Measure pawl against a bare loop and the ideal schedule; takes about ten minutes
	PAWL_TEST_BINARY=$(CURDIR)/bin/pawl go test -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 40m ./internal/e2e/bench

.PHONY: bench-proof
bench-proof: build ## Measure proof on against off, on a clone's latest commits (REPO= CHECK= PROGRAMS= COMMITS=8)
	PAWL_TEST_BINARY=$(CURDIR)/bin/pawl go test -run '^$$' -bench Proof -benchtime 1x -timeout 0 ./internal/e2e/proofs \
		-repo '$(abspath $(REPO))' -check '$(CHECK)' -programs '$(PROGRAMS)' -commits $(or $(COMMITS),8)

.PHONY: bench-page
bench-page: build ## Measure the page in Chromium: large views, and a run with one open; takes about ten minutes
	$(call need,$(PAWL_TEST_CHROMIUM),PAWL_TEST_CHROMIUM,Chromium)
	PAWL_TEST_BINARY=$(CURDIR)/bin/pawl PAWL_TEST_CHROMIUM='$(PAWL_TEST_CHROMIUM)' \
		go test -tags real -run '^$$' -bench '$(or $(BENCH),Page)' -benchtime 1x -timeout 40m ./internal/e2e/real

ifdef REPO
bench: bench-proof
endif
