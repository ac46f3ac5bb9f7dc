package workflows

import (
	"errors"
	"fmt"
	"strings"

	"go.temporal.io/sdk/temporal"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/flow"
)

func refuse(text string) error {
	return temporal.NewNonRetryableApplicationError(text, RefusedError, nil)
}

func decline(text string) error {
	return temporal.NewNonRetryableApplicationError(text, DeclinedError, nil)
}

// pauseFor returns the wait that a step's error calls for, with its plain text.
func pauseFor(err error) flow.Pause {
	failed, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok {
		return flow.Pause{Reason: ForPause, Cause: Fault, Detail: err.Error()}
	}
	switch failed.Type() {
	case activities.SetupError, activities.HookError, activities.CheckoutError, activities.SandboxError, activities.SigningError:
		return flow.Pause{Reason: ForPause, Cause: Cause(failed.Type()), Detail: failed.Message()}
	case activities.StoppedError:
		return flow.Pause{Reason: ForPause, Detail: failed.Message()}
	case activities.DiskError:
		return pauseAfter(agent.Disk, "", failed.Message())
	}
	return flow.Pause{Reason: ForPause, Cause: Fault, Detail: failed.Message()}
}

func needsPerson(kind agent.Kind) bool {
	return kind == agent.Login || kind == agent.Billing || kind == agent.Disk
}

// pauseAfter returns the wait after a launch that needs a person.
func pauseAfter(kind agent.Kind, name, detail string) flow.Pause {
	switch kind {
	case agent.Login:
		return flow.Pause{Reason: ForLogin, Detail: fmt.Sprintf("%s is not logged in: %s", name, detail)}
	case agent.Billing:
		return flow.Pause{Reason: ForLogin, Cause: Billing, Detail: fmt.Sprintf("the account of %s cannot be billed: %s", name, detail)}
	}
	return flow.Pause{Reason: ForPause, Cause: Disk, Detail: "the disk is full: " + strings.TrimPrefix(detail, "the disk is full; ")}
}
