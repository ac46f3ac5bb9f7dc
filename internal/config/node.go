package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

type shape int

const (
	null shape = iota
	scalar
	sequence
	mapping
)

// node is a value from a file, a variable or a flag. Every source becomes one, so that one set of rules reads them all.
type node struct {
	shape shape
	// text is a scalar as it was typed: 1.10 stays 1.10 until a rule asks for a number.
	text string
	// children are the items of a sequence or the entries of a mapping.
	children []node
	// key is the node's key in its mapping.
	key string
	// place is the file and line, and "" for a flag or a variable.
	place string
	// name is how the user spells the setting: timeouts.idle, --teams or PAWL_TEAMS.
	name string
}

// get returns the entry under key, if it has a value.
func (n node) get(key string) (node, bool) {
	i := slices.IndexFunc(n.children, func(c node) bool { return c.key == key && c.shape != null })
	if i < 0 {
		return node{}, false
	}
	return n.children[i], true
}

func (n node) has(key string) bool {
	_, ok := n.get(key)
	return ok
}

// under names a node from a file after its parent. It happens on the way down, as an alias has several parents.
func (n node) under(parent node) node {
	switch {
	case n.name != "":
	case n.key == "":
		n.name = parent.name
	case parent.name == "":
		n.name = n.key
	default:
		n.name = parent.name + "." + n.key
	}
	return n
}

func (n node) errorf(format string, args ...any) error {
	where := slices.DeleteFunc([]string{n.place, n.name}, func(s string) bool { return s == "" })
	return fmt.Errorf("%s: %w", strings.Join(where, ": "), fmt.Errorf(format, args...))
}

// want says that n is not what its setting takes.
func (n node) want(what string) error {
	got := map[shape]string{null: "nothing", scalar: show(n.text), sequence: "a list", mapping: "keys and values"}
	return n.errorf("expected %s, not %s", what, got[n.shape])
}

// show quotes the user's text for a message, cutting what would drown it.
func show(text string) string {
	if runes := []rune(text); len(runes) > 60 {
		text = string(runes[:60]) + "..."
	}
	return strconv.Quote(text)
}

// nearest returns the known word that is most like word, and how many edits away it is.
func nearest(word string, known []string) (best string, distance int) {
	word = strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(word[:min(len(word), 100)]))
	distance = -1
	for _, k := range known {
		d := levenshtein.ComputeDistance(word, k)
		if len(word) > 2 && len(k) > 2 && (strings.Contains(word, k) || strings.Contains(k, word)) {
			d = min(d, 2) // a longer or shorter form, such as max_attempts or turns
		}
		if distance < 0 || d < distance || d == distance && len(k) > len(best) && strings.Contains(word, k) {
			best, distance = k, d
		}
	}
	return best, distance
}
