package config

import (
	"encoding/json"
	"slices"
)

// schema is the part of JSON Schema that the rules need.
type schema struct {
	Dialect     string            `json:"$schema,omitempty"`
	Title       string            `json:"title,omitempty"`
	Description string            `json:"description,omitempty"`
	Type        []string          `json:"type,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Pattern     string            `json:"pattern,omitempty"`
	Minimum     *int              `json:"minimum,omitempty"`
	Above       *int              `json:"exclusiveMinimum,omitempty"`
	Maximum     *int              `json:"maximum,omitempty"`
	Default     json.RawMessage   `json:"default,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Properties  map[string]schema `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
	Others      *schema           `json:"additionalProperties,omitempty"`
	AnyOf       []schema          `json:"anyOf,omitempty"`
	// never makes this the schema that nothing matches.
	never bool
}

// MarshalJSON writes the schema that nothing matches as false.
func (s schema) MarshalJSON() ([]byte, error) {
	if s.never {
		return []byte("false"), nil
	}
	type plain schema
	return json.Marshal(plain(s))
}

// either matches what a or b does.
func either(a, b schema) schema { return schema{AnyOf: slices.Concat(a.forms(), b.forms())} }

func (s schema) forms() []schema {
	if s.AnyOf != nil {
		return s.AnyOf
	}
	return []schema{s}
}

// property finds a key in the value's usual form.
func (s schema) property(key string) (schema, bool) {
	p, ok := s.forms()[0].Properties[key]
	return p, ok
}

// Schema returns the JSON Schema of pawl.yaml, made from the rules that read the file.
func Schema() []byte {
	s := keys(new(defaults())).schema
	s.Dialect, s.Title = "http://json-schema.org/draft-07/schema#", "pawl settings"
	data, _ := json.MarshalIndent(s, "", "  ") // it holds nothing that cannot be marshalled
	return append(data, '\n')
}
