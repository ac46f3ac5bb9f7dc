package proof

import (
	"regexp"
	"slices"
	"strings"
)

// This file tells which tests of a file have changed, to spare the others a run.

var (
	word = regexp.MustCompile(name)
	// loose matches the lines that do nothing by themselves.
	loose        = regexp.MustCompile(`^\s*([\])};]*|end)\s*$`)
	decorator    = regexp.MustCompile(`^\s*(@|#\[)`)
	continuation = regexp.MustCompile(`^(\s|@|#\[|(async )?fn )`)
)

// blocks divides a test file at the start of each test. The first block is what precedes them.
func blocks(path, text string) [][]string { return blocksOf(languageOf(path), bareLines(path, text)) }

func blocksOf(l *language, lines []string) [][]string {
	found := [][]string{nil}
	for _, line := range lines {
		if l != nil && l.block.MatchString(line) {
			found = append(found, nil)
		}
		if !loose.MatchString(line) {
			found[len(found)-1] = append(found[len(found)-1], line)
		}
	}
	return found
}

// spills reports whether a block ends in lines that are not its test's.
func spills(block []string) bool {
	depth := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	return slices.ContainsFunc(block[1:], func(line string) bool { return depth(line) <= depth(block[0]) && !strings.Contains(line, "fn ") })
}

// patches matches what a test file does to the others of its process by being loaded.
var patches = regexp.MustCompile(`(?m)^(\w+(\.\w+|\[.*\])+ *= |setattr\(|[\w.]*patch.*\.start\(|func (init|TestMain)\(|(before|beforeEach)\()|autouse|\.assert\w* *= *[^=]`)

// plain reports whether a new block is a test and no more, and so leaves the others as they were.
func plain(block []string) bool {
	own := slices.DeleteFunc(slices.Clone(block), func(line string) bool { return line != block[0] && decorator.MatchString(line) })
	return !slices.ContainsFunc(block[1:], func(line string) bool { return !continuation.MatchString(line) }) && !spills(own) &&
		!patches.MatchString(strings.Join(block, "\n"))
}

// onlyAdds reports whether the file's old tests are all as they were, and so have just run.
func (c Change) onlyAdds() bool {
	if c.Added || languageOf(c.Path) == nil || c.After == "" || testData.MatchString(c.Path) {
		return c.Added && !patches.MatchString(c.After)
	}
	before, after := blocks(c.Path, c.Before), blocks(c.Path, c.After)
	starts, next := map[string]bool{}, 1
	for _, block := range before[1:] {
		starts[block[0]] = true
	}
	for i, block := range after[1:] {
		if next < len(before) && slices.Equal(block, before[next]) {
			if i > 0 && spills(after[i]) && !slices.Equal(after[i], before[next-1]) { // such as a new decorator
				return false
			}
			next++
		} else if starts[block[0]] && languageOf(c.Path) == python || !plain(block) { // the first would hide the old one
			return false
		}
	}
	return next == len(before) && onlyImports(c.Path, c.Before, c.After)
}

// withoutSame returns a test file with those tests turned off that are the same in its other version. If anything has changed
// that tests may share, all stay on.
func withoutSame(path, text, other string) string {
	l, ours, theirs := languageOf(path), blocks(path, text), blocks(path, other)
	key := func(block []string) string { return strings.Join(block, "\n") }
	surplus, starts := map[string]int{}, [2]map[string]bool{{}, {}}
	for side, version := range [][][]string{ours[1:], theirs[1:]} {
		for _, block := range version {
			surplus[key(block)], starts[side][block[0]] = surplus[key(block)]+1-2*side, true
		}
	}
	shared := func(block []string) bool {
		return surplus[key(block)] != 0 && (!l.single.MatchString(block[0]) && starts[0][block[0]] && starts[1][block[0]] || spills(block))
	}
	if l.single == nil || !onlyImports(path, text, other) && !onlyImports(path, other, text) ||
		slices.ContainsFunc(slices.Concat(ours[1:], theirs[1:]), shared) || !slices.ContainsFunc(ours[1:], func(block []string) bool { return surplus[key(block)] != 0 }) {
		return text
	}
	return turnOff(path, text, func(at int) bool { return at < len(ours) && surplus[key(ours[at])] == 0 })
}

// turnOff returns a test file in which the chosen blocks do not run.
func turnOff(path, text string, chosen func(block int) bool) string {
	var quiet strings.Builder
	l, at, bare := languageOf(path), 0, bareLines(path, text)
	for i, line := range strings.SplitAfter(text, "\n") {
		if l.block.MatchString(bare[i]) {
			if at++; l.single != nil && chosen(at) {
				line = l.single.ReplaceAllString(line, l.off)
			}
		}
		quiet.WriteString(line)
	}
	return quiet.String()
}
