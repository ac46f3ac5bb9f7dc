package proof

import (
	"slices"
	"strings"
)

// outline is a test file taken apart, without its comments.
type outline struct {
	// imports are the words of its imports, and parts the blocks of the rest.
	imports map[string]bool
	parts   []part
}

type part struct {
	lines []string
	// shape is its text without its names, but with the quoted values that it may expect.
	shape string
	names []string
}

func outlineOf(path, text string) outline {
	o := outline{imports: map[string]bool{}}
	imported, lines := cutImports(bareLines(path, text))
	mark(o.imports, imported...)
	for i, block := range blocksOf(languageOf(path), lines) {
		p := part{lines: block}
		var shape strings.Builder
		for n, line := range block {
			shape.WriteString(strings.Join(strings.Fields(word.ReplaceAllString(line, "_")), ""))
			if i == 0 || n > 0 { // a test's title is no value
				shape.WriteString(strings.Join(value.FindAllString(message.ReplaceAllString(line, ""), -1), ""))
			}
			p.names = append(p.names, word.FindAllString(line, -1)...)
		}
		p.shape = shape.String()
		o.parts = append(o.parts, p)
	}
	return o
}

// beside returns the names of two versions in pairs, if the second differs in nothing else but plain new tests.
func (o outline) beside(now outline) (was, is []string, same bool) {
	old := o.parts
	for i, p := range now.parts {
		switch {
		case len(old) > 0 && p.shape == old[0].shape && len(p.names) == len(old[0].names):
			was, is, old = append(was, old[0].names...), append(is, p.names...), old[1:]
		case i == 0 || !plain(p.lines) || len(old) > 0 && slices.ContainsFunc(p.lines[1:], decorator.MatchString):
			return nil, nil, false
		}
	}
	return was, is, len(old) == 0
}

// likeness is the same for a file that was deleted and the one that it has become.
func (c Change) likeness() string {
	if c.Before+c.After == "" || testData.MatchString(c.Path) {
		return c.Blob
	}
	var shape strings.Builder
	for _, p := range outlineOf(c.Path, c.Before+c.After).parts {
		shape.WriteString(p.shape)
	}
	return shape.String()
}
