package proof

import "regexp"

var jestSummary = regexp.MustCompile(`^Tests: +(.*\d+ total)$`)

func readJest(r *reading, line string) {
	if found := jestSummary.FindStringSubmatch(line); found != nil {
		n := counts(found[1])
		r.count(javascript.name, n["passed"], n["failed"], n["skipped"]+n["todo"])
	}
}
