.PHONY: record
record: test-binary ## Record VERSION's histories and saved PAWL_HOME, which every later release must open (Linux)
	$(RIG) go test -count=1 -run '^TestRecord' ./internal/proof/upgrade -record '$(VERSION)'
	go test -count=1 -run '^TestReplay' ./workflows
	$(RIG) go test -count=1 ./internal/proof/upgrade
