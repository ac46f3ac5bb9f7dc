package proof

import (
	"regexp"
	"strings"
)

// anyLanguage is that of a runner whose files pawl does not know.
const anyLanguage = "any"

// otherSummaries are the last lines of Maven, RSpec, Minitest, dotnet test, PHPUnit and CTest.
var otherSummaries = []*regexp.Regexp{
	regexp.MustCompile(`Tests run: (?P<all>\d+), Failures: (?P<failed>\d+), Errors: (?P<failed>\d+), Skipped: (?P<skipped>\d+)$`),
	regexp.MustCompile(`^(?P<all>\d+) examples?, (?P<failed>\d+) failures?(?:, (?P<skipped>\d+) pending)?`),
	regexp.MustCompile(`^(?P<all>\d+) runs, \d+ assertions, (?P<failed>\d+) failures, (?P<failed>\d+) errors, (?P<skipped>\d+) skips`),
	regexp.MustCompile(`^\w+! +- Failed: +(?P<failed>\d+), Passed: +\d+, Skipped: +(?P<skipped>\d+), Total: +(?P<all>\d+)`),
	regexp.MustCompile(`^OK \((?P<all>\d+) tests?, \d+ assertions?\)`),
	regexp.MustCompile(`^Tests: (?P<all>\d+), Assertions: \d+(?:, Errors: (?P<failed>\d+))?(?:, Failures: (?P<failed>\d+))?(?:.*Skipped: (?P<skipped>\d+))?`),
	regexp.MustCompile(`^\d+% tests passed, (?P<failed>\d+) tests? failed out of (?P<all>\d+)`),
}

func readOthers(r *reading, line string) {
	if !strings.Contains(line, ", ") {
		return
	}
	for _, summary := range otherSummaries {
		if found := summary.FindStringSubmatch(line); found != nil {
			n := map[string]int{}
			for i, name := range summary.SubexpNames() {
				n[name] += number(found[i])
			}
			r.count(anyLanguage, max(0, n["all"]-n["failed"]-n["skipped"]), n["failed"], n["skipped"])
		}
	}
}
