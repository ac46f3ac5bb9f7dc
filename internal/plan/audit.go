package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	maxAuditWarnings = 50
	// checkoutSlack allows for git, which writes a plan and the files that it names moments apart.
	checkoutSlack = time.Second
)

// Audit warns of the files that open tasks name, where they are missing from root or newer than the plan.
func Audit(p *Plan, root string) []string {
	written := map[string]time.Time{}
	for _, source := range p.Sources {
		if info, err := os.Stat(source.Path); err == nil {
			written[source.Path] = info.ModTime()
		}
	}
	var warnings []string
	seen := map[string]bool{}
	for _, t := range p.Tasks {
		if t.Done || t.Skipped {
			continue
		}
		var missing, newer []string
		for _, name := range t.Files {
			if seen[name] || strings.Contains(name, "*") {
				continue
			}
			// Prose calls a file by the end of a path that it has spelled out.
			if len(t.Files) < 100 &&
				slices.ContainsFunc(t.Files, func(f string) bool { return strings.HasSuffix(f, "/"+name) }) {
				continue
			}
			seen[name] = true
			info, err := os.Stat(filepath.Join(root, name))
			if at, known := written[t.Source]; err != nil {
				missing = append(missing, name)
			} else if known && !info.IsDir() && info.ModTime().Sub(at) > checkoutSlack {
				newer = append(newer, name)
			}
		}
		where := ""
		if t.Line > 0 {
			where = fmt.Sprintf("line %d: ", t.Line)
		}
		if len(missing) > 0 {
			warnings = append(warnings, where+t.ID+" names files that are missing, unless it is to create them: "+
				strings.Join(missing, ", "))
		}
		if len(newer) > 0 {
			warnings = append(warnings,
				where+t.ID+" names files that are newer than the plan: "+strings.Join(newer, ", "))
		}
	}
	if extra := len(warnings) - maxAuditWarnings; extra > 0 {
		warnings = append(warnings[:maxAuditWarnings],
			fmt.Sprintf("%d more warnings about missing or newer files", extra))
	}
	return warnings
}
