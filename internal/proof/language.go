package proof

import "regexp"

// language is what proof knows of the tests that are written in one.
type language struct {
	name string
	// source matches its files, and cases those among them that a runner collects, and that can be left out of a run.
	source, cases *regexp.Regexp
	// block matches the first line of a test or a group of tests, and inline the start of the tests within a source file.
	block, inline *regexp.Regexp
	// single matches the first line of one test, and off is what that becomes for the test not to run.
	single *regexp.Regexp
	off    string
	// together says that the test files of a folder need each other.
	together bool
	// only, if set, returns what to add to a variable to run no more than the tests in these texts.
	only func(texts []string) (variable, more string)
	// mustFail is a test to add to the end of a file. It fails unless the runner or an assertion no longer can.
	mustFail string
}

var python = &language{
	name: "python", source: regexp.MustCompile(`\.py$`), cases: regexp.MustCompile(`(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$`),
	block:  regexp.MustCompile(`^\s*((async )?def test|class \w*Test|class \w+\(.*TestCase)`),
	single: regexp.MustCompile(`^(\s*(?:async )?def )test`), off: "${1}off_test",
	mustFail: `

import unittest as pawl_unittest


class TestPawlMustFail(pawl_unittest.TestCase):
    def test_must_fail(self):
        for name, values in [("assertEqual", (1, 2)), ("assertTrue", (0,)), ("assertFalse", (1,)), ("assertIn", (1, [])),
                             ("assertIs", (1, None)), ("assertAlmostEqual", (1, 2)), ("assertNotEqual", (1, 1))]:
            try:
                getattr(self, name)(*values)
                return
            except AssertionError:
                pass
        assert False, "planted by pawl"
`,
}

var javascript = &language{
	name: "javascript", source: regexp.MustCompile(`\.[cm]?[jt]sx?$`),
	cases:  regexp.MustCompile(`([._-](test|spec)|(^|/)test(-[^/]+)?|(^|/)(test|__tests__)/[^/]+)\.[cm]?[jt]sx?$`),
	block:  regexp.MustCompile(`^\s*(it|test|describe|suite)(\.each)?\(`),
	single: regexp.MustCompile(`^(\s*(?:it|test))\(`), off: "${1}.skip(",
	mustFail: `
;(typeof it === "function" ? it : test)("pawl: must fail", () => {
  const probes = []
  if (typeof assert !== "undefined") {
    for (const name of ["ok", "equal", "strictEqual", "deepEqual", "deepStrictEqual"]) {
      probes.push(() => assert[name](0, 1))
    }
  }
  if (typeof expect === "function") {
    probes.push(() => expect(0).toBe(1), () => expect(0).toEqual(1), () => expect(0).to.equal(1))
  }
  for (const probe of probes) {
    try { probe(); return } catch (failure) {}
  }
  throw new Error("planted by pawl")
})
`,
}

// unknown stands for every other language. Its tests are never left out, since runners list them in their own ways.
var unknown = &language{
	name: anyLanguage, cases: regexp.MustCompile(`$^`),
	source: regexp.MustCompile(`\.(java|kts?|scala|cs|fs|swift|rb|php|c|cc|cpp|h|hpp|m|dart|lua|sh|bats|pl|vue|svelte)$`),
	block:  regexp.MustCompile(`^\s*(@Test\b|\[(Fact|Test|TestMethod)\]|(it|describe|context) ['"]|def test|(public )?func(tion)? test|@test )`),
}

func languageOf(path string) *language {
	for _, l := range []*language{golang, python, javascript, rust, elixir, unknown} {
		if l.source.MatchString(path) {
			return l
		}
	}
	return nil
}

var (
	// testData matches the files of which tests may read every byte, whatever their language.
	testData = regexp.MustCompile(`(^|/)(test[-_]?data|fixtures|goldens?|expected|snapshots|__fixtures__|__snapshots__)/|` +
		`\.(snap|ambr)$|\.(golden|expected|approved)(\.\w+)?$`)
	testPath = regexp.MustCompile(`(^|/)(tests?|__tests__|__mocks__|[\w.]+\.Tests?)/|` +
		`(^|/)spec/.*\.(rb|[jt]sx?)$|\.bats$|(^|/)(conftest\.py|tests\.rs|test_[^/]+\.(rb|c|cpp|sh))$|` +
		`_(test|spec)\.(rb|rs|c|cc|cpp|dart|sh)$|Tests?\.(java|kt|cs|php|swift)$`)
	// inert matches what a new test may need without being about it: documents, and lists of dependencies.
	inert = regexp.MustCompile(`\.(md|mdx|rst|adoc|lock|sum)$|(^|/)(docs?|\.github)/|(^|/)(README|LICENSE|CHANGE|HISTORY|NEWS)[^/]*$|` +
		`(^|/)(go\.mod|package(-lock)?\.json|pnpm-lock\.yaml|Cargo\.toml|pyproject\.toml|requirements[^/]*\.txt|mix\.exs|Gemfile|pom\.xml|` +
		`composer\.json|\.gitignore)$`)
)

// IsCase reports whether a file is one that a runner collects. A failing test can be planted in it.
func IsCase(path string) bool {
	l := languageOf(path)
	return l != nil && l.cases.MatchString(path)
}

// IsTest reports whether a file is a test, or serves tests.
func IsTest(path string) bool {
	return IsCase(path) || testPath.MatchString(path) || testData.MatchString(path)
}
