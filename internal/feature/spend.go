package feature

import (
	"github.com/pawl/pawl/internal/agent"
)

// Spend is what a feature's agents have cost, over all its runs.
type Spend struct {
	// Runs counts the launches that have ended. Of two figures for one feature, the one with more is the later.
	Runs int     `json:"runs"`
	USD  float64 `json:"usd"`
	// NotionalUSD is the part of USD that a subscription covers.
	NotionalUSD float64 `json:"notional_usd,omitempty"`
	Estimated   bool    `json:"estimated,omitempty"`
	// Unknown counts the launches whose cost is not known.
	Unknown int `json:"unknown,omitempty"`
}

// Add counts one launch.
func (s *Spend) Add(usage agent.Usage) {
	s.Runs++
	s.USD += usage.CostUSD
	s.Estimated = s.Estimated || usage.Estimated
	if usage.Notional {
		s.NotionalUSD += usage.CostUSD
	}
	if !usage.Known {
		s.Unknown++
	}
}

// Counted returns the spend that counts against the budget: a subscription's only if the user set one.
func (s Spend) Counted(budgetGiven bool) float64 {
	if budgetGiven {
		return s.USD
	}
	return s.USD - s.NotionalUSD
}

// Reached reports whether spent has reached limit, allowing for sums of decimals that fall just short in binary.
func Reached(spent, limit float64) bool { return spent >= limit-1e-9 }
