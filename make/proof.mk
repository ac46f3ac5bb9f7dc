.PHONY: chaos bench
