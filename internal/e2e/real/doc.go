// Package real proves pawl against real outside programs: the agent CLIs, bd, `temporal`, `tctl`, a Temporal server on
// PostgreSQL, and Chromium. Its tests have the build tag real, and `make test-real` installs what they need.
package real
