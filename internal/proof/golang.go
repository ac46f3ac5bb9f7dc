package proof

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/textutil"
)

var golang = &language{
	name: "go", source: regexp.MustCompile(`\.go$`), cases: regexp.MustCompile(`_test\.go$`),
	block:  regexp.MustCompile(`^func (?:Test|Fuzz|Example|Benchmark)\w*\(`),
	single: regexp.MustCompile(`^func Test([^M]|M[^a]|Ma[^i])`), off: "func offTest${1}",
	together: true, only: goOnly,
	mustFail: "\nfunc TestPawlMustFail(t *testing.T) { t.Fatal(\"planted by pawl\") }\n",
}

var (
	goResult  = regexp.MustCompile(`^--- (PASS|FAIL|SKIP): (\S+) \(`)
	goPackage = regexp.MustCompile(`^(?:ok  |FAIL)\t(\S+)\t`)
	goEvent   = regexp.MustCompile(`^=== (?:RUN|CONT|NAME|PAUSE) *(\S*)`)
	goTest    = regexp.MustCompile(`(?m)^func (\([^)]*\) )?((?:Test|Fuzz|Example)\w*)\(`)
)

func readGo(r *reading, line string) {
	if strings.HasPrefix(line, `{"Time":`) { // go test -json
		line = strings.TrimSpace(gjson.Get(line, "Output").String())
	}
	if found := goResult.FindStringSubmatch(line); found != nil {
		switch found[1] {
		case "PASS":
			r.count(golang.name, 1, 0, 0)
			r.name(found[2])
		case "FAIL":
			r.count(golang.name, 0, 1, 0)
		default:
			r.count(golang.name, 0, 0, 1)
		}
	} else if found := goPackage.FindStringSubmatch(line); found != nil {
		for i := len(r.Names) - r.unnamed; i < len(r.Names); i++ {
			r.Names[i] += " in " + found[1]
		}
		r.unnamed = 0
	}
}

// goFlags returns the user's, which the variable hides if `go env -w` set them.
func goFlags(env []string) string {
	if flags := environ.Get(env, "GOFLAGS"); flags != "" {
		return flags
	}
	home := environ.Get(env, "HOME")
	folder := cmp.Or(environ.Get(env, "XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	if runtime.GOOS == "darwin" {
		folder = filepath.Join(home, "Library", "Application Support")
	}
	text, _ := os.ReadFile(cmp.Or(environ.Get(env, "GOENV"), filepath.Join(folder, "go", "env")))
	for line := range strings.Lines(string(text)) {
		if flags, found := strings.CutPrefix(line, "GOFLAGS="); found {
			return strings.TrimSpace(flags)
		}
	}
	return ""
}

// goOnly chooses the tests in these texts, since a package's files cannot be left out one by one.
func goOnly(texts []string) (variable, more string) {
	var names []string
	for _, text := range texts {
		tests := goTest.FindAllStringSubmatch(text, -1)
		if len(tests) == 0 { // helpers, which any test may use
			return "", ""
		}
		for _, test := range tests {
			if test[1] != "" || test[2] == "TestMain" {
				return "", ""
			}
			names = append(names, test[2])
		}
	}
	return "GOFLAGS", "-run=^(" + strings.Join(names, "|") + ")$"
}

// Excerpt returns the end of a log without what Talkative added to it, and whether it added anything.
func Excerpt(log string, size int) (text string, trimmed bool) {
	var kept []byte
	// pending has the output of the Go tests that have not ended.
	pending, running := map[string][]byte{}, ""
	add := func(to []byte, more ...byte) []byte {
		if to = append(to, more...); len(to) > 4*size {
			to = slices.Clone(to[len(to)-size:])
		}
		return to
	}
	flush := func() {
		for _, name := range slices.Sorted(maps.Keys(pending)) {
			kept = add(kept, pending[name]...)
		}
		clear(pending)
		running = ""
	}
	_ = job.Lines(log, func(read job.Line) {
		line := string(read.Text) + "\n"
		if event := goEvent.FindStringSubmatch(line); event != nil {
			running, trimmed = event[1], true
		} else if result := goResult.FindStringSubmatch(strings.TrimSpace(line)); result != nil {
			if result[1] == "FAIL" {
				kept = add(add(kept, []byte(line)...), pending[result[2]]...)
			}
			delete(pending, result[2])
			running = ""
		} else if pytestPassed.MatchString(line) {
			trimmed = true
		} else if running != "" && !goPackage.MatchString(line) && !strings.HasPrefix(line, "panic: ") {
			pending[running] = add(pending[running], []byte(line)...)
		} else {
			flush()
			kept = add(kept, []byte(line)...)
		}
	})
	flush()
	return textutil.Clean(strings.ToValidUTF8(string(kept[max(0, len(kept)-size):]), "")), trimmed
}
