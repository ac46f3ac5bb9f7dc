package proof

import "regexp"

var (
	nodeSummary = regexp.MustCompile(`^[#ℹ] (pass|fail|cancelled|skipped|todo) (\d+)$`)
	tapPassed   = regexp.MustCompile(`^ok \d+ (?:- )?([^#]*)$`)
	// ticked is how node --test, Mocha, and Jest with one file show a test that has passed.
	ticked = regexp.MustCompile(`^[✔✓] (.*?)(?: \([\d.]+ ?m?s\)| \d+ms)?$`)
	// aFile is the name under which node --test and Vitest show a whole file.
	aFile = regexp.MustCompile(`^\S+\.[cm]?[jt]sx?( +\(\d+ tests?.*)?$`)
)

func readNodeTest(r *reading, line string) {
	if found := nodeSummary.FindStringSubmatch(line); found != nil {
		switch n := number(found[2]); found[1] {
		case "pass":
			r.count(javascript.name, n, 0, 0)
		case "fail", "cancelled":
			r.count(javascript.name, 0, n, 0)
		default:
			r.count(javascript.name, 0, 0, n)
		}
		return
	}
	for _, pattern := range []*regexp.Regexp{tapPassed, ticked} {
		if found := pattern.FindStringSubmatch(line); found != nil && !aFile.MatchString(found[1]) {
			r.name(found[1])
		}
	}
}
