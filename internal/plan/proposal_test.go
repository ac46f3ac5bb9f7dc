package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFindReadsAProposal(t *testing.T) {
	const current = "implementation-plans/current"
	for proposal, want := range map[string][]string{
		"plan_paths: plans/b.md plans/a.md\nplan_source: files\n":                {"plans/b.md plans/a.md"},
		"\ufeffplan_source:\tfiles\r\nplan_paths:\tplans/b.md  ./plans/a.md\r\n": {"plans/b.md plans/a.md"},
		"plan_paths: plans/\n":                                 {"plans"},
		"plan_paths: plans other\nplan_source: dir\n":          {"plans"},
		"plan_paths: plans/a.md gone.md\nplan_source: files\n": {"broken plans/a.md gone.md", "plans/b.md"},
		"plan_paths: gone.md plans/a.md\nplan_source: files\n": {current, "plans/b.md", "plans/a.md"},
		"": {current, "plans/b.md", "plans/a.md"},
	} {
		root := repoWith(t, ".feature-proposal", proposal, "plans/a.md", "- [ ] A\n", "plans/b.md", "- [ ] B\n",
			current+"/c.md", "- [ ] C\n")
		var got []string
		for _, found := range Find(root) {
			text := strings.ReplaceAll(strings.Join(found.Paths, " "), root+"/", "")
			if found.Broken {
				text = "broken " + text
			}
			got = append(got, text)
		}
		if assert.ElementsMatch(t, want, got, proposal) {
			assert.Equal(t, want[0], got[0], proposal)
		}
	}
}
