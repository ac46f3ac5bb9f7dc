package proof

import "regexp"

var mochaSummary = regexp.MustCompile(`^\d+ (?:passing \(\w+\)|failing|pending)$`)

func readMocha(r *reading, line string) {
	if mochaSummary.MatchString(line) {
		n := counts(line)
		r.count(javascript.name, n["passing"], n["failing"], n["pending"])
	}
}
