package client

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/pawl/pawl/internal/job"
)

const (
	// fullPings and silentPings are how many pings in a row must find the disk full, or the service silent for 2 s.
	// They are counts, so that a command that was suspended draws no conclusions.
	fullPings, silentPings = 12, 10
	// patience is how long a call runs before the machine is blamed, and a stop before it is made without the service.
	patience = 3 * time.Second
	// stopLimit is how long a pause tries to reach the workflow.
	stopLimit = 20 * time.Second
)

// trouble says why waiting for the service is of no use, if it is not.
func (c *Client) trouble() error {
	switch {
	case c.full.Load() >= fullPings:
		return fmt.Errorf("the disk of %s is full (%w). The work is kept, and this costs no attempt. Make room; "+
			"`pawl run` then goes on, and `pawl pause` stops the agents meanwhile", c.home.Dir, syscall.ENOSPC)
	case c.silent.Load() >= silentPings:
		return errors.New("the service does not answer; `pawl service stop` ends it, and the next command starts another")
	}
	return nil
}

// unlessTroubled returns a context that ends with the trouble as its cause.
func (c *Client) unlessTroubled(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, end := context.WithCancelCause(ctx)
	go func() {
		for wait := patience; sleep(ctx, wait) == nil; wait = pingEvery {
			if err := c.trouble(); err != nil {
				end(err)
			}
		}
	}()
	return ctx, end
}

// UntoldError says that a feature's jobs have been stopped, and that its workflow has yet to hear of it.
type UntoldError struct{ Cause error }

func (e UntoldError) Error() string {
	return "the agents have stopped, with their edits kept, and no more will start. The service could not be told: " + e.Cause.Error()
}

// stopping makes a request that stops the feature. If that is slow or fails, it stops the jobs itself, which needs
// neither the service nor room on the disk.
func (f *Feature) stopping(ctx context.Context, request func(context.Context) error) error {
	answer := make(chan error, 1)
	go func() { answer <- request(ctx) }()
	settled := func(err error) bool {
		return err == nil || failureType(err) != "" || errors.Is(err, errEnded) || errors.Is(ctx.Err(), context.Canceled)
	}
	select {
	case err := <-answer:
		if settled(err) {
			return err
		}
		answer <- err
	case <-time.After(patience):
	}
	unstopped := errors.Join(f.Folder.SetStopped(true), f.StopJobs(context.WithoutCancel(ctx)))
	switch err := <-answer; {
	case settled(err):
		return err
	case unstopped != nil:
		return errors.Join(err, unstopped)
	default:
		return UntoldError{err}
	}
}

// StopJobs stops whatever of the feature still runs.
func (f *Feature) StopJobs(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stopLimit)
	defer cancel()
	return job.StopIn(ctx, f.client.home.Jobs(), f.Folder.AllJobs())
}
