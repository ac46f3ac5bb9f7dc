SEED ?= 1
KILLS ?= 1000

.PHONY: chaos
chaos: test-binary ## Make faults at random and check the crash contract (SEED=1 KILLS=1000; Linux; full disks need root)
	$(TEST_ENV) go test -count=1 -timeout 0 -v -run '^TestChaos$$' ./internal/e2e/crash -seed $(SEED) -kills $(KILLS) -lanes 6
