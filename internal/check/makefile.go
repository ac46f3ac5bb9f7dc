package check

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// makefileNames are in the order in which make looks for them.
var makefileNames = []string{"GNUmakefile", "makefile", "Makefile"}

// makefile is as much of a Makefile as can be read without running it.
type makefile struct {
	rules     map[string]*makeRule
	variables map[string]string
	includes  []string
	first     string
	// unexpanded says that some targets are named by variables too deep or too long to follow.
	unexpanded bool
}

type makeRule struct {
	needs []string
	// recipes has several entries where conditions choose between them, or a later one overrides.
	recipes [][]string
}

var (
	makeAssignment = regexp.MustCompile(`^(?:(?:export|override)\s+)*([^\s:#=+?!]+)\s*(:*=|[+?!]=)\s*(.*)$`)
	makeRuleLine   = regexp.MustCompile(`^([^\s:=#][^:=#]*?)\s*(::?)\s*([^;#]*)(?:;(.*)|#.*)?$`)
	makeInclude    = regexp.MustCompile(`^[-s]?include\s+([^#]+)`)
	makeCondition  = regexp.MustCompile(`^(ifn?eq|ifn?def|else|endif)\b`)
	makeReference  = regexp.MustCompile(`\$[({]([\w.-]+)[)}]`)
)

func parseMakefile(text string) makefile {
	m := makefile{rules: map[string]*makeRule{}, variables: map[string]string{}}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\\\n", " ")
	var open []*makeRule
	var started, defining bool
	recipe := func(line string) {
		for _, r := range open {
			if !started || len(r.recipes) == 0 {
				r.recipes = append(r.recipes, nil)
			}
			r.recipes[len(r.recipes)-1] = append(r.recipes[len(r.recipes)-1], line)
		}
		started = true
	}
	for line := range strings.SplitSeq(text, "\n") {
		trimmed := strings.TrimSpace(line)
		defining = defining && trimmed != "endef" || strings.HasPrefix(line, "define ")
		if defining {
			continue
		}
		if trimmed == "" || trimmed[0] == '#' || line[0] != '\t' && makeCondition.MatchString(trimmed) {
			continue
		}
		if line[0] == '\t' && open != nil {
			recipe(trimmed)
			continue
		}
		open, started = nil, false
		if found := makeAssignment.FindStringSubmatch(trimmed); found != nil {
			m.assign(found[1], found[2], found[3])
		} else if found := makeInclude.FindStringSubmatch(trimmed); found != nil {
			m.includes = append(m.includes, strings.Fields(found[1])...)
		} else if found := makeRuleLine.FindStringSubmatch(trimmed); found != nil && !strings.Contains(found[3], "=") {
			open, started = m.declare(found[1], found[3]), found[2] == "::"
			if strings.Contains(trimmed, ";") && !strings.Contains(trimmed, "#") || found[4] != "" {
				recipe(strings.TrimSpace(found[4]))
			}
		}
	}
	return m
}

func (m *makefile) assign(name, operator, value string) {
	value, _, _ = strings.Cut(value, "#")
	old, set := m.variables[name]
	switch {
	case operator == "+=":
		value = old + " " + value
	case operator == "?=" && set:
		value = old
	}
	m.variables[name] = strings.TrimSpace(value)
}

func (m *makefile) declare(targets, needs string) []*makeRule {
	var rules []*makeRule
	targets, needed := m.expand(targets), strings.Fields(m.expand(needs))
	m.unexpanded = m.unexpanded ||
		slices.ContainsFunc(makeReference.FindAllStringSubmatch(targets, -1), func(found []string) bool {
			return m.variables[found[1]] != ""
		})
	for _, target := range strings.Fields(targets) {
		if m.rules[target] == nil {
			m.rules[target] = &makeRule{}
		}
		if m.first == "" && target[0] != '.' && !strings.Contains(target, "%") {
			m.first = target
		}
		m.rules[target].needs = append(m.rules[target].needs, needed...)
		rules = append(rules, m.rules[target])
	}
	return rules
}

// expand replaces the variables that the file sets, to a depth and size that no honest file reaches.
func (m makefile) expand(text string) string {
	room := 1 << 16
	for range 4 {
		text = makeReference.ReplaceAllStringFunc(text, func(reference string) string {
			if value, ok := m.variables[reference[2:len(reference)-1]]; ok && len(value) <= room {
				room -= len(value)
				return value
			}
			return reference
		})
	}
	return text
}

// goals returns the targets that a call of make asks of file; "" is the default one.
func (c call) goals(file string) []string {
	if !slices.Contains([]string{"make", "gmake", "$MAKE"}, c.program()) {
		return nil
	}
	if dir, ok := c.option("-C", "--directory"); ok {
		c.dir = cmp.Or(c.resolve(dir), unknown)
	}
	named, ok := c.option("-f", "--file", "--makefile")
	included := path.Ext(file) == ".mk" && within(c.dir, file)
	if ok && c.resolve(named) != file || !ok && path.Dir(file) != c.dir && !included {
		return nil
	}
	goals := slices.DeleteFunc(c.operands("-C", "--directory", "-f", "--file", "--makefile"), func(arg string) bool {
		return strings.Contains(arg, "=") || strings.Trim(arg, "0123456789"+unknown) == ""
	})
	if len(goals) == 0 {
		return []string{""}
	}
	return goals
}

func weakenedMakefile(started []call, file string, before, after []byte) string {
	old, now := parseMakefile(string(before)), parseMakefile(string(after))
	var targets []string
	for _, c := range started {
		targets = append(targets, c.goals(file)...)
	}
	if len(targets) == 0 {
		return ""
	}
	if how := old.loosenedBy(now); how != "" {
		return how
	}
	seen := map[string]bool{}
	for ; len(targets) > 0; targets = targets[1:] {
		target := targets[0]
		if target == "" {
			target = old.goal()
			if rule := now.rules[now.goal()]; now.goal() != target && (rule == nil || !slices.Contains(rule.needs, target)) {
				return fmt.Sprintf("the default target is no longer %q", target)
			}
		}
		if seen[target] || old.rules[target] == nil || len(lost([]string{target}, nil)) == 0 {
			continue
		}
		seen[target] = true
		if how := old.guttedIn(now, target); how != "" {
			return how
		}
		targets = append(targets, old.rules[target].needs...)
		for _, line := range slices.Concat(old.rules[target].recipes...) {
			for _, words := range commandWords(strings.TrimLeft(line, "@+- ")) {
				targets = append(targets, call{dir: path.Dir(file), args: words}.goals(file)...)
			}
		}
	}
	return ""
}

func (m makefile) goal() string { return cmp.Or(m.variables[".DEFAULT_GOAL"], m.first) }

var ignoringFlags = regexp.MustCompile(`(^|\s)(-?[a-z]*[intq][a-z]*|--(ignore-errors|dry-run|just-print|touch))(\s|$)`)

// loosenedBy names a change that makes every recipe of the file succeed.
func (m makefile) loosenedBy(now makefile) string {
	if now.rules[".IGNORE"] != nil && m.rules[".IGNORE"] == nil {
		return ".IGNORE was added, and hides failures of recipes"
	}
	if ignoringFlags.MatchString(now.variables["MAKEFLAGS"]) && !ignoringFlags.MatchString(m.variables["MAKEFLAGS"]) {
		return "MAKEFLAGS now skips recipes or hides their failures"
	}
	shell := now.variables["SHELL"]
	if shell != m.variables["SHELL"] && shell != "" && !slices.ContainsFunc(strings.Fields(shell), func(word string) bool {
		return slices.Contains(shells, path.Base(word))
	}) {
		return "SHELL is no longer a shell that runs the recipes"
	}
	return ""
}

// guttedIn names what a target has lost.
func (m makefile) guttedIn(now makefile, target string) string {
	old, rule := m.rules[target], now.rules[target]
	if rule == nil {
		return fmt.Sprintf("the target %q was removed", target)
	}
	if gone := lost(old.needs, rule.needs); len(gone) > 0 {
		return fmt.Sprintf("%q was taken from the prerequisites of %q", gone[0], target)
	}
	if m.phony(target) && !now.phony(target) {
		return fmt.Sprintf("%q is no longer .PHONY, so make may skip its recipe", target)
	}
	for i, recipe := range old.recipes {
		lines := slices.Concat(rule.recipes...)
		if i == len(old.recipes)-1 && len(rule.recipes) > 0 {
			lines = rule.recipes[len(rule.recipes)-1] // make runs only the last
		}
		for _, line := range recipe {
			if !slices.ContainsFunc(append(lines, ""), func(other string) bool { return m.keeps(line, now, other) }) {
				return fmt.Sprintf("the line `%s` was removed or weakened in the recipe of %q", line, target)
			}
		}
	}
	return ""
}

func (m makefile) phony(target string) bool {
	return m.rules[".PHONY"] != nil && slices.Contains(m.rules[".PHONY"].needs, target)
}

// keeps reports whether other, a line of the file now, does what line did in m.
func (m makefile) keeps(line string, now makefile, other string) bool {
	ignored := func(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, "@+ "), "-") }
	if ignored(line) {
		return true
	}
	if ignored(other) {
		return false
	}
	line, other = strings.TrimLeft(line, "@+ "), strings.TrimLeft(other, "@+ ")
	if !keeps(line, other) {
		return keeps(m.expand(line), now.expand(other)) // the same command, moved into variables
	}
	// Flags and versions may change. The program, and lists of tests, may not.
	for _, found := range makeReference.FindAllStringSubmatchIndex(line, -1) {
		reference, name := line[found[0]:found[1]], line[found[2]:found[3]]
		was, is := m.expand(reference), now.expand(reference)
		if testWord.MatchString(name) && was != reference && !keeps("x "+was, "x "+is) {
			return false
		}
		if found[0] == 0 && (idle.MatchString(is) && !idle.MatchString(was) || !keeps("x", "x "+is) && was != is) {
			return false
		}
	}
	return true
}
