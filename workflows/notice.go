package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/activities"
)

// Notice carries one notice to one notifier, with retries of its own, so that a broken notifier stalls nothing.
func Notice(ctx workflow.Context, in activities.Posting) error {
	_, err := try(ctx, "Post "+in.Notice.Type, noticeTimeout, noticeRetries(), steps.Post, in)
	return err
}
