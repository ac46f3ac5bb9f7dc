package proof

import "regexp"

var (
	pytestPassed  = regexp.MustCompile(`^PASSED (\S+::.*)`)
	pytestSummary = regexp.MustCompile(`^=* ?((?:\d+ [a-z ]+(?:, )?)+|no tests ran) in [\d.]+s`)
)

func readPytest(r *reading, line string) {
	if found := pytestPassed.FindStringSubmatch(line); found != nil {
		r.name(found[1])
	} else if found := pytestSummary.FindStringSubmatch(line); found != nil {
		n := counts(found[1])
		r.count(python.name, n["passed"], n["failed"]+n["error"]+n["errors"], n["skipped"]+n["xfailed"])
	}
}
