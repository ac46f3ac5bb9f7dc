package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	quoteHint = "put the whole value in single quotes"
	// mostDepth is far below the parser's own limit, and far above the deepest setting.
	mostDepth  = 50
	mostValues = 50_000
	// questionMark stands in for a ? that is text, as in a URL. Between brackets the parser would end the value there.
	questionMark = "\ufdd0"
)

var (
	// No-break spaces come with text copied from a web page, and would end up inside commands.
	plainSpace = strings.NewReplacer(
		"\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n", "\u00a0", " ")
	textQuestion = regexp.MustCompile(`\S\?+|\?+\S`)
	// The parser refuses these, though YAML allows them: its own version 1.2, and a tab on a line with no value.
	harmless    = regexp.MustCompile(`(?m)^%YAML .*|^( *)\t[ \t]*(#|$)`)
	errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
)

// parse turns the text of a settings file into nodes.
func parse(path, text string) (node, error) {
	text = plainSpace.Replace(text)
	d := document{path: path}
	for line := range strings.Lines(text) {
		d.lines = append(d.lines, []rune(line))
	}
	text = harmless.ReplaceAllString(text, "$1$2")
	text = textQuestion.ReplaceAllStringFunc(text, strings.NewReplacer("?", questionMark).Replace)
	trees, err := decode(text)
	if err != nil {
		return node{}, d.syntaxError(text, err)
	}
	var root node
	for _, tree := range trees {
		n, err := d.convert(tree, 0)
		switch {
		case err != nil:
			return node{}, err
		case n.shape == null:
		case root.shape != null:
			return node{}, n.errorf("a second YAML document starts here: remove the --- line above it")
		default:
			root = n
		}
	}
	return root, nil
}

// decode returns the syntax tree of each document, with its aliases not yet expanded.
func decode(text string) ([]*yaml.Node, error) {
	var trees []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return trees, nil
		}
		if err != nil {
			return nil, err
		}
		trees = append(trees, doc.Content...)
	}
}

// document turns one file's syntax trees into nodes.
type document struct {
	path  string
	lines [][]rune
	// values and bytes count what has been converted, and so each alias by what it stands for.
	values, bytes int
}

func (d *document) at(line int) node { return node{place: fmt.Sprintf("%s, line %d", d.path, line)} }

func (d *document) tooDeep() error {
	return fmt.Errorf("%s is nested deeper than the limit of %d levels", d.path, mostDepth)
}

func (d *document) syntaxError(text string, err error) error {
	problem := errorPrefix.ReplaceAllString(err.Error(), "")
	if strings.HasPrefix(problem, "exceeded max depth") {
		return d.tooDeep()
	}
	number := firstBadLine(text)
	line := strings.TrimSuffix(string(d.lines[number-1]), "\n")
	cure := "check the indentation, and if a value has YAML's own marks in it ([ { * & ! or a colon), " + quoteHint
	switch {
	case strings.HasPrefix(problem, "control characters"):
		cure = "remove them, or save the file as UTF-8"
	case strings.Contains(line, "\t"):
		cure = "indent with spaces, not tabs"
	case strings.Contains(line, ":[") || strings.Contains(line, ":{"):
		cure = "put a space after a key's colon, or if this is text, " + quoteHint
	}
	return d.at(number).errorf("not valid YAML (%s) in %s: %s", problem, show(line), cure)
}

// firstBadLine returns the fewest lines that give the text's error. The parser names only where the enclosing block
// starts, and not even that on the first line, which is why one is put in front.
func firstBadLine(text string) int {
	lines := strings.SplitAfter(strings.TrimSuffix(text, "\n"), "\n")
	failure := func(count int) string {
		_, err := decode("\n" + strings.Join(lines[:count], ""))
		return fmt.Sprint(err)
	}
	whole := failure(len(lines))
	var named int
	_, _ = fmt.Sscanf(whole, "yaml: line %d", &named) // some errors name none
	first := min(max(named-1, 1), len(lines))
	return first + sort.Search(len(lines)-first, func(i int) bool { return failure(first+i) == whole })
}

func (d *document) convert(from *yaml.Node, depth int) (node, error) {
	if from.Kind == yaml.AliasNode {
		return d.convert(from.Alias, depth)
	}
	n := d.at(from.Line)
	text := strings.ReplaceAll(from.Value, questionMark, "?")
	d.values++
	d.bytes += len(text)
	switch {
	case depth > mostDepth:
		return n, d.tooDeep()
	case d.values > mostValues:
		return n, fmt.Errorf("%s is over the limit of %d keys and values, with its aliases written out",
			d.path, mostValues)
	case d.bytes > mostMegabytes<<20:
		return n, fmt.Errorf("%s is over the limit of %d MB, with its aliases written out", d.path, mostMegabytes)
	case strings.ContainsRune(text, utf8.RuneError):
		return n, n.errorf("this is not UTF-8 text: save the file as UTF-8")
	case d.tagged(from):
		// YAML would drop the ! of `! grep TODO`, and so turn the check around.
		return n, n.errorf("YAML reads a leading ! as a tag and drops it: %s", quoteHint)
	case from.Kind == yaml.MappingNode:
		return d.entries(n, from.Content, depth+1)
	case from.Kind == yaml.SequenceNode:
		n.shape = sequence
		for _, value := range from.Content {
			item, err := d.convert(value, depth+1)
			if err != nil {
				return n, err
			}
			n.children = append(n.children, item)
		}
	case from.Tag != "!!null":
		n.shape, n.text = scalar, text
	}
	return n, nil
}

// tagged reports whether a node has a tag other than YAML's own. A lone ! shows only in the text.
func (d *document) tagged(from *yaml.Node) bool {
	if from.Style&yaml.TaggedStyle != 0 {
		return !strings.HasPrefix(from.Tag, "!!")
	}
	if from.Kind != yaml.ScalarNode || from.Line > len(d.lines) {
		return false
	}
	line := d.lines[from.Line-1]
	at := from.Column - 1
	if from.Anchor != "" {
		at += len("&" + from.Anchor)
	}
	for at < len(line) && (line[at] == ' ' || line[at] == '\t') {
		at++
	}
	return at < len(line) && line[at] == '!'
}

// entries takes keys and values in turn.
func (d *document) entries(n node, pairs []*yaml.Node, depth int) (node, error) {
	n.shape = mapping
	var merged []node
	lines := map[string]int{}
	for pair := range slices.Chunk(pairs, 2) {
		key, err := d.convert(pair[0], depth)
		if err != nil {
			return n, err
		}
		value, err := d.convert(pair[1], depth)
		if err != nil {
			return n, err
		}
		if pair[0].Tag == "!!merge" {
			inherited, err := mergeable(value)
			if err != nil {
				return n, err
			}
			merged = append(merged, inherited...)
			continue
		}
		if key.shape != scalar || key.text == "" {
			return n, fmt.Errorf("%w; if this is text, %s", key.want("a key"), quoteHint)
		}
		if first, again := lines[key.text]; again {
			return n, key.errorf("%s is already set on line %d: keep one of them", show(key.text), first)
		}
		lines[key.text] = pair[0].Line
		value.key, value.place = key.text, key.place
		n.children = append(n.children, value)
	}
	for _, entry := range merged {
		if _, set := lines[entry.key]; !set {
			lines[entry.key] = 0
			n.children = append(n.children, entry)
		}
	}
	return n, nil
}

// mergeable returns the entries that `<<: value` brings in.
func mergeable(value node) ([]node, error) {
	sources := []node{value}
	if value.shape == sequence {
		sources = value.children
	}
	var entries []node
	for _, source := range sources {
		if source.shape != mapping {
			return nil, source.want("keys and values after <<")
		}
		entries = append(entries, source.children...)
	}
	return entries, nil
}
