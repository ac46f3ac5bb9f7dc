package feature

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pawl/pawl/internal/agent"
)

func TestBillingComesFromTheRouteAndThenFromLaunches(t *testing.T) {
	covered := agent.Usage{CostUSD: 1, Known: true, Notional: true, Payment: agent.BySubscription}
	paid := agent.Usage{CostUSD: 1, Known: true, Payment: agent.ByUse}
	for name, c := range map[string]struct {
		route    agent.Payment
		launches []agent.Usage
		want     agent.Payment
	}{
		"nothing known":  {want: agent.UnknownPayment},
		"only the route": {route: agent.BySubscription, want: agent.BySubscription},
		"one was paid":   {agent.BySubscription, []agent.Usage{covered, paid, covered}, agent.ByUse},
		"one in doubt": {agent.BySubscription, []agent.Usage{covered, {Payment: agent.UnknownPayment}},
			agent.UnknownPayment},
		"after a login": {agent.UnknownPayment, []agent.Usage{{Known: true, Payment: agent.UnknownPayment}, covered},
			agent.BySubscription},
		"stored with no payment":  {"", []agent.Usage{{CostUSD: 1, Notional: true}}, agent.BySubscription},
		"stored, and partly paid": {"", []agent.Usage{{CostUSD: 1}, covered}, agent.ByUse},
	} {
		var spend Spend
		for _, usage := range c.launches {
			spend.Add(usage)
		}
		assert.Equal(t, c.want, spend.Billing(c.route), name)
	}
}
