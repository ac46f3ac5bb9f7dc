package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc/codes"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/service"
)

const (
	// pingEvery is how soon a dead service is noticed.
	pingEvery = 250 * time.Millisecond
	// retryAfter spaces the tries of a call that a living service could not take.
	retryAfter = 50 * time.Millisecond
	// patience is how long such a call is tried, which covers the restart of an external cluster.
	patience = 2 * time.Minute
	// startTries allows for a service that is killed while it starts.
	startTries = 3
)

var errStopped = errors.New("the service was stopped by `pawl service stop`; " +
	"the feature goes on at the next start, as with `pawl run`")

// link is a connection to the service that is made at first use, and made again when the service dies.
type link struct {
	home home.Home
	// dial starts the service if need be, and look describes it without.
	dial func(context.Context, home.Home) (client.Client, service.Info, error)
	look func(home.Home) service.Info

	mu      sync.Mutex
	current *connection
}

// connection lasts for one life of the service.
type connection struct {
	client client.Client
	pid    int
	// stops is the stop marker as it was before connecting.
	stops string
	// life ends when the service has died.
	life context.Context
	end  context.CancelFunc
}

// connect returns a connection to a living service, and starts one unless the last was stopped on purpose.
func (l *link) connect(ctx context.Context) (*connection, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.current
	if old != nil && old.life.Err() == nil {
		return old, nil
	}
	stops := readStops(l.home)
	if old != nil && stops != old.stops && !l.look(l.home).Running {
		return nil, errStopped
	}
	if old != nil && !exists(l.home.Dir) {
		return nil,
			fmt.Errorf("%s was deleted, and the service with it; `pawl run PLAN` goes on from the branch", l.home.Dir)
	}
	for tries := 1; ; tries++ {
		c, info, err := l.dial(ctx, l.home)
		if err == nil {
			if old != nil {
				old.client.Close()
			}
			l.current = &connection{client: c, pid: info.PID, stops: stops}
			l.current.life, l.current.end = context.WithCancel(context.Background())
			go l.watch(l.current)
			return l.current, nil
		}
		if tries == startTries || ctx.Err() != nil {
			return nil, err
		}
	}
}

func (l *link) watch(c *connection) {
	for sleep(c.life, pingEvery) == nil {
		l.check(c)
	}
}

// check reports whether the connection's service still lives.
func (l *link) check(c *connection) bool {
	if c.life.Err() == nil && l.look(l.home).PID != c.pid {
		c.end()
	}
	return c.life.Err() == nil
}

func (l *link) close() {
	// A command that was interrupted does not wait for a start that is under way.
	if l.mu.TryLock() {
		defer l.mu.Unlock()
		if l.current != nil {
			l.current.end()
			l.current.client.Close()
		}
	}
}

// call runs a request until Temporal has answered it, through any deaths of the service. So the request must act
// only once however often it is sent.
func call[T any](ctx context.Context, l *link, request func(context.Context, client.Client) (T, error)) (T, error) {
	var failingSince time.Time
	for {
		c, err := l.connect(ctx)
		if err != nil {
			var none T
			return none, err
		}
		// Left to itself, the SDK would go on dialling a dead service.
		attempt, cancel := context.WithCancel(ctx)
		release := context.AfterFunc(c.life, cancel)
		began := time.Now()
		value, err := request(attempt, c.client)
		release()
		cancel()
		switch {
		case err == nil || ctx.Err() != nil || failureType(err) != "":
			return value, err
		case !l.check(c):
			continue
		case !passing(err):
			return value, err
		case failingSince.IsZero() || time.Since(began) > patience:
			failingSince = time.Now()
		case time.Since(failingSince) > patience:
			return value, fmt.Errorf("no answer from Temporal for %s: %w; `pawl doctor` may say why", patience, err)
		}
		_ = sleep(ctx, retryAfter) // the next try notices the end of ctx
	}
}

// passing reports whether a later try may succeed.
func passing(err error) bool {
	if _, ok := errors.AsType[*serviceerror.WorkflowNotReady](err); ok {
		return true
	}
	if failure, ok := errors.AsType[serviceerror.ServiceError](err); ok {
		switch failure.Status().Code() {
		case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.Aborted, codes.ResourceExhausted:
			return true
		case codes.FailedPrecondition: // a cluster that has restarted has yet to see the worker again
			return strings.Contains(err.Error(), "no poller")
		}
	}
	return errors.Is(err, context.DeadlineExceeded)
}

func notFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

// The stop marker changes with each `pawl service stop`, before the service ends. That is how a command that follows
// a feature tells a stop from a crash.
func stopsFile(h home.Home) string { return filepath.Join(h.Service(), "stopped") }

func markStop(h home.Home) error { return disk.Save(stopsFile(h), time.Now()) }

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
