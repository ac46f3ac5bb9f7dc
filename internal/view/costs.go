package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/pawl/pawl/internal/evidence"
)

// costRows bounds a table of costs.
const costRows = 30

// costTable is one way to divide the spend.
type costTable struct {
	Name string
	Rows []evidence.Cost
	// Omitted counts the cheapest rows, which a long table leaves out.
	Omitted int
}

func costTables(c evidence.CostReport, limit int) []costTable {
	tables := []costTable{{Name: "Phase", Rows: c.ByPhase}, {Name: "Task", Rows: c.ByTask},
		{Name: "Role", Rows: c.ByRole},
		{Name: "Model", Rows: c.ByModel}}
	for i, table := range tables {
		if len(table.Rows) > limit {
			rows := slices.Clone(table.Rows)
			slices.SortStableFunc(rows, func(a, b evidence.Cost) int { return cmp.Compare(b.USD, a.USD) })
			tables[i].Rows, tables[i].Omitted = rows[:limit], len(rows)-limit
		}
	}
	return tables
}

// Costs writes what `pawl cost` shows.
func Costs(w io.Writer, c evidence.CostReport) {
	var out sheet
	defer out.flush(w)
	if c.Total.Runs == 0 {
		out.line("Nothing is spent: no agent has finished a run.")
		return
	}
	out.hang("Total: ", fmt.Sprintf("%s; %s, %s of agents' time", Money(c.Total.Spend),
		evidence.Count(c.Total.Runs, "run"), duration(c.Total.Elapsed)))
	if c.Total.Tokens() > 0 {
		out.line(fmt.Sprintf("Tokens: %s in, %s cached, %s out", amount(c.Total.InputTokens),
			amount(c.Total.CachedTokens),
			amount(c.Total.OutputTokens)))
	}
	tables, width := costTables(c, costRows), len("Phase")
	for _, table := range tables {
		width = max(width, widest(table.Rows, 32, func(row evidence.Cost) string { return row.Name }))
	}
	const format = "%s %5v %7s %7s  %s"
	for _, table := range tables {
		out.heading(fmt.Sprintf(format, pad(table.Name, width+2), "Runs", "Time", "Tokens", "Cost"))
		for _, row := range table.Rows {
			out.line(fmt.Sprintf(format, "  "+pad(Line(row.Name), width), row.Runs, duration(row.Elapsed),
				amount(row.Tokens()), Money(row.Spend)))
		}
		out.more(table.Omitted, 0, "cheaper; pawl cost --json lists all")
	}
	if notes := costNotes(c); notes != "" {
		out.line("")
		out.hang("", notes)
	}
}

const unpricedNote = "A model with no known price is counted at its vendor's highest. Set `prices` in pawl.yaml."

// costNotes explains the words that qualify a cost.
func costNotes(c evidence.CostReport) string {
	return join(" ", when(c.Total.Estimated, `"About" marks a cost that pawl priced from tokens.`),
		when(c.Total.NotionalUSD > 0, "A notional cost is covered by a subscription, and not billed."),
		when(c.Total.Unpriced > 0, unpricedNote),
		when(c.Total.Unknown > 0, "An unknown cost is one that the agent did not report; the budget cannot count it."))
}
