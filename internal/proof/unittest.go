package proof

import (
	"regexp"
	"strings"
)

var (
	unittestRan     = regexp.MustCompile(`^Ran (\d+) tests? in [\d.]+s$`)
	unittestVerdict = regexp.MustCompile(`^(?:OK|FAILED) \((.*=\d+)\)$`)
	unittestPassed  = regexp.MustCompile(`^(\w+ \([\w.]+\)) \.\.\. ok$`)
)

func readUnittest(r *reading, line string) {
	if found := unittestRan.FindStringSubmatch(line); found != nil {
		r.count(python.name, number(found[1]), 0, 0)
	} else if found := unittestPassed.FindStringSubmatch(line); found != nil {
		r.name(found[1])
	} else if found := unittestVerdict.FindStringSubmatch(line); found != nil {
		for part := range strings.SplitSeq(found[1], ", ") {
			kind, digits, _ := strings.Cut(part, "=")
			if n := number(digits); kind == "skipped" || kind == "expected failures" {
				r.count(python.name, -min(n, r.Passed), 0, n)
			} else {
				r.count(python.name, -min(n, r.Passed), n, 0)
			}
		}
	}
}
