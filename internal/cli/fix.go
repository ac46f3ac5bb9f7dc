package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/workflows"
)

// taskCommand is a command about one task, which any further words are a note for.
func (a *app) taskCommand(command *cobra.Command, run taskAction) *cobra.Command {
	command.Args, command.ValidArgsFunction = takes(1, 1), a.completeFirstTask
	if strings.HasSuffix(command.Use, "[TEXT]") {
		command.Args = takes(1, many)
	}
	return a.onFeature(command, func(ctx context.Context, t *target, args []string) error {
		id, err := t.TaskID(args[0])
		if err != nil {
			return err
		}
		text := strings.Join(args[1:], " ")
		if err := textutil.CheckSize(text, "the note"); err != nil {
			return client.Invalid(err)
		}
		return run(ctx, t, workflows.Order{Task: id, Text: text})
	})
}

// taskAction is the work of a command about one task.
type taskAction func(context.Context, *target, workflows.Order) error

// send sends the order and prints the reply.
func send(command workflows.Command[workflows.Order]) taskAction {
	return func(ctx context.Context, t *target, order workflows.Order) error {
		return t.replied(t.Order(ctx, command, order))
	}
}

// sendWithProgress is send for a command that runs checks, and so takes a while.
func sendWithProgress(command workflows.Command[workflows.Order]) taskAction {
	return func(ctx context.Context, t *target, order workflows.Order) error {
		return t.replied(withProgress(t.app, t.NewEvents(), func() (workflows.Reply, error) {
			return t.Order(ctx, command, order)
		}))
	}
}

func (a *app) retryCommand() *cobra.Command {
	var fresh bool
	command := &cobra.Command{
		Use:     "retry TASK [TEXT]",
		Short:   "Give a blocked task new attempts, from its saved work",
		Example: "  pawl retry T3\n  pawl retry T3 'The fixture is in testdata/' --fresh",
	}
	command.Flags().BoolVar(&fresh, "fresh", false, "start without the saved work")
	return a.forPeople(a.taskCommand(command, func(ctx context.Context, t *target, order workflows.Order) error {
		order.Fresh = fresh
		return t.replied(t.Order(ctx, workflows.Retry, order))
	}))
}

func (a *app) skipCommand() *cobra.Command {
	return a.forPeople(a.taskCommand(&cobra.Command{
		Use:     "skip TASK",
		Short:   "Go on without a task",
		Example: "  pawl skip T3",
	}, send(workflows.Skip)))
}

func (a *app) confirmCommand() *cobra.Command {
	return a.forPeople(a.taskCommand(&cobra.Command{
		Use:     "confirm TASK",
		Short:   "Record that you have verified a task's manual criteria",
		Example: "  pawl confirm US-2",
	}, send(workflows.Confirm)))
}

func (a *app) takeCommand() *cobra.Command {
	return a.taskCommand(&cobra.Command{
		Use:   "take TASK",
		Short: "Print the path of a worktree with a task's work, for you to finish",
		Long: "Print the path of a worktree that holds a task's work. Edit it there, then run `pawl done`.\n" +
			"If the task's agent is at work, this stops it. To look without that, use `pawl diff TASK`.",
		Example: "  cd \"$(pawl take T3)\"",
	}, func(ctx context.Context, t *target, order workflows.Order) error {
		reply, err := t.Order(ctx, workflows.Take, order)
		if err != nil {
			return err
		}
		return result(a, reply, func(w io.Writer) {
			a.tell("%s", reply.Text)
			fmt.Fprintln(w, reply.Path)
		})
	})
}

func (a *app) doneCommand() *cobra.Command {
	return a.forPeople(a.taskCommand(&cobra.Command{
		Use:     "done TASK",
		Short:   "Check and land the work in a task's worktree from `pawl take`",
		Long:    "Check and land the work in the worktree that `pawl take` gave. If it is red, the worktree stays.",
		Example: "  pawl done T3",
	}, sendWithProgress(workflows.Done)))
}

func (a *app) undoCommand() *cobra.Command {
	return a.forPeople(a.taskCommand(&cobra.Command{
		Use:   "undo TASK [TEXT]",
		Short: "Drop a task's commit and reopen the task, with a note",
		Long: `Save the branch, drop the task's commit, check the later ones again, and reopen the task.
If a later task conflicts or goes red without it, nothing changes. A pushed branch gets a revert.`,
		Example: "  pawl undo T2 'Use the v2 client'",
	}, sendWithProgress(workflows.Undo)))
}
