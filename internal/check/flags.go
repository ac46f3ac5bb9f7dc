package check

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const longestLine = 2000

const mostFlags = 50

var (
	// testFile matches the names that runners take for tests.
	testFile = regexp.MustCompile(`(^|/)test_[^/]+\.(py|rb|c|cpp)$|_(test|spec)\.(go|py|exs|rb|rs|c|cc|cpp|[jt]s)$|` +
		`\.(test|spec)\.[cm]?[jt]sx?$|Tests?\.(java|kt|cs|php|swift)$`)
	inTestDir = regexp.MustCompile(`(^|/)(tests?|spec|__tests__)(/.*)?\.(py|[cm]?[jt]sx?|rs|exs|rb|sh|bats|go|java)$`)
	testName  = regexp.MustCompile(`^\s*(?:func (?:\(.*\) )?((?:Test|Fuzz|Example)\w*)\(|(?:async )?def (test\w*)\(|` +
		`(?:[xf]?(?:it|test)(?:\.\w+)?|t\.Run|property)[( ]\s*(?:"(.*?)"|'(.*?)'|` + "`(.*?)`" + `))`)
	rustTest     = regexp.MustCompile(`^\s*#\[(\w+::)?(test|rstest)\b`)
	rustFunction = regexp.MustCompile(`\bfn (\w+)`)
	skipMark     = regexp.MustCompile(`\b[tbfs]\.Skip(f|Now)?\(|\.T\(\)\.Skip|^//go:build ignore|` +
		`\bpytest\.(mark\.)?(skip|skipif|xfail|importorskip)\b|@(unittest\.)?(skip(If|Unless)?|expectedFailure)\b|` +
		`\.skipTest\(|\bSkipTest\b|\b(it|test|describe|suite|context|this|t)(\.\w+)?\.(skip|skipIf|only|todo|fixme)\b|` +
		`^\s*(xit|xtest|xdescribe|fit|fdescribe)\(|[{,]\s*(skip|todo|only):\s*(true|["'])|#\[ignore\b|` +
		`@(tag|moduletag|describetag) (:skip|skip:)|@(Disabled|Ignore)\b`)
	hunkHeader = regexp.MustCompile(`^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@`)
)

func holdsTests(file string) bool { return testFile.MatchString(file) || inTestDir.MatchString(file) }

// Flags reads a unified diff and names what a reviewer should see: deleted test files and tests, and new skips.
// A test that only moved is not reported.
func Flags(diff io.Reader) []string {
	d := diffReader{added: map[string]int{}, unskipped: map[string]int{}}
	lines := bufio.NewReaderSize(diff, longestLine)
	for continued := false; ; {
		line, more, err := lines.ReadLine()
		if err != nil {
			break
		}
		if !continued {
			d.read(string(line))
		}
		continued = more
	}
	return d.flags()
}

type finding struct{ file, text string }

type diffReader struct {
	from, to string
	// old and new count the lines that are left in the hunk.
	old, new int
	// oldRust and newRust say that the next function on that side is a test.
	oldRust, newRust bool

	files            []string
	removed, skips   []finding
	added, unskipped map[string]int
}

func (d *diffReader) read(line string) {
	if d.old > 0 || d.new > 0 {
		d.readHunk(line)
		return
	}
	if found := hunkHeader.FindStringSubmatch(line); found != nil {
		d.old, _ = strconv.Atoi(cmp.Or(found[1], "1")) // the pattern admits digits only
		d.new, _ = strconv.Atoi(cmp.Or(found[2], "1"))
		d.oldRust, d.newRust = false, false
	} else if name, ok := strings.CutPrefix(line, "--- "); ok {
		d.from = strings.TrimPrefix(diffPath(name), "a/")
	} else if name, ok := strings.CutPrefix(line, "+++ "); ok {
		d.to = strings.TrimPrefix(diffPath(name), "b/")
		if d.to == "/dev/null" && holdsTests(d.from) {
			d.files = append(d.files, "deleted test file "+d.from)
		}
	} else if name, ok := strings.CutPrefix(line, "rename from "); ok {
		d.from = diffPath(name)
	} else if name, ok := strings.CutPrefix(line, "rename to "); ok {
		d.to = diffPath(name)
		if testFile.MatchString(d.from) && !testFile.MatchString(d.to) || holdsTests(d.from) && !holdsTests(d.to) {
			d.files = append(d.files, fmt.Sprintf("test file %s renamed to %s, which is no test's name", d.from, d.to))
		}
	}
}

func diffPath(name string) string {
	name, _, _ = strings.Cut(name, "\t")
	if unquoted, err := strconv.Unquote(name); err == nil {
		return unquoted
	}
	return name
}

func (d *diffReader) readHunk(line string) {
	line = cmp.Or(line, " ")
	text := line[1:]
	switch line[0] {
	case '-':
		d.old--
		gone := d.to == "/dev/null" && holdsTests(d.from) // already reported as a whole
		if name := testIn(d.from, text, &d.oldRust); name != "" && !gone && len(d.removed) < mostFailures {
			d.removed = append(d.removed, finding{d.from, name})
		}
		if skipIn(d.from, text) {
			d.unskipped[strings.TrimSpace(text)]++
		}
	case '+':
		d.new--
		if name := testIn(d.to, text, &d.newRust); name != "" {
			d.added[name]++
		}
		if skipIn(d.to, text) && len(d.skips) < mostFailures {
			d.skips = append(d.skips, finding{d.to, strings.TrimSpace(text)})
		}
	case ' ':
		d.old, d.new = d.old-1, d.new-1
		// A Rust function that stays but loses its attribute is no longer a test.
		if was, is := testIn(d.from, text, &d.oldRust), testIn(d.to, text, &d.newRust); was != "" && is == "" {
			d.removed = append(d.removed, finding{d.from, was})
		}
	}
}

// testIn returns the name of the test that a line starts. In Rust that takes two lines, and pending links them.
func testIn(file, line string, pending *bool) string {
	if path.Ext(file) == ".rs" {
		*pending = *pending || rustTest.MatchString(line)
		if found := rustFunction.FindStringSubmatch(line); found != nil && *pending {
			*pending = false
			return found[1]
		}
		return ""
	}
	if found := testName.FindStringSubmatch(line); found != nil && holdsTests(file) {
		return cmp.Or(found[1:]...)
	}
	return ""
}

func skipIn(file, line string) bool {
	return (path.Ext(file) == ".rs" || path.Base(file) == "conftest.py" || holdsTests(file)) && skipMark.MatchString(line)
}

func (d *diffReader) flags() []string {
	flags := slices.Clone(d.files)
	for _, test := range d.removed {
		d.added[test.text]--
		if d.added[test.text] < 0 {
			flags = append(flags, fmt.Sprintf("deleted test %q in %s", test.text, test.file))
		}
	}
	for _, skip := range d.skips {
		d.unskipped[skip.text]--
		if d.unskipped[skip.text] < 0 {
			flags = append(flags, fmt.Sprintf("new skip in %s: %.120s", skip.file, skip.text))
		}
	}
	if len(flags) > mostFlags {
		return append(flags[:mostFlags], fmt.Sprintf("and %d more deleted or skipped tests", len(flags)-mostFlags))
	}
	return flags
}
