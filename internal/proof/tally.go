package proof

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/textutil"
)

// Tally is what a check's runners said of their tests.
type Tally struct {
	// Languages are those of the runners that spoke. With none, nothing is known of the check's tests.
	Languages []string `json:"languages,omitempty"`
	Passed    int      `json:"passed,omitempty"`
	Failed    int      `json:"failed,omitempty"`
	Skipped   int      `json:"skipped,omitempty"`
	// Names are those of the tests that passed, as far as they were given.
	Names []string `json:"names,omitempty"`
}

// Known reports whether any runner spoke.
func (t Tally) Known() bool { return len(t.Languages) > 0 }

const (
	mostNames   = 100_000
	longestLine = 1000
)

// reading is a Tally while its log is read.
type reading struct {
	Tally
	// unnamed counts the names at the end of Names that lack their package.
	unnamed int
}

func (r *reading) count(language string, passed, failed, skipped int) {
	if !slices.Contains(r.Languages, language) {
		r.Languages = append(r.Languages, language)
	}
	r.Passed, r.Failed, r.Skipped = r.Passed+passed, r.Failed+failed, r.Skipped+skipped
}

func (r *reading) name(name string) {
	if len(r.Names) < mostNames {
		r.Names, r.unnamed = append(r.Names, strings.Clone(strings.TrimSpace(name))), r.unnamed+1
	}
}

// runners read one line each. A script may start any of them, so each line is shown to all.
var runners = []func(*reading, string){readGo, readPytest, readUnittest, readNodeTest, readJest, readVitest, readMocha, readCargo, readExUnit}

// memberPrefix is what pnpm, turbo and bun put before each line of a workspace member's output.
var memberPrefix = regexp.MustCompile(`^[\w@][\w@./-]*[ :]test(?::\w+)?: `)

// Count reads a check's log. Where that names no runner, it looks for JUnit XML that the check has written in dir.
func Count(log, dir string, began time.Time) Tally {
	var r, other reading
	reused := false
	_ = job.Lines(log, func(line job.Line) { // a log that cannot be read says nothing
		if len(line.Text) > longestLine {
			return
		}
		text := strings.TrimSpace(textutil.Clean(string(line.Text)))
		text = strings.TrimSpace(text[len(memberPrefix.FindString(text)):])
		for _, read := range runners {
			read(&r, text)
		}
		readOthers(&other, text)
		reused = reused || strings.HasSuffix(text, "UP-TO-DATE") || strings.HasSuffix(text, "FROM-CACHE")
	})
	if reused { // Gradle has let earlier reports stand
		began = time.Time{}
	}
	if !r.Known() {
		r = reading{}
		readJUnit(&r, dir, began)
	}
	if !r.Known() {
		return other.Tally
	}
	return r.Tally
}

// counts returns the numbers in a summary such as "3 passed, 1 skipped", by the word that follows each.
func counts(summary string) map[string]int {
	found := map[string]int{}
	for _, pair := range counted.FindAllStringSubmatch(summary, -1) {
		found[pair[2]] += number(pair[1])
	}
	return found
}

var counted = regexp.MustCompile(`(\d+) ([a-z]+)`)

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // none is 0
	return n
}

// Talkative returns an environment in which the runners that would not name the tests that pass do so.
func Talkative(env []string) []string {
	return append(slices.Clip(env), "GOFLAGS="+strings.TrimSpace(goFlags(env)+" -test.v"),
		"PYTEST_ADDOPTS="+strings.TrimSpace("-rfEp "+environ.Get(env, "PYTEST_ADDOPTS")))
}

// lost returns the names that passed before and do not now.
func lost(before, now Tally) []string {
	if len(now.Names) == 0 && now.Passed > 0 {
		return nil
	}
	left := map[string]int{}
	for _, name := range now.Names {
		left[name]++
	}
	return slices.DeleteFunc(slices.Clone(before.Names), func(name string) bool {
		left[name]--
		return left[name] >= 0
	})
}
