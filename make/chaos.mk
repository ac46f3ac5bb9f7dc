SEED ?= 1
KILLS ?= 200

.PHONY: chaos
chaos: test-binary ## Kill pawl's processes at random and check the crash contract (SEED=1 KILLS=200; Linux)
	$(TEST_ENV) go test -count=1 -timeout 0 -v -run '^TestChaos$$' ./internal/e2e/crash -seed $(SEED) -kills $(KILLS)
