.PHONY: record
record: test-binary ## Record VERSION's histories and saved PAWL_HOME, which every later release must open (Linux)
	$(TEST_ENV) go test -count=1 -run '^TestRecord' ./internal/e2e/upgrade -record '$(VERSION)'
	go test -count=1 -run '^TestReplay' ./workflows
	$(TEST_ENV) go test -count=1 ./internal/e2e/upgrade
