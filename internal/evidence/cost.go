package evidence

import (
	"cmp"
	"fmt"
	"time"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// CostReport is a feature's spend over all its runs. Each list adds up to Total.
type CostReport struct {
	Total   Cost   `json:"total"`
	ByPhase []Cost `json:"by_phase"`
	ByTask  []Cost `json:"by_task"`
	ByRole  []Cost `json:"by_role"`
	ByModel []Cost `json:"by_model"`
}

// Cost is what a group of launches consumed.
type Cost struct {
	Name string `json:"name,omitempty"`
	cost.Spend
	InputTokens  int64         `json:"input_tokens"`
	CachedTokens int64         `json:"cached_tokens"`
	OutputTokens int64         `json:"output_tokens"`
	Elapsed      time.Duration `json:"elapsed"`
}

// Tokens counts all that were read and written.
func (c Cost) Tokens() int64 { return c.InputTokens + c.CachedTokens + c.OutputTokens }

func (c *Cost) add(outcome *agent.Outcome) {
	c.Spend = c.Plus(outcome.Usage.Spend())
	c.InputTokens += outcome.Usage.InputTokens
	c.CachedTokens += outcome.Usage.CachedTokens
	c.OutputTokens += outcome.Usage.OutputTokens
	c.Elapsed += outcome.Elapsed
}

// Costs accounts for every launch that has ended, those before a fresh start included. Rows are in order of first use.
func Costs(j *store.Journal) CostReport {
	var total Cost
	launches := j.Feature().Lifetime.Returns
	for _, launch := range launches {
		total.add(&launch.Outcome)
	}
	report := CostReport{
		Total:   total,
		ByPhase: group(launches, func(e *store.Returned) string { return cmp.Or(e.Phase, "(no phase)") }),
		ByTask:  group(launches, func(e *store.Returned) string { return e.Task }),
		ByRole:  group(launches, func(e *store.Returned) string { return e.Role }),
		ByModel: group(launches, func(e *store.Returned) string { return cmp.Or(e.Outcome.Usage.Model, e.Agent) }),
	}
	if lost, lacks := total.Lacks(j.Spend()); lacks {
		report.Total.Spend = total.Plus(lost)
		for _, rows := range []*[]Cost{&report.ByPhase, &report.ByTask, &report.ByRole, &report.ByModel} {
			*rows = append(*rows, Cost{Name: "(records lost)", Spend: lost})
		}
	}
	return report
}

func group(launches []*store.Returned, key func(*store.Returned) string) []Cost {
	rows, index := []Cost{}, map[string]int{}
	for _, launch := range launches {
		name := cmp.Or(textutil.OneLine(key(launch)), "(unknown)")
		if _, ok := index[name]; !ok {
			index[name], rows = len(rows), append(rows, Cost{Name: name})
		}
		rows[index[name]].add(&launch.Outcome)
	}
	return rows
}

// Money words a spend, and never shows an unknown cost as zero.
func Money(s cost.Spend) string {
	if s.Unknown > 0 && s.Unknown >= s.Runs && s.USD == 0 {
		return "unknown"
	}
	text := Dollars(s.USD)
	if s.Estimated {
		text = "about " + text
	}
	if s.NotionalUSD > 0 && cost.Reached(s.NotionalUSD, s.USD) {
		text += " (notional)"
	} else if s.NotionalUSD > 0 {
		text += " (" + Dollars(s.NotionalUSD) + " notional)"
	}
	if s.Unpriced > 0 {
		text += " (" + Count(s.Unpriced, "run") + " at the highest price)"
	}
	if s.Unknown > 0 {
		text += " and " + Count(s.Unknown, "run") + " of unknown cost"
	}
	return text
}

// Dollars words an amount, with enough digits that a small one does not read as nothing.
func Dollars(usd float64) string {
	if usd > 0 && usd < 0.005 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}
