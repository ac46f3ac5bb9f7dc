package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/view"
	"github.com/pawl/pawl/workflows"
)

// exit is an exit code. As an error, it ends a command that has already said all there is to say.
type exit int

const (
	exitDone        exit = 0
	exitFailed      exit = 1
	exitUsage       exit = 2
	exitBlocked     exit = 3
	exitWaiting     exit = 4
	exitInterrupted exit = 130
)

func (e exit) Error() string { return fmt.Sprintf("exit %d", int(e)) }

// explain turns a command's error into its exit code and what to tell the user.
func explain(err error) (exit, string) {
	if err == nil {
		return exitDone, ""
	}
	if code, ok := errors.AsType[exit](err); ok {
		return code, ""
	}
	if disk.Full(err) {
		return exitWaiting, err.Error()
	}
	if client.IsInvalid(err) {
		return exitUsage, err.Error()
	}
	return exitFailed, err.Error()
}

// exitOf is the exit code of a run that leaves its feature as status says. Launched says that an agent ever ran.
func exitOf(status workflows.Status, launched bool) exit {
	switch status.State {
	case workflows.FeatureDone:
		if status.Delivery != nil && status.Delivery.Error != "" {
			return exitFailed
		}
		return exitDone
	case workflows.FeatureBlocked:
		return exitBlocked
	case workflows.FeatureWaiting:
		switch {
		case status.Reason == workflows.ForPR: // all that was asked for is delivered
			return exitDone
		case status.Cause == workflows.Setup && !launched:
			return exitUsage
		case status.Cause == workflows.Setup, status.Cause == workflows.Fault, status.Cause == workflows.Undelivered:
			return exitFailed
		}
		return exitWaiting
	case workflows.FeatureRunning:
		return exitDone // the person left it running
	}
	return exitFailed
}

// exitOfOnly is the exit code of `run --only`. A task that waits takes the feature's code, which says why.
func exitOfOnly(outcome view.Result, feature exit) exit {
	switch outcome {
	case view.Blocked, view.Handoff:
		return exitBlocked
	case view.Waiting:
		return cmp.Or(feature, exitWaiting)
	}
	return exitDone
}
