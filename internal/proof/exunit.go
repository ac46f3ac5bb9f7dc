package proof

import "regexp"

var elixir = &language{
	name: "elixir", source: regexp.MustCompile(`\.exs?$`), cases: regexp.MustCompile(`_test\.exs$`),
	block:  regexp.MustCompile(`^\s*(test|describe|property) "`),
	single: regexp.MustCompile(`^\s*test "`), off: "@tag :skip\n$0",
	mustFail: `
defmodule PawlMustFailTest do
  use ExUnit.Case
  test "must fail", do: assert(1 == 2)
end
`,
}

var (
	exUnitSummary = regexp.MustCompile(`^(?:\d+ (?:doctests?|propert(?:y|ies)|tests?|features?), )+\d+ failures?([^(]*)`)
	// exUnitResult is the summary since Elixir 1.20.
	exUnitResult = regexp.MustCompile(`^Result: (\d+)(?:/(\d+))? passed(.*)`)
)

func readExUnit(r *reading, line string) {
	if found := exUnitSummary.FindString(line); found != "" {
		n := counts(found)
		all := n["test"] + n["tests"] + n["doctest"] + n["doctests"] + n["property"] + n["properties"] + n["feature"] + n["features"]
		failed, skipped := n["failure"]+n["failures"]+n["invalid"], n["skipped"]+n["excluded"]
		r.count(elixir.name, max(0, all-failed-skipped), failed, skipped)
	} else if found := exUnitResult.FindStringSubmatch(line); found != nil {
		n := counts(found[3])
		r.count(elixir.name, number(found[1]), max(0, number(found[2])-number(found[1])), n["skipped"]+n["excluded"])
	}
}
