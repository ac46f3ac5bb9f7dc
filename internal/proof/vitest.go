package proof

import "regexp"

var vitestSummary = regexp.MustCompile(`^Tests  +(\d+ [a-z].* \(\d+\)|no tests)$`)

func readVitest(r *reading, line string) {
	if found := vitestSummary.FindStringSubmatch(line); found != nil {
		n := counts(found[1])
		r.count(javascript.name, n["passed"], n["failed"], n["skipped"]+n["todo"]+n["expected"])
	}
}
