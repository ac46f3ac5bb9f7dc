package plan

import (
	"cmp"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// frontMatter is the YAML between two lines of --- at the top of a Markdown file.
type frontMatter struct {
	// yamlMapping is empty until readFront has parsed it.
	yamlMapping
	content string
	// lines are those of the YAML, and first is the number of the first in the file.
	lines  []mdLine
	first  int
	bodyAt int
	// unclosed says that the second --- is missing.
	unclosed bool

	path, example string
	// tabWidth is how many spaces the parser was given for each tab that indents a line.
	tabWidth int
	// columns holds, for the lines that were asked for, the offset of each of the parser's columns.
	columns map[int][]int
}

// splitFront finds a text's front matter, which may be absent, and does not parse it.
func splitFront(text string) *frontMatter {
	f := &frontMatter{content: text, first: 1}
	if !strings.HasPrefix(trimGap(text), "---") {
		return f
	}
	lines := splitLines(text)
	for i, l := range lines {
		switch mark := strings.TrimRightFunc(text[l.start:l.end], isGap); {
		case f.unclosed && (mark == "---" || mark == "..."):
			f.lines, f.bodyAt, f.unclosed = lines[f.first-1:i], l.end, false
			return f
		case f.unclosed || mark == "":
		case trimGap(mark) == "---":
			f.first, f.lines, f.unclosed = i+2, lines[i+1:], true
		default:
			return f
		}
	}
	return f
}

// readFront parses a text's front matter. YAML forbids indenting with tabs, so those are tried at the usual widths.
func readFront(path, text, example string) (*frontMatter, error) {
	f := splitFront(text)
	f.path, f.example, f.columns = path, example, map[int][]int{}
	if f.unclosed {
		return nil, jsonFault(path, f.first-1, example, "the front matter never ends: close it with a line of ---")
	}
	var first error
	for _, width := range []int{0, 2, 4, 8} {
		fields, err := parseYAML(path, f.source(width), f.first, example)
		if err == nil {
			f.yamlMapping, f.tabWidth = fields, width
			return f, nil
		}
		first = cmp.Or(first, err)
		if !strings.Contains(text[:f.bodyAt], "\t") {
			break
		}
	}
	return nil, first
}

// bareMention matches a line such as "assignee: @ann", which is not YAML but which Backlog.md accepts.
var bareMention = regexp.MustCompile(`^(assignee|reporter): *\[? *@|^\s*- @[\w.-]+\s*$`)

// source is the YAML as the parser gets it: line for line, and but for tabs character for character.
func (f *frontMatter) source(tabWidth int) string {
	var b strings.Builder
	for _, l := range f.lines {
		line := f.content[l.start:l.end]
		if words := strings.TrimLeft(line, " \t"); tabWidth > 0 {
			line = strings.ReplaceAll(line[:len(line)-len(words)], "\t", strings.Repeat(" ", tabWidth)) + words
		}
		mentions := strings.Contains(line, "@") && bareMention.MatchString(line)
		for _, r := range line {
			switch {
			case r == '\u0085' || r == '\u2028' || r == '\u2029': // the parser would count a line
				r = ' '
			case r == '@' && mentions:
				r = '＠'
			}
			b.WriteRune(r)
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// has says, without parsing, that each of the keys starts a line.
func (f *frontMatter) has(keys ...string) bool {
	missing := wordSet(strings.Join(keys, " "))
	for _, l := range f.lines {
		if key, _, found := strings.Cut(f.content[l.start:l.end], ":"); found {
			delete(missing, strings.Trim(strings.TrimRight(key, " "), `"'`))
		}
	}
	return len(missing) == 0
}

func (f *frontMatter) body() string { return strings.TrimSpace(jsonUnix(f.content[f.bodyAt:])) }

// lineOf is the line of the file on which a node starts.
func (f *frontMatter) lineOf(node *yaml.Node) int { return f.first + node.Line - 1 }

func (f *frontMatter) fault(node *yaml.Node, message string, args ...any) error {
	return jsonFault(f.path, f.lineOf(node), f.example, message, args...)
}

// place returns the offset at which a node starts, and its line.
func (f *frontMatter) place(node *yaml.Node) (int, mdLine) {
	l := f.lines[min(node.Line, len(f.lines))-1]
	columns := f.columns[l.start]
	if columns == nil {
		indent := true
		for i, r := range f.content[l.start:l.end] {
			indent = indent && (r == ' ' || r == '\t')
			columns = append(columns, l.start+i)
			for n := 1; indent && r == '\t' && n < f.tabWidth; n++ {
				columns = append(columns, l.start+i)
			}
		}
		columns = append(columns, l.end)
		f.columns[l.start] = columns
	}
	return columns[min(node.Column, len(columns))-1], l
}

var quotedScalar = regexp.MustCompile(`^('([^']|'')*'|"([^"\\]|\\.)*")`)

// set returns the edit that gives a key a value, in the quotes that the old one has. A key that the mapping lacks goes
// after the key named by after, if another follows that, and else before the last. The mapping must have a key.
func (f *frontMatter) set(mapping *yaml.Node, key, value, after string) (jsonEdit, error) {
	i := yamlKey(mapping, key)
	if i < 0 {
		return f.add(mapping, key+": "+yamlScalar(value, 0), after), nil
	}
	old := mapping.Content[i+1]
	at, l := f.place(old)
	rest, spelt := f.content[at:l.end], old.Value
	switch {
	case old.Kind == yaml.AliasNode:
		spelt = "*" + old.Value
	case old.Kind != yaml.ScalarNode || old.Anchor != "":
		spelt = "\n"
	case old.Style == yaml.SingleQuotedStyle || old.Style == yaml.DoubleQuotedStyle:
		spelt = cmp.Or(quotedScalar.FindString(rest), "\n")
	case old.Style != 0 || spelt == "" && !strings.HasSuffix(strings.TrimRight(f.content[:at], " \t"), ":"):
		spelt = "\n"
	}
	if !strings.HasPrefix(rest, spelt) {
		return jsonEdit{}, f.fault(old, "pawl could not write this %s back: give it a plain value on one line", key)
	}
	text := yamlScalar(value, old.Style)
	if f.content[at-1] == ':' && spelt == "" {
		text = " " + text
	}
	return jsonEdit{at, at + len(spelt), text}, nil
}

func (f *frontMatter) add(mapping *yaml.Node, member, after string) jsonEdit {
	next := len(mapping.Content) - 2
	if i := yamlKey(mapping, after); i >= 0 {
		next = min(next, i+2)
	}
	at, l := f.place(mapping.Content[next])
	if mapping.Style == yaml.FlowStyle {
		return jsonEdit{at, at, member + ", "}
	}
	return jsonEdit{at, at, member + lineEndOf(f.content) + strings.ReplaceAll(f.content[l.start:at], "-", " ")}
}

// yamlScalar spells a text on one line, in quotes if the style or the text calls for them.
func yamlScalar(text string, style yaml.Style) string {
	if style == 0 && strings.ContainsAny(text, ":,[]{}") {
		style = yaml.SingleQuotedStyle
	}
	out, _ := yaml.Marshal(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: style,
		Value: inlineText(text)}) // A string always encodes.
	return strings.TrimSpace(string(out))
}
