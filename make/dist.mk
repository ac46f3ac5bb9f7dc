# `make dist PLATFORMS=linux_amd64` builds fewer. A platform's first build takes minutes.
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
SHA256 = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)
# The archive names no user of the machine that built it.
TAR_OWNER = $(if $(findstring GNU,$(shell tar --version)),--owner=0 --group=0,--uid 0 --gid 0) --numeric-owner

.PHONY: dist

dist: ## Build release archives and their checksums in dist/
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		stage=dist/$$platform; \
		GOOS=$${platform%_*} GOARCH=$${platform#*_} go build -trimpath -ldflags '$(LDFLAGS)' -o $$stage/pawl ./cmd/pawl; \
		cp -R LICENSE README.md CHANGELOG.md docs $$stage; \
		COPYFILE_DISABLE=1 tar $(TAR_OWNER) -czf dist/pawl_$(VERSION)_$$platform.tar.gz -C $$stage pawl LICENSE README.md CHANGELOG.md docs; \
		rm -r $$stage; \
	done
	cd dist && $(SHA256) pawl_*.tar.gz > checksums.txt
