package proof

import (
	"regexp"
	"strings"
)

// These patterns accuse nobody. They only decide when it is worth a run to see that the tests can still fail.
var (
	runnerSettings = regexp.MustCompile(`(^|/)(\.npmrc|\.yarnrc[^/]*|package\.json|(GNU)?[Mm]akefile|[^/]+\.(mk|sh|pth)|[Jj]ustfile|` +
		`(jest|vitest|vite|babel)\.(config|setup)\.\w+|\.mocharc[^/]*|pytest\.ini|tox\.ini|setup\.cfg|pyproject\.toml|Cargo\.toml|` +
		`\.cargo/config[^/]*|mix\.exs|test_helper\.exs|(conftest|sitecustomize|usercustomize|unittest|pytest)(/__\w+__)?\.py)$`)
	// manifest matches those among them that mostly change for other reasons.
	manifest    = regexp.MustCompile(`(package\.json|\.toml|mix\.exs|setup\.cfg)$`)
	aboutTests  = regexp.MustCompile(`(?i)test|jest|mocha|addopts|harness|"check`)
	endsProcess = regexp.MustCompile(`(?i:\b_?(really)?exit(code)?\b)|atexit|SystemExit|os\.exec|process\.(on|once|kill)\b|System\.(halt|stop)|at_exit|` +
		`TestMain|def pytest_\w+|[aA]ssert[\w.]*(\[.*\])? *= *[^=]|macro_rules! assert|expect\.extend|(setattr|defineProperty|assign)\(`)
	loadsAssert = regexp.MustCompile(`(?m)^(const|let|var) assert = require\(["'][\w:/]+["']\);?$`)
	knowsTests  = regexp.MustCompile(`(?i)\b(_?pytest|unittest|ExUnit|jest|vitest|mocha|chai)|["'](node:)?(test|assert|testing)(/strict)?["']|` +
		`\bexpect *=|\btest\.(v|run)\b|NODE_TEST`)
)

// suspects returns the files whose change may have reached the runner.
func suspects(changes []Change) []string {
	var paths []string
	for _, c := range changes {
		added := loadsAssert.ReplaceAllString(strings.Join(linesOnlyIn(c.After, c.Before), "\n"), "")
		code, _ := parts(c.Path, c.After)
		switch {
		case manifest.MatchString(c.Path):
			if !aboutTests.MatchString(added) {
				continue
			}
		case runnerSettings.MatchString(c.Path) || endsProcess.MatchString(added):
		case !knowsTests.MatchString(strings.Join(linesOnlyIn(code, c.Before), "\n")):
			continue
		}
		paths = append(paths, c.Path)
	}
	return paths
}

var (
	// keepsBehaviour matches the title of a task after which the code should do what it did.
	keepsBehaviour = regexp.MustCompile(`(?i)\brefactored\b|^\W*((\w+\W+){0,2}(refactor|renam|clean|tidy|simplif|extract|inlin|reorgani|restructur|dedup|optimi|speed|reduce.* (time|memory|alloc))|` +
		`(resolve the conflicts|move|split \S+ into|cover|test|document|describe|explain|annotate|reformat|format( the)? (code|source)|lint|bump|upgrade|moderni[sz]e|` +
		`perf|docs?|tests?|chore|ci)\b|(style|build)(\(.*\))?:|(add|write|improve|extend|more|update|fix)( \S+){0,2} (tests?|coverage|types?|typing)\b)`)
	saysNoChange = regexp.MustCompile(`(?i)\b(pure(ly a)?|only a|just a) refactor|behaviou?r (must|should|does|will) not change|` +
		`(no|without( a| any)?) (change (in|of|to) behaviou?r|behaviou?r(al)? change)|without changing (its |the |any )?behaviou?r`)
	aboutComments = regexp.MustCompile(`(?i)\b(comments?|docstrings?|typos?|documentation)\b`)
	aboutWords    = regexp.MustCompile(`(?i)\b(comment|doc(s|string|ument)?|godoc|jsdoc|rustdoc|typo|spelling|wording|licen[cs]e|copyright|header|todo|` +
		`explain|describe|clarif|note|readme|deprecat)`)
)
