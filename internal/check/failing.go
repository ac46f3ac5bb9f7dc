package check

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/textutil"
)

// A failure that is no test's is named too, so that a baseline cannot hide it.
const (
	buildFailed = "(the build failed)"
	unfinished  = "(the run did not finish)"
	unhandled   = "(an error outside any test)"
	tooMany     = "(more than 50,000 failures, too many to compare)"

	mostFailures = 50_000
	longestName  = 300
)

func isTest(name string) bool { return !strings.HasPrefix(name, "(") }

// failures collects the names of failed tests from a runner's output. A script may run any runner, so each line is
// shown to all.
type failures struct {
	names []string
	seen  map[string]bool
	roots *strings.Replacer

	goTests  []string // go test names the package after its tests
	jestFile string
	tapTest  string
	specFile string
	inSpec   bool
	crate    string
	inMocha  bool
	mocha    []string
}

// failuresIn reads a whole log in bounded memory. One that cannot be read names nothing, which is never tolerated.
func failuresIn(log, worktree string) []string {
	f := newFailures(worktree)
	if job.Lines(log, func(line job.Line) { f.read(string(line.Text)) }) != nil {
		return nil
	}
	return f.end()
}

func newFailures(worktree string) *failures {
	f := &failures{seen: map[string]bool{}, roots: strings.NewReplacer()}
	if worktree != "" {
		f.roots = strings.NewReplacer(disk.Real(worktree)+"/", "", worktree+"/", "")
	}
	return f
}

var (
	// workspacePrefix is what pnpm, turbo and bun put before each line of a member's output.
	workspacePrefix = regexp.MustCompile(`^([\w@][\w@./-]*)[ :]test(?::\w+)?: `)
	npmMember       = regexp.MustCompile(`^npm (?:error|ERR!) +(?:in )?workspace:? (@?[^@\s]+)`)
)

func (f *failures) read(line string) {
	line = strings.ReplaceAll(textutil.Clean(line), "\n", "") // Clean makes a carriage return a line end
	// A member that fails is named, in case it names no test while another has old failures.
	if found := workspacePrefix.FindStringSubmatch(line); found != nil {
		line = line[len(found[0]):]
		if line == "Failed" || strings.HasPrefix(line, "Exited with code") &&
			line != "Exited with code 0" {
			f.add("(" + found[1] + " failed)")
		}
	} else if found := npmMember.FindStringSubmatch(line); found != nil {
		f.add("(" + found[1] + " failed)")
	}
	trimmed := strings.TrimSpace(line)
	if trimmed == "" {
		return
	}
	f.readGo(line, trimmed)
	f.readPython(line)
	f.readJest(line, trimmed)
	f.readNode(trimmed)
	f.readMocha(trimmed)
	f.readCargo(trimmed)
	f.readExUnit(trimmed)
}

func (f *failures) end() []string {
	f.add(f.tapTest)
	for _, name := range f.goTests {
		f.add(name)
	}
	return f.names
}

func (f *failures) add(name string) {
	name = shortName(strings.TrimSpace(f.roots.Replace(name)))
	if len(f.names) >= mostFailures {
		name = tooMany
	}
	if name != "" && !f.seen[name] {
		f.seen[name] = true
		f.names = append(f.names, name)
	}
}

// shortName bounds a name, and keeps it apart from others that start the same.
func shortName(name string) string {
	if len(name) > longestName {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%s… %x", name[:longestName], sum[:4])
	}
	return strings.Clone(strings.ToValidUTF8(name, ""))
}

var (
	goTest    = regexp.MustCompile(`^--- FAIL: (\S+) \(`)
	goPackage = regexp.MustCompile(`^FAIL\t(\S+)(?:\t| (\[\w+ failed\]))`)
)

func (f *failures) readGo(line, trimmed string) {
	f.goTests = f.goTests[:min(len(f.goTests), mostFailures+1)]
	if found := goTest.FindStringSubmatch(trimmed); found != nil {
		f.goTests = append(f.goTests, shortName(found[1]))
	} else if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
		f.goTests = append(f.goTests, "(panic)") // the tests after it did not run
	} else if found := goPackage.FindStringSubmatch(line); found != nil {
		if len(f.goTests) == 0 {
			f.add(found[1] + " " + cmp.Or(found[2], "[failed outside a test]"))
		}
		for _, name := range f.goTests {
			f.add(found[1] + " " + name)
		}
		f.goTests = nil
	}
}

var (
	pytestLine   = regexp.MustCompile(`^(?:FAILED|ERROR) ([^\s:]+\.\w+(?:::[^\s\[]+(?:\[.*?\])?)?)(?: - |$)`)
	pytestAbort  = regexp.MustCompile(`^(!+ (Interrupted|KeyboardInterrupt|_pytest\.outcomes\.Exit)|INTERNALERROR>)`)
	unittestLine = regexp.MustCompile(`^(?:FAIL|ERROR|UNEXPECTED SUCCESS): ([\w.]+ \([\w.]+\).*)`)
)

func (f *failures) readPython(line string) {
	if found := pytestLine.FindStringSubmatch(line); found != nil {
		f.add(found[1])
	} else if found := unittestLine.FindStringSubmatch(line); found != nil {
		f.add(found[1])
	} else if pytestAbort.MatchString(line) {
		f.add(unfinished)
	}
}

var (
	jestFile   = regexp.MustCompile(`^FAIL +(.+?)(?: \([\d.]+ m?s[^)]*\))?$`)
	jestNoise  = regexp.MustCompile(`^(Console$|Validation Warning|Deprecation Warning)`)
	vitestLoad = regexp.MustCompile(`^.+ \[ .+ \]$`)
)

// readJest also reads Vitest, which puts the file and the test on one line.
func (f *failures) readJest(line, trimmed string) {
	if found := jestFile.FindStringSubmatch(trimmed); found != nil {
		f.jestFile = found[1]
		if strings.Contains(found[1], " > ") || vitestLoad.MatchString(found[1]) {
			f.add(found[1])
		}
	} else if strings.HasPrefix(trimmed, "PASS ") {
		f.jestFile = ""
	} else if name, ok := strings.CutPrefix(line, "  ● "); ok && f.jestFile != "" && !jestNoise.MatchString(name) {
		f.add(f.jestFile + " > " + name)
	} else if strings.HasPrefix(trimmed, "⎯") && strings.Contains(trimmed, " Unhandled Error") {
		f.add(unhandled)
	}
}

var (
	tapResult   = regexp.MustCompile(`^(not )?ok \d+ (?:- )?(.*)`)
	tapExcused  = regexp.MustCompile(`(?i) # (TODO|SKIP)`)
	tapLocation = regexp.MustCompile(`^location: '(?:file://)?(.+):\d+:\d+'$`)
	specFile    = regexp.MustCompile(`^test at (?:file://)?(.+):\d+:\d+$`)
	specTest    = regexp.MustCompile(`^✖ (.+) \([\d.]+ms\)$`)
)

// readNode reads node --test, which writes TAP in some versions and a summary for people in others.
func (f *failures) readNode(line string) {
	if found := tapResult.FindStringSubmatch(line); found != nil {
		f.add(f.tapTest)
		f.tapTest = ""
		if found[1] != "" && !tapExcused.MatchString(line) {
			f.tapTest = found[2]
		}
	} else if found := tapLocation.FindStringSubmatch(line); found != nil && f.tapTest != "" {
		f.add(found[1] + " > " + f.tapTest)
		f.tapTest = ""
	} else if line == "✖ failing tests:" {
		f.inSpec = true
	} else if found := specFile.FindStringSubmatch(line); found != nil {
		f.specFile = found[1] + " > "
	} else if found := specTest.FindStringSubmatch(line); found != nil && f.inSpec {
		f.add(f.specFile + found[1])
	}
}

var (
	mochaSummary = regexp.MustCompile(`^\d+ (failing|passing)\b`)
	mochaStart   = regexp.MustCompile(`^\d+\) (.+)`)
)

// readMocha reads the summary, where a name has a line for each suite and ends with a colon.
func (f *failures) readMocha(line string) {
	const deepest = 20
	if found := mochaSummary.FindStringSubmatch(line); found != nil {
		f.inMocha = found[1] == "failing"
	} else if found := mochaStart.FindStringSubmatch(line); found != nil && f.inMocha {
		f.mocha = []string{found[1]}
	} else if len(f.mocha) == deepest {
		f.mocha = []string{shortName(strings.Join(f.mocha, " > ")), line}
	} else if f.mocha != nil {
		f.mocha = append(f.mocha, line)
	}
	if f.mocha != nil && strings.HasSuffix(line, ":") {
		f.add(strings.TrimSuffix(strings.Join(f.mocha, " > "), ":"))
		f.mocha = nil
	}
}

var (
	cargoBinary = regexp.MustCompile(`^(?:Running .*[/\\]([\w-]+)-[0-9a-f]+\)?|Doc-tests (\S+))$`)
	cargoTest   = regexp.MustCompile(`^(?:test (.+?)(?: - should panic)? \.\.\. FAILED|---- (.+) stdout ----)$`)
	docTestLine = regexp.MustCompile(` \(line \d+\)`)
)

func (f *failures) readCargo(line string) {
	if found := cargoBinary.FindStringSubmatch(line); found != nil {
		f.crate = found[1] + found[2]
	} else if found := cargoTest.FindStringSubmatch(line); found != nil {
		f.add(f.crate + " " + docTestLine.ReplaceAllString(found[1]+found[2], ""))
	} else if strings.HasPrefix(line, "error: could not compile") {
		f.add(buildFailed)
	} else if strings.HasPrefix(line, "process didn't exit successfully") && !strings.HasSuffix(line, ": 101)") {
		f.add(unfinished)
	}
}

var exUnitTest = regexp.MustCompile(
	`^\d+\) ((?:test|doctest|property|feature) .+ \([A-Z][\w.]*\)|[\w.]+: failure on setup_all)`)

func (f *failures) readExUnit(line string) {
	if found := exUnitTest.FindStringSubmatch(line); found != nil && !f.inMocha {
		f.add(found[1])
	} else if strings.HasPrefix(line, "== Compilation error") {
		f.add(buildFailed)
	}
}
