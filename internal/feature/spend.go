package feature

import (
	"cmp"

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
	// Unpriced counts the launches with a model of no known price, which was counted at its vendor's highest.
	Unpriced int `json:"unpriced,omitempty"`
	// Payment is what the launches have shown of who pays: by use if any was, by subscription only if all were.
	Payment agent.Payment `json:"billing,omitempty"`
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
	if usage.Unpriced {
		s.Unpriced++
	}
	if free := usage.Known && usage.CostUSD == 0; !free || usage.Payment != agent.UnknownPayment { // as before a login
		s.Payment = s.Payment.And(usage.Payment)
	}
}

// Billing says who pays: as the launches have shown, or until one has, as the route says.
func (s Spend) Billing(route agent.Payment) agent.Payment {
	shown := s.Payment
	if shown == "" && s.NotionalUSD > 0 {
		shown = agent.BySubscription
	}
	if shown == agent.BySubscription && !Reached(s.NotionalUSD, s.USD) {
		shown = agent.ByUse
	}
	return cmp.Or(shown, route, agent.UnknownPayment)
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
