package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/temporal"
	"google.golang.org/grpc/codes"

	"github.com/pawl/pawl/workflows"
)

// invalidError is bad usage, a bad plan or bad settings.
type invalidError struct{ error }

func (e invalidError) Unwrap() error { return e.error }

// Invalid marks an error, if there is one, as a fault of the request.
func Invalid(err error) error {
	if err == nil {
		return nil
	}
	return invalidError{err}
}

// Invalidf is Invalid for a new error.
func Invalidf(format string, args ...any) error { return invalidError{fmt.Errorf(format, args...)} }

// IsInvalid reports whether the request was at fault, as the client or the workflow found.
func IsInvalid(err error) bool {
	_, marked := errors.AsType[invalidError](err)
	return marked || failureType(err) == workflows.RefusedError
}

// workflowError reads as what a workflow said, without the ids and types in which Temporal wraps that.
type workflowError struct {
	message string
	wrapped error
}

func (e workflowError) Error() string { return e.message }

func (e workflowError) Unwrap() error { return e.wrapped }

func plain(err error) error {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return workflowError{failure.Message(), err}
	}
	return err
}

func failureType(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Type()
	}
	return ""
}

func notFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

// transient reports whether a later try may succeed.
func transient(err error) bool {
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

// garbled reports whether the server could not decode what it had stored.
func garbled(err error) bool {
	_, lost := errors.AsType[*serviceerror.DataLoss](err)
	return lost || strings.Contains(err.Error(), "error deserializing")
}
