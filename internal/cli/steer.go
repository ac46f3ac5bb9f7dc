package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/workflows"
)

// replied prints the feature's reply to a message.
func (t *target) replied(reply workflows.Reply, err error) error {
	if err != nil {
		return err
	}
	return result(t.app, reply, line("%s", reply.Text))
}

// joinText joins the words of a message, which must say something.
func joinText(words []string) (string, error) {
	text := strings.Join(words, " ")
	if strings.TrimSpace(text) == "" {
		return "", client.Invalidf("the text is empty; put what you want to say in quotes")
	}
	return text, client.Invalid(textutil.CheckSize(text, "the text"))
}

// noteCommand is a command that sends a text, for one task or for any.
func (a *app) noteCommand(
	command *cobra.Command, kind workflows.Command[workflows.Note], note *workflows.Note, taskHelp string,
) *cobra.Command {
	command.Args = takes(1, many)
	command.Flags().StringVar(&note.Task, "task", "", taskHelp)
	complete(command, "task", a.completeTasks)
	return a.onFeature(command, func(ctx context.Context, t *target, args []string) (err error) {
		note.Text, err = joinText(args)
		if err == nil && note.Task != "" {
			note.Task, err = t.TaskID(note.Task)
		}
		if err != nil {
			return err
		}
		note.By = a.author()
		return t.replied(t.Note(ctx, kind, *note))
	})
}

func (a *app) sayCommand() *cobra.Command {
	var note workflows.Note
	command := &cobra.Command{
		Use:     "say TEXT",
		Short:   "Add a note to the next prompt and all later ones",
		Long:    "Add a note to the next prompt and all later ones. `pawl status` shows whose prompt had it first.",
		Example: "  pawl say 'Use the v2 client everywhere'\n  pawl say --task T3 --now 'Leave the schema as it is'",
	}
	command.Flags().BoolVar(&note.Now, "now", false, "interrupt the agents that it is for; their edits stay")
	return a.noteCommand(command, workflows.Say, &note, "only for the prompts of the task `ID`")
}

func (a *app) askCommand() *cobra.Command {
	return a.onFeature(&cobra.Command{
		Use:   "ask TEXT",
		Short: "Put a message to the operator agent and print its reply",
		Long: `Put a message to the operator, a read-only agent that knows the feature's status and your earlier
messages. It can pass an instruction on to the teams. Its cost counts against the budget.`,
		Example: "  pawl ask 'Why is T4 taking so long?'",
		Args:    takes(1, many),
	}, func(ctx context.Context, t *target, args []string) error {
		text, err := joinText(args)
		if err != nil {
			return err
		}
		return t.replied(t.Ask(ctx, text, a.author()))
	})
}

func (a *app) answerCommand() *cobra.Command {
	return a.forPeople(a.noteCommand(&cobra.Command{
		Use:     "answer TEXT",
		Short:   "Answer an agent's question",
		Example: "  pawl answer 'Store times in UTC'\n  pawl answer --task T2 'Yes, drop the column'",
	}, workflows.Answer, &workflows.Note{}, "the `ID` of the task that asked, where several did"))
}

func (a *app) approveCommand() *cobra.Command {
	var commit string
	command := &cobra.Command{
		Use:     "approve",
		Short:   "Pass the open gate",
		Example: "  pawl approve\n  pawl approve --commit 4f2a91c",
	}
	command.Flags().StringVar(&commit, "commit", "", "approve only if the gate is still at this `SHA`")
	return a.forPeople(a.onFeature(command, func(ctx context.Context, t *target, _ []string) error {
		// A script whose variable was empty must not approve whatever is there.
		if commit == "" && command.Flags().Changed("commit") {
			return client.Invalidf("--commit is empty; `pawl review` shows the gate's commit")
		}
		return t.replied(t.Approve(ctx, commit))
	}))
}

func (a *app) rejectCommand() *cobra.Command {
	return a.forPeople(a.onFeature(&cobra.Command{
		Use:     "reject TEXT",
		Short:   "Send the open gate's work back, with what to change",
		Example: "  pawl reject 'The error messages leak file paths'",
		Args:    takes(1, many),
	}, func(ctx context.Context, t *target, args []string) error {
		text, err := joinText(args)
		if err != nil {
			return err
		}
		return t.replied(t.Reject(ctx, "", text))
	}))
}

func (a *app) pauseCommand() *cobra.Command {
	return a.onFeature(&cobra.Command{
		Use:     "pause",
		Short:   "Stop the agents, keeping their edits; it does not count as an attempt",
		Example: "  pawl pause",
	}, func(ctx context.Context, t *target, _ []string) error {
		events := t.NewEvents()
		reply, err := t.Pause(ctx)
		if untold, ok := errors.AsType[client.UntoldError](err); ok {
			return t.replied(workflows.Reply{Text: "Paused: " + untold.Error()}, nil)
		}
		if err != nil {
			return err
		}
		// Whoever pauses may be about to touch what the agents use, so they should have stopped by the time this returns.
		status, err := t.awaitStop(ctx, events)
		if err == nil && !client.Ended(status) {
			reply.Text = "Paused. The agents' edits are kept; `pawl resume` or `pawl run` goes on."
		}
		return t.replied(reply, nil)
	})
}

// awaitStop shows events until the agents of a paused feature have stopped. After stopGrace it stops them itself.
func (t *target) awaitStop(ctx context.Context, events *client.Feed) (workflows.Status, error) {
	waiting, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	status, err := t.Follow(waiting, events, "", t.showEvent)
	if err != nil {
		err = errors.Join(err, t.StopJobs(ctx))
	}
	return status, err
}

func (a *app) resumeCommand() *cobra.Command {
	var budget *float64
	command := &cobra.Command{
		Use:     "resume",
		Short:   "End a pause or cut a wait short, without following the feature",
		Long:    "End a pause or cut a wait short. Agents and checks get this shell's environment from here on.",
		Example: "  pawl resume\n  pawl resume --budget 80",
	}
	command.Flags().Var(dollars(&budget), "budget", "the new budget, which counts what has been spent")
	return a.forPeople(a.onFeature(command, func(ctx context.Context, t *target, _ []string) error {
		return t.replied(t.Resume(ctx, budget))
	}))
}

func (a *app) cancelCommand() *cobra.Command {
	return a.onFeature(&cobra.Command{
		Use:     "cancel",
		Short:   "End the feature, keeping its branch and its unfinished work",
		Example: "  pawl cancel\n  pawl cancel --feature auth",
	}, func(ctx context.Context, t *target, _ []string) error {
		if t.Claim.Ended == "" {
			err := t.Cancel(ctx)
			if err != nil {
				return err
			}
		}
		status, err := t.Status(ctx)
		if err != nil {
			return err
		}
		text := fmt.Sprintf("Cancelled %s. Its commits stay on %s, and `pawl run` resumes it.",
			status.Feature, status.Branch)
		if t.Claim.Ended != "" || status.State == workflows.FeatureDone {
			text = fmt.Sprintf("%s had already ended: it is %s.", status.Feature, status.State)
		}
		return result(a, status, line("%s", text))
	})
}
