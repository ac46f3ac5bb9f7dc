package cli

import (
	"errors"
	"fmt"

	"go.temporal.io/sdk/temporal"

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

// usageError is bad usage, a bad plan or bad settings.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// explain turns a command's error into its exit code and what to tell the user.
func explain(err error) (exit, string) {
	if err == nil {
		return exitDone, ""
	}
	if code, ok := errors.AsType[exit](err); ok {
		return code, ""
	}
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage, err.Error()
	}
	if failureType(err) == workflows.RefusedError {
		return exitUsage, plain(err)
	}
	return exitFailed, plain(err)
}

// plain is an error's message without the ids and types in which Temporal wraps what a workflow said.
func plain(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Message()
	}
	return err.Error()
}

func failureType(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Type()
	}
	return ""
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
		case status.Cause == workflows.Setup && !launched:
			return exitUsage
		case status.Cause == workflows.Setup, status.Cause == workflows.Fault:
			return exitFailed
		}
		return exitWaiting
	case workflows.FeatureRunning:
		return exitDone // the person left it running
	}
	return exitFailed
}
