// Package cost adds up what agents cost, and says who pays for it.
package cost

import (
	"cmp"
	"slices"
)

// Payment is how a run is paid for.
type Payment string

// The kinds of payment. The default budget holds for all but BySubscription.
const (
	BySubscription Payment = "subscription"
	UnknownPayment Payment = "unknown"
	ByUse          Payment = "api"
)

// And returns the payment of two things together: by use if either is, and by subscription only if both are.
// The empty Payment changes nothing.
func (p Payment) And(other Payment) Payment {
	order := []Payment{BySubscription, UnknownPayment, ByUse}
	if slices.Index(order, other) > slices.Index(order, p) {
		return other
	}
	return p
}

// Spend is what some launches have cost: one, or all of a feature's.
type Spend struct {
	// Runs counts the launches that have ended.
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
	Payment Payment `json:"billing,omitempty"`
}

// Plus returns the spend of both.
func (s Spend) Plus(other Spend) Spend {
	return Spend{Runs: s.Runs + other.Runs, USD: s.USD + other.USD, NotionalUSD: s.NotionalUSD + other.NotionalUSD,
		Estimated: s.Estimated || other.Estimated, Unknown: s.Unknown + other.Unknown,
		Unpriced: s.Unpriced + other.Unpriced, Payment: s.Payment.And(other.Payment)}
}

// Lacks returns what must be added to s for it to be no less than another total of the same feature. It reports
// false if that is nothing.
func (s Spend) Lacks(total Spend) (Spend, bool) {
	if s.Runs >= total.Runs && Reached(s.USD, total.USD) {
		return Spend{}, false
	}
	usd := max(0, total.USD-s.USD)
	return Spend{Runs: max(0, total.Runs-s.Runs), USD: usd, NotionalUSD: min(usd, max(0, total.NotionalUSD-s.NotionalUSD)),
		Estimated: total.Estimated, Unknown: max(0, total.Unknown-s.Unknown),
		Unpriced: max(0, total.Unpriced-s.Unpriced), Payment: total.Payment}, true
}

// Billing says who pays: as the launches have shown, or until one has, as the route says.
func (s Spend) Billing(route Payment) Payment {
	shown := s.Payment
	if shown == "" && s.NotionalUSD > 0 {
		shown = BySubscription
	}
	if shown == BySubscription && !Reached(s.NotionalUSD, s.USD) {
		shown = ByUse
	}
	return cmp.Or(shown, route, UnknownPayment)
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
