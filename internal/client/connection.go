package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	sdk "go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/home"
)

const (
	// pingEvery is how soon a dead service is noticed.
	pingEvery = 250 * time.Millisecond
	// retryAfter spaces the tries of a call that a living service could not take.
	retryAfter = 50 * time.Millisecond
	// retryFor is how long such a call is tried, which covers the restart of an external cluster.
	retryFor = 2 * time.Minute
	// startTries allows for a service that is killed while it starts.
	startTries = 3
)

var errStopped = errors.New("the service was stopped by `pawl service stop`; " +
	"the feature goes on at the next start, as with `pawl run`")

// connection lasts for one life of the service.
type connection struct {
	temporal sdk.Client
	pid      int
	external bool
	// stops is the stop marker as it was before connecting.
	stops string
	// life ends when the service has died.
	life context.Context
	end  context.CancelFunc
}

// connect returns a connection to a living service, and starts one unless the last was stopped on purpose.
func (c *Client) connect(ctx context.Context) (*connection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.current
	if old != nil && old.life.Err() == nil {
		return old, nil
	}
	stops := readStops(c.home)
	if old != nil && stops != old.stops && !c.service.Status(c.home).Running {
		return nil, errStopped
	}
	if old != nil && !disk.Exists(c.home.Dir) {
		return nil,
			fmt.Errorf("%s was deleted, and the service with it; `pawl run PLAN` goes on from the branch", c.home.Dir)
	}
	for tries := 1; ; tries++ {
		tc, info, err := c.service.Connect(ctx, c.home)
		if err == nil {
			if old != nil {
				old.temporal.Close()
			}
			c.current = &connection{temporal: tc, pid: info.PID, external: info.External, stops: stops}
			c.current.life, c.current.end = context.WithCancel(context.Background())
			go c.watch(c.current)
			return c.current, nil
		}
		if tries == startTries || ctx.Err() != nil {
			return nil, err
		}
	}
}

func (c *Client) watch(conn *connection) {
	for sleep(conn.life, pingEvery) == nil {
		count(&c.full, disk.NoSpace(c.home.Dir))
		c.alive(conn)
	}
}

func count(row *atomic.Int32, again bool) {
	if row.Add(1); !again {
		row.Store(0)
	}
}

// alive reports whether the connection's service still lives.
func (c *Client) alive(conn *connection) bool {
	if conn.life.Err() == nil {
		info := c.service.Status(c.home)
		if count(&c.silent, info.Silent); info.PID != conn.pid {
			conn.end()
		}
	}
	return conn.life.Err() == nil
}

// call runs a request until Temporal has answered it, through any deaths of the service. So the request must act
// only once however often it is sent.
func call[T any](ctx context.Context, c *Client, request func(context.Context, sdk.Client) (T, error)) (T, error) {
	var failingSince time.Time
	ctx, done := c.unlessTroubled(ctx)
	defer done(nil)
	for {
		conn, err := c.connect(ctx)
		if err != nil {
			var none T
			return none, err
		}
		// Left to itself, the SDK would go on dialling a dead service.
		attempt, cancel := context.WithCancel(ctx)
		release := context.AfterFunc(conn.life, cancel)
		began := time.Now()
		value, err := request(attempt, conn.temporal)
		release()
		cancel()
		switch {
		case err == nil || failureType(err) != "":
			return value, plain(err)
		case ctx.Err() != nil:
			return value, context.Cause(ctx)
		case !c.alive(conn):
			continue
		case garbled(err) && !conn.external:
			return value, fmt.Errorf("the service's data cannot be read: %w. Run `pawl service stop` and move %s away; `pawl run` "+
				"then goes on from the branch, with the agents' edits", err, c.home.Temporal())
		case !transient(err):
			return value, err
		case failingSince.IsZero() || time.Since(began) > retryFor:
			failingSince = time.Now()
		case time.Since(failingSince) > retryFor:
			return value, fmt.Errorf("no answer from Temporal for %s: %w; `pawl doctor` may say why", retryFor, err)
		}
		_ = sleep(ctx, retryAfter) // the next try notices the end of ctx
	}
}

// The stop marker changes with each `pawl service stop`, before the service ends. That is how a command that follows
// a feature tells a stop from a crash.
func stopsFile(h home.Home) string { return filepath.Join(h.Service(), "stopped") }

// MarkStop tells the clients that follow a feature not to start the service again.
func MarkStop(h home.Home) error { return disk.Save(stopsFile(h), time.Now()) }

func readStops(h home.Home) string {
	data, _ := os.ReadFile(stopsFile(h)) // missing until the first stop
	return string(data)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
