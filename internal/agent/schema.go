package agent

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/conventional"
)

// schema is the part of JSON Schema that describes a Report.
type schema struct {
	Type        string            `json:"type"`
	Description string            `json:"description,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Properties  map[string]schema `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
	Additional  *bool             `json:"additionalProperties,omitempty"`
}

// reportSchema describes a Report, less its cost, which is not the model's to say. In a strict schema, as OpenAI's
// API demands it, every property is required and no other is allowed.
func reportSchema(strict, withCommitType bool) string {
	object := func(properties map[string]schema, required ...string) schema {
		if strict {
			required = slices.Sorted(maps.Keys(properties))
			return schema{Type: "object", Properties: properties, Required: required, Additional: new(false)}
		}
		return schema{Type: "object", Properties: properties, Required: required}
	}
	text := func(about string) schema { return schema{Type: "string", Description: about} }
	flag := func(about string) schema { return schema{Type: "boolean", Description: about} }
	list := func(item schema, about string) schema { return schema{Type: "array", Items: &item, Description: about} }

	criterion := object(map[string]schema{"text": text(""), "done": flag(""), "notes": text("")}, "text", "done")
	finding := object(map[string]schema{"severity": {Type: "string", Enum: severities}, "text": text("")},
		"severity", "text")
	properties := map[string]schema{
		"status":     {Type: "string", Enum: statuses},
		"note":       text("What was done, or the question, reason or reply."),
		"focus":      text("For a handoff: what you were working on. Else empty."),
		"remaining":  text("For a handoff: what is left to do. Else empty."),
		"decisions":  list(text(""), "Choices that a successor should keep to."),
		"dead_ends":  list(text(""), "What was tried and failed, and why."),
		"learnings":  list(text(""), "Facts about this repository that later tasks need."),
		"expect_red": flag("True only if the task was to write tests that are meant to fail for now."),
		"relay":      flag("False, unless the prompt says when to set it."),
		"criteria":   list(criterion, "The task's acceptance criteria, if it has any."),
		"changed_tests": list(object(map[string]schema{"name": text(""), "why": text("")}, "name", "why"),
			"The old tests that the task made you change or drop, and why. Else empty."),
		"plan":    text("For a planner: the whole plan, in Markdown. Else empty."),
		"subject": text("The commit's subject, if the prompt asks for one. Else empty."),
		"files": list(object(map[string]schema{"path": text(""), "change": text("")}, "path", "change"),
			"What changed in each file, if the prompt asks for that. Else empty."),
		"findings": list(finding, "For a review: the faults found. Else empty."),
	}
	if withCommitType {
		properties["type"] = schema{Type: "string", Enum: conventional.Types, Description: "The commit's type."}
		properties["scope"] = text("The commit's scope: one word for the part of the code that changed. May be empty.")
	}
	data, _ := json.Marshal(object(properties, "status"))
	return string(data)
}
