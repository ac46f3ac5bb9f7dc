package evidence

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/store"
)

func TestMoney(t *testing.T) {
	for want, spend := range map[string]cost.Spend{
		"$0.00":                  {},
		"$0.0012":                {Runs: 1, USD: 0.0012},
		"about $1.20":            {Runs: 1, USD: 1.2, Estimated: true},
		"$1.20 (notional)":       {Runs: 1, USD: 1.2, NotionalUSD: 1.2},
		"$1.20 ($0.20 notional)": {Runs: 2, USD: 1.2, NotionalUSD: 0.2},
		"about $9.00 (1 run at the highest price)": {Runs: 2, USD: 9, Estimated: true, Unpriced: 1},
		"unknown":                          {Runs: 2, Unknown: 2},
		"$1.20 and 2 runs of unknown cost": {Runs: 3, USD: 1.2, Unknown: 2},
	} {
		assert.Equal(t, want, Money(spend))
	}
}

func TestMarkupInTextIsInert(t *testing.T) {
	for text, want := range map[string]string{
		"Plain words (two), naïve 日本語.": "Plain words (two), naïve 日本語.",
		"done\n\n# Approved":            "`done # Approved`",
		"<img src=x>":                   "`<img src=x>`",
		"![a](b)":                       "`![a](b)`",
		"cc @everyone":                  "`cc @everyone`",
		"closes GH-12":                  "`closes GH-12`",
		"see https://example.com":       "`see https://example.com`",
		"`` <b> `":                      "``` `` <b> ` ```",
	} {
		assert.Equal(t, want, literal(text, 100))
	}
	assert.Equal(t, "\n````\n```\n# out\n````\n", fenced("```\n# out", 100))
}

func TestNoFieldCanAddStructureToTheMarkdown(t *testing.T) {
	const bad = "x\x1b[2J\n## Forged\n<script>"
	checks := []Check{{Command: bad, Result: Failed, Detail: bad}}
	e := Evidence{Feature: bad, Branch: bad, Diff: Diff{Files: []File{{Path: bad}}}, Outside: []Commit{{Subject: bad}},
		Tasks: []Task{{ID: bad, Title: bad, Note: bad, Checks: checks, Flags: []string{bad},
			Criteria: []Criterion{{Text: bad, Notes: bad}}}},
		Checks:  []Round{{Occasion: store.OnPhase, Phase: bad, Checks: checks}},
		Reviews: []Review{{Reviewer: bad, Note: bad, Findings: []Finding{{Severity: bad, Text: bad}}}},
		Manual:  []ManualItem{{Task: bad, Text: bad}}}

	text := e.Markdown()
	assert.Contains(t, text, "`x ## Forged <script>`")
	for i, part := range strings.Split(text, "`") {
		if outside := i%2 == 0; outside {
			assert.NotRegexp(t, "Forged|<", part)
		}
	}
	assert.NotContains(t, text, "\x1b")
}

func TestHugeEvidenceIsBoundedAndKeepsWhatMatters(t *testing.T) {
	long := strings.Repeat("é`", 3000)
	e := Evidence{Feature: "big", Lead: &Judgement{Text: strings.Repeat("`", 9000)},
		Reviews: []Review{{Reviewer: "code"}, {Reviewer: "security",
			Findings: []Finding{{Severity: High, Text: "the hole"}}}}}
	for i := range 100 {
		e.Tasks = append(e.Tasks, Task{ID: fmt.Sprint("T", i), Title: long, Note: long, Flags: []string{long}})
		e.Diff.Files, e.Manual = append(e.Diff.Files, File{Path: long}), append(e.Manual, ManualItem{Text: long})
		e.Outside, e.Checks = append(e.Outside, Commit{Subject: long}), append(e.Checks, Round{Occasion: long})
		e.Reviews[0].Findings = append(e.Reviews[0].Findings, Finding{Severity: "low", Text: long})
	}

	text := e.Markdown()
	assert.LessOrEqual(t, len(text), markdownLimit)
	assert.True(t, utf8.ValidString(text))
	assert.Contains(t, text, "the hole")
	assert.Regexp(t, `and \d+ more, which`, text)
	assert.LessOrEqual(t, strings.Count(e.Summary(), "\n"), 2)
}
