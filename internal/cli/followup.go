package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/workflows"
)

func (a *app) addCommand() *cobra.Command {
	return a.forPeople(a.onFeature(&cobra.Command{
		Use:   "add TEXT",
		Short: "Add a task at the end of the feature, ended or not, and print its id",
		Long: `Add a task at the end of the feature, and print its id. The plan's file is not changed.
A running feature takes it in. Otherwise the next ` + "`pawl run`" + ` does.`,
		Example: "  pawl add 'Mention the new flag in the README'",
		Args:    takes(1, many),
	}, func(ctx context.Context, t *target, args []string) error {
		text, err := joinText(args)
		if err != nil {
			return err
		}
		reply, err := t.Add(ctx, text)
		if err != nil {
			return err
		}
		return result(a, reply, func(w io.Writer) {
			a.tell("%s", reply.Text)
			fmt.Fprintln(w, reply.ID)
		})
	}))
}

func (a *app) syncCommand() *cobra.Command {
	return a.forPeople(a.onFeature(&cobra.Command{
		Use:   "sync",
		Short: "Bring the feature up to its base branch's tip, with an agent for any conflict",
		Long: `Bring the feature up to its base branch's tip, and run the checks. A conflict or a red check goes to an
agent. The branch moves only once all is green, and the old one is saved. A branch that was pushed
gets a merge commit; any other stays linear. It follows the work, and exits as run does.`,
		Example: "  git pull && pawl sync",
	}, func(ctx context.Context, t *target, _ []string) error {
		r := &runner{target: t, request: &client.Run{Resolved: &request.Resolved{}}, otherPlans: func() []plan.Found { return nil }}
		events := t.NewEvents()
		reply, err := withProgress(a, events, func() (workflows.Reply, error) { return t.Sync(ctx) })
		var status workflows.Status
		if err == nil {
			a.tell("%s", reply.Text)
			status, err = t.FollowWork(ctx, events, t.showEvent)
		}
		if ctx.Err() != nil {
			return r.pause(context.WithoutCancel(ctx), events)
		}
		if err != nil {
			return err
		}
		return r.conclude(ctx, status, reply)
	}))
}
