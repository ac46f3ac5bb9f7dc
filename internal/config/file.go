package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const quoteHint = "put the whole value in single quotes"

// FileNames are the names that a settings file may have. Agents must be kept from each.
func FileNames() []string { return []string{"pawl.yaml", "pawl.yml"} }

// File returns the path of the settings file in dir, or "" if there is none.
func File(dir string) (string, error) {
	var found []string
	for _, name := range FileNames() {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); err == nil {
			found = append(found, path)
		}
	}
	switch len(found) {
	case 0:
		return "", nil
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("both %s and %s exist: keep one of them", found[0], found[1])
}

func readFile(path string) (node, error) {
	raw, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return node{}, fmt.Errorf("%s is a link to a file that is gone: mend or remove the link", path)
	}
	if err != nil {
		return node{}, fmt.Errorf("cannot read the settings: %w", err)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return node{}, fmt.Errorf("%s: %w: save it as UTF-8", path, err)
	}
	return parse(path, string(text))
}

func parse(path, text string) (node, error) {
	// No-break spaces come with text copied from a web page, and would end up inside commands.
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(text)
	d := document{path: path, lines: strings.Split(text, "\n"), anchors: map[string]node{}}
	if err := d.checkText(); err != nil {
		return node{}, err
	}
	file, err := parser.ParseBytes([]byte(text), 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return node{}, d.syntaxError(err)
	}
	var root node
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); directive || doc.Body == nil {
			continue
		}
		n, err := d.convert(doc.Body)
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

// document turns one file's syntax tree into nodes.
type document struct {
	path    string
	lines   []string
	anchors map[string]node
}

func (d document) at(line int) node { return node{place: fmt.Sprintf("%s, line %d", d.path, line)} }

// checkText refuses what the parser would mangle in silence.
func (d document) checkText() error {
	for i, line := range d.lines {
		code, _, _ := strings.Cut(line, "#")
		if strings.ToValidUTF8(code, "\x00") != code || strings.ContainsRune(code, 0) {
			return d.at(i + 1).errorf("this is not UTF-8 text: save the file as UTF-8")
		}
	}
	return nil
}

func (d document) syntaxError(err error) error {
	var located yaml.Error
	if !errors.As(err, &located) || located.GetToken() == nil {
		return fmt.Errorf("%s is not valid YAML: %w", d.path, err)
	}
	number := min(max(located.GetToken().Position.Line, 1), len(d.lines))
	line := d.lines[number-1]
	cure := "check the indentation, and if a value has YAML's own marks in it ([ { * & ! or a colon), " + quoteHint
	if strings.Contains(line, "\t") {
		cure = "indent with spaces, not tabs"
	}
	return d.at(number).errorf("not valid YAML (%s) in %s: %s", located.GetMessage(), show(line), cure)
}

func (d document) convert(from ast.Node) (node, error) {
	n := d.at(from.GetToken().Position.Line)
	switch from := from.(type) {
	case *ast.NullNode, *ast.CommentGroupNode:
	case *ast.AnchorNode:
		value, err := d.convert(from.Value)
		d.anchors[from.Name.GetToken().Value] = value
		return value, err
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		if value, ok := d.anchors[name]; ok {
			return value, nil
		}
		return n, n.errorf("YAML reads %s as an alias, and there is no such anchor: %s", show("*"+name), quoteHint)
	case *ast.TagNode:
		// YAML would drop the ! of `! grep TODO`, and so turn the check around.
		if !strings.HasPrefix(from.Start.Value, "!!") || from.Value == nil {
			return n, n.errorf("YAML reads a leading ! as a tag and drops it: %s", quoteHint)
		}
		return d.convert(from.Value)
	case *ast.MappingKeyNode:
		return d.convert(from.Value)
	case *ast.LiteralNode:
		n.shape, n.text = scalar, from.Value.Value
	case *ast.StringNode:
		n.shape, n.text = scalar, from.Value
	case *ast.SequenceNode:
		n.shape = sequence
		for _, value := range from.Values {
			item, err := d.convert(value)
			if err != nil {
				return n, err
			}
			n.children = append(n.children, item)
		}
	case *ast.MappingNode:
		return d.entries(n, from.Values)
	case *ast.MappingValueNode:
		return d.entries(n, []*ast.MappingValueNode{from})
	default:
		n.shape, n.text = scalar, from.GetToken().Value
	}
	return n, nil
}

func (d document) entries(n node, pairs []*ast.MappingValueNode) (node, error) {
	n.shape = mapping
	var merged []node
	lines := map[string]int{}
	for _, pair := range pairs {
		value, err := d.convert(pair.Value)
		if err != nil {
			return n, err
		}
		if pair.Key.IsMergeKey() {
			inherited, err := mergeable(value)
			if err != nil {
				return n, err
			}
			merged = append(merged, inherited...)
			continue
		}
		key, err := d.convert(pair.Key)
		if err != nil {
			return n, err
		}
		if key.shape != scalar || key.text == "" {
			return n, key.want("a key")
		}
		if first, again := lines[key.text]; again {
			return n, key.errorf("%s is already set on line %d: keep one of them", show(key.text), first)
		}
		lines[key.text] = pair.Key.GetToken().Position.Line
		value.key, value.place = key.text, key.place
		n.children = append(n.children, value)
	}
	for _, entry := range merged {
		if !slices.ContainsFunc(n.children, func(c node) bool { return c.key == entry.key }) {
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
