package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// rule reads one value into its place in the settings, and describes the values that it takes.
type rule struct {
	read   func(n node) error
	schema schema
}

// then runs next after a value has been read without error.
func (r rule) then(next func(n node) error) rule {
	read := r.read
	r.read = func(n node) error {
		if err := read(n); err != nil {
			return err
		}
		return next(n)
	}
	return r
}

// marks records that the setting was given.
func (r rule) marks(given *bool) rule {
	return r.then(func(node) error {
		*given = true
		return nil
	})
}

// field is a key of a mapping.
type field struct {
	key  string
	rule rule
	doc  string
}

// object reads a mapping with the given keys and no others. A key with no value is as good as absent.
func object(fields ...field) rule {
	s := schema{Type: []string{"object", "null"}, Properties: map[string]schema{}, Others: &schema{never: true}}
	for _, f := range fields {
		f.rule.schema.Description = f.doc
		s.Properties[f.key] = f.rule.schema
	}
	return rule{schema: s, read: func(n node) error {
		if n.shape != mapping {
			return n.want(fmt.Sprintf("keys, each with a colon, a space and a value (`%s: ...`)", fields[0].key))
		}
		var errs []error
		for _, entry := range n.children {
			i := slices.IndexFunc(fields, func(f field) bool { return f.key == entry.key })
			switch {
			case i < 0:
				errs = append(errs, unknownKey(n, entry, s))
			case entry.shape != null:
				errs = append(errs, fields[i].rule.read(entry.under(n)))
			}
		}
		return errors.Join(errs...)
	}}
}

func unknownKey(parent, entry node, s schema) error {
	entry.name = parent.name
	known := slices.Sorted(maps.Keys(s.Properties))
	best, distance := nearest(entry.key, known)
	hint := fmt.Sprintf("did you mean %q?", best)
	if distance > 2 {
		hint = fmt.Sprintf("the nearest known key is %q", best)
		if len(known) < 10 {
			hint += " (of " + strings.Join(known, ", ") + ")"
		}
	}
	for _, outer := range known {
		inner := strings.TrimPrefix(entry.key, outer+".")
		if _, ok := s.Properties[outer].property(inner); ok && distance > 1 {
			hint = fmt.Sprintf("indent %q under %q, or else %s", inner, outer, hint)
			break
		}
	}
	if distance > 1 && strings.Contains(entry.key, " ") {
		hint += "; if this is a command with a colon in it, " + quoteHint
	}
	return entry.errorf("unknown key %s: %s", show(entry.key), hint)
}

// list reads a sequence, or one value as a list of one. It replaces the list of a lower layer.
func list[T any](to *[]T, item func(*T) rule) rule {
	one := item(new(T)).schema
	return rule{schema: either(schema{Type: []string{"array"}, Items: &one}, one), read: func(n node) error {
		items := []node{n}
		if n.shape == sequence {
			items = n.children
		}
		*to = nil
		var errs []error
		for _, child := range items {
			var value T
			child.key = ""
			errs = append(errs, item(&value).read(child.under(n)))
			*to = append(*to, value)
		}
		return errors.Join(errs...)
	}}
}

// words reads a list of names, which may also be written with commas or spaces between them.
func words(to *[]string, item func(*string) rule) rule {
	r := list(to, item)
	return rule{schema: r.schema, read: func(n node) error {
		items := []node{n}
		if n.shape == sequence {
			items = n.children
		}
		n.shape, n.children = sequence, nil
		for _, child := range items {
			names := strings.Fields(strings.ReplaceAll(child.text, ",", " "))
			if len(names) == 0 {
				n.children = append(n.children, child)
			}
			if len(n.children)+len(names) > mostValues {
				return n.errorf("this is over the limit of %d names", mostValues)
			}
			for _, name := range names {
				child.text = name
				n.children = append(n.children, child)
			}
		}
		err := r.read(n)
		*to = union(*to)
		return err
	}}
}

// table reads a mapping whose keys the user chooses. Each entry replaces the same one of a lower layer.
func table[T any](to *map[string]T, value func(*T) rule) rule {
	one := value(new(T)).schema
	return rule{schema: schema{Type: []string{"object", "null"}, Others: &one}, read: func(n node) error {
		if n.shape != mapping {
			return n.want("names, each with its settings")
		}
		var errs []error
		for _, entry := range n.children {
			if entry.shape == null {
				continue
			}
			var v T
			errs = append(errs, value(&v).read(entry.under(n)))
			if *to == nil {
				*to = map[string]T{}
			}
			(*to)[entry.key] = v
		}
		return errors.Join(errs...)
	}}
}

// short lets a value that is not a mapping stand for the commonest key of one.
func short(brief, full rule) rule {
	return rule{schema: either(full.schema, brief.schema), read: func(n node) error {
		if n.shape == mapping {
			return full.read(n)
		}
		return brief.read(n)
	}}
}

// needs makes keys of a mapping compulsory.
func (r rule) needs(keys ...string) rule {
	r.schema.Required = keys
	return r.then(func(n node) error {
		for _, key := range keys {
			if !n.has(key) {
				return n.errorf("the key %q is missing", key)
			}
		}
		return nil
	})
}

// clash refuses two settings of one layer that contradict each other.
func clash(parent, a, b node) error {
	return b.under(parent).errorf("cannot be given together with %s: keep one of them", a.under(parent).name)
}
