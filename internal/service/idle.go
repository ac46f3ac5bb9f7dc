package service

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/pawl/pawl/internal/home"
)

const (
	// idleVariable says how long a service that a command has started outlives its last use. 0 is for ever.
	idleVariable = "PAWL_SERVICE_IDLE"
	defaultIdle  = 15 * time.Minute
	// onDemandVariable marks such a service.
	onDemandVariable = "_PAWL_ON_DEMAND"
)

func idleLimit() (time.Duration, error) {
	text := os.Getenv(idleVariable)
	if text == "" {
		return defaultIdle, nil
	}
	limit, err := time.ParseDuration(text)
	if err != nil || limit < 0 {
		return 0, fmt.Errorf("%s is %q; give a time such as 15m, or 0 to stay", idleVariable, text)
	}
	return limit, nil
}

// use knows when the service was last needed.
type use struct {
	mu   sync.Mutex
	last time.Time
	// stay is set once anything but pawl's own commands has come, since only those can start the service again.
	stay bool
}

func (u *use) note(stay bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.last, u.stay = time.Now(), u.stay || stay
}

// endIfIdle calls end under the lock, so a command that has been noted either keeps the service or finds it ending.
func (u *use) endIfIdle(limit time.Duration, end func()) (stay bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !u.stay && time.Since(u.last) >= limit {
		end()
	}
	return u.stay
}

// endWhenIdle ends a service that has no work. Waiting features and unsent notices are running workflows too.
func (d *daemon) endWhenIdle(ctx context.Context, limit time.Duration, end func()) {
	d.use.note(false)
	for stay := false; !stay && pause(ctx, limit/4) == nil; {
		open, err := d.client.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Running'"})
		if err != nil || open.GetCount() > 0 {
			d.use.note(false)
		}
		stay = d.use.endIfIdle(limit, func() {
			d.log.Info("idle", "for", limit.String())
			end()
		})
	}
}

// ensureStaying is ensure for a service that must not end when it is idle.
func ensureStaying(ctx context.Context, h home.Home) (record, error) {
	r, err := ensure(ctx, h)
	if err == nil && r.ask(ctx, h, "/stay", nil) != nil && Status(h).PID != r.PID { // it has died since
		return ensureStaying(ctx, h)
	}
	return r, err
}
