package proof

import (
	"regexp"
	"slices"
	"strings"
)

const (
	quoted = `"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`
	// exampleOutput is what a Go example must print.
	exampleOutput = `//\s*(?i:(?:unordered )?output:).*(?:\n\s*//.*)*`
)

var (
	// slashPart and hashPart match comments, and the values in which the same signs start none.
	slashPart = regexp.MustCompile(exampleOutput + "|`[^`]*`|" + quoted + `|\\.|(//.*|/\*(?s:.*?)(?:\*/|$))`)
	hashPart  = regexp.MustCompile(`(?s:""".*?"""|'''.*?''')|` + quoted + `|(?m:^|[ \t])(#.*)`)
	docstring = regexp.MustCompile(`(?s)(^|:\r?\n)\s*""".*?"""`)
	usesHash  = regexp.MustCompile(`\.(py|rb|exs?|sh|bats|pl)$`)
	// directive matches the comments that a tool obeys.
	directive = regexp.MustCompile(`^(#!|//go:|// ?\+build|//export|/// <)|noqa|nolint|eslint|@ts-|type: ?ignore|pylint|frozen_string|coding[:=]`)
)

// lineInValue ends a line within a value, so that the next neither is blank nor starts or ends a test.
var lineInValue = "¶\n" + strings.Repeat(" ", 32) + "¶"

// bareLines returns a file's lines without their comments, each in its place.
func bareLines(path, text string) []string {
	part := slashPart
	if usesHash.MatchString(path) {
		part = hashPart
	}
	var bare strings.Builder
	at := 0
	for _, m := range part.FindAllStringSubmatchIndex(text, -1) {
		if m[2] < 0 {
			bare.WriteString(text[at:m[0]] + strings.ReplaceAll(text[m[0]:m[1]], "\n", lineInValue))
			at = m[1]
			continue
		}
		comment := text[m[2]:m[3]]
		if directive.MatchString(comment) || strings.HasPrefix(comment, "/*") && !strings.HasSuffix(comment, "*/") {
			continue
		}
		bare.WriteString(text[at:m[2]] + strings.Repeat("\n", strings.Count(comment, "\n")))
		at = m[1]
	}
	lines := strings.Split(bare.String()+text[at:], "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t\r")
	}
	return lines
}

// onlyComments reports whether nothing else has changed.
func (c Change) onlyComments() bool {
	code := func(text string) []string {
		if languageOf(c.Path) == python && !strings.Contains(text, ">>>") {
			text = docstring.ReplaceAllString(text, "$1")
		}
		return slices.DeleteFunc(bareLines(c.Path, text), func(line string) bool { return line == "" })
	}
	return languageOf(c.Path) != nil && !testData.MatchString(c.Path) &&
		!c.Added && !c.Deleted && c.Before != c.After && slices.Equal(code(c.Before), code(c.After))
}
