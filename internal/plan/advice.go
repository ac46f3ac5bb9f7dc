package plan

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/glob"
	"github.com/pawl/pawl/internal/textutil"
)

// mostChains is how many chains are pointed out, and longestChain how many tasks of one are compared with each other.
const mostChains, longestChain = 5, 16

// Advise says where a plan is weak, or could go faster. Checked says that the project has checks of its own.
func Advise(p *Plan, checked bool) []string {
	var advice, unchecked []string
	open := slices.DeleteFunc(slices.Clone(p.Tasks), func(t Task) bool { return t.Done || t.Skipped })
	for _, t := range open {
		if len(t.Checks) == 0 {
			unchecked = append(unchecked, t.ID)
		}
	}
	if ids := textutil.Cut(strings.Join(unchecked, ", "), 200); ids != "" && (checked || len(p.Checks) > 0) {
		advice = append(advice, "No check of its own: "+ids+". The checks for all tasks may pass whether or not such a task is done. "+
			"Give it a command that only its work makes pass, or have it add a test.")
	} else if ids != "" {
		advice = append(advice, "No check at all: "+ids+". Only the agent's word would say that such a task is done. Give it a command "+
			"that only its work makes pass, or run with --check.")
	}
	found := 0
	for len(open) > 0 && found < mostChains {
		chain := open[:1]
		for len(chain) < min(len(open), longestChain) && needlesslyAfter(open[len(chain)], chain) {
			chain = open[:len(chain)+1]
		}
		if open = open[len(chain):]; len(chain) > 1 {
			found++
			ids := make([]string, len(chain))
			for i, t := range chain {
				ids[i] = t.ID
			}
			advice = append(advice, strings.Join(ids, ", ")+" run one after another, but name different files. If none needs another's "+
				"work, they could run side by side: in Markdown, mark each [P].")
		}
	}
	return advice
}

// needlesslyAfter reports whether only the plan's order has a task wait for these.
func needlesslyAfter(t Task, chain []Task) bool {
	return len(t.Files) > 0 && len(t.DependsOn) == 0 && !t.Explicit && !slices.ContainsFunc(chain, func(before Task) bool {
		return before.Phase != t.Phase || before.Stage == t.Stage || len(before.Files) == 0 ||
			len(before.Files)*len(t.Files) > 400 || glob.Overlap(before.Files, t.Files)
	})
}
