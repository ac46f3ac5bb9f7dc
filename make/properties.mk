CASES ?= 100000

.PHONY: properties
properties: ## Drive a feature's rules with random commands, results and restarts (CASES=100000; about five minutes)
	go test -count=1 -timeout 0 -run '^TestInvariants$$' ./internal/flow -rapid.checks $(CASES) -rapid.seed 0
