package agent

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pawl/pawl/internal/cost"
)

func TestBillingComesFromTheRouteAndThenFromLaunches(t *testing.T) {
	covered := Usage{CostUSD: 1, Known: true, Notional: true, Payment: cost.BySubscription}
	paid := Usage{CostUSD: 1, Known: true, Payment: cost.ByUse}
	for name, c := range map[string]struct {
		route    cost.Payment
		launches []Usage
		want     cost.Payment
	}{
		"nothing known":  {want: cost.UnknownPayment},
		"only the route": {route: cost.BySubscription, want: cost.BySubscription},
		"one was paid":   {cost.BySubscription, []Usage{covered, paid, covered}, cost.ByUse},
		"one in doubt": {cost.BySubscription, []Usage{covered, {Payment: cost.UnknownPayment}},
			cost.UnknownPayment},
		"after a login": {cost.UnknownPayment, []Usage{{Known: true, Payment: cost.UnknownPayment}, covered},
			cost.BySubscription},
		"stored with no payment":  {"", []Usage{{CostUSD: 1, Notional: true}}, cost.BySubscription},
		"stored, and partly paid": {"", []Usage{{CostUSD: 1}, covered}, cost.ByUse},
	} {
		var spend cost.Spend
		for _, usage := range c.launches {
			spend = spend.Plus(usage.Spend())
		}
		assert.Equal(t, c.want, spend.Billing(c.route), name)
	}
}
