.PHONY: bench

bench: build ## Measure pawl against a bare loop and the ideal schedule; takes about ten minutes
	PAWL_TEST_BINARY=$(CURDIR)/bin/pawl go test -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 40m ./internal/e2e/bench
