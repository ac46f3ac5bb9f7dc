package check

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFormatChecks(t *testing.T) {
	for run, want := range map[string]bool{
		"mix format --check-formatted":                             true,
		"mix compile && MIX_ENV=test mix format --check-formatted": true,
		"mix do format --check-formatted, test":                    true,
		"mix test":                                                 false,
		"docker exec app mix format --check-formatted":             false,
		`cd "$APP" && mix format --check-formatted`:                false,
		"mix format --check-formatted --dot-formatter x.exs":       false,
	} {
		assert.Equal(t, want, IsFormatCheck(Check{Run: run}), run)
	}
}

func TestEachFileGoesToItsNearestFormatter(t *testing.T) {
	checks := []Check{{Run: "mix format --check-formatted"}, {Run: "cd web && mix format --check-formatted"}}
	got := map[string][]string{}
	for _, f := range Formatters(checks, []string{"lib/a.ex", "README.md", "test/fixtures/bad.ex", "web/b.heex", "webs/c.exs"}) {
		got[f.String()] = f.Files
	}
	assert.Equal(t, map[string][]string{"mix format {files}": {"lib/a.ex", "webs/c.exs"},
		"cd web && mix format {files}": {"web/b.heex"}}, got)
}
