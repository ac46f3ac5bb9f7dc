package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/view"
	"github.com/pawl/pawl/workflows"
)

// stopGrace is how long a pause waits to see the agents stop. They are stopped whether or not it does.
const stopGrace = 8 * time.Second

func (a *app) runCommand() *cobra.Command {
	var o runOptions
	command := &cobra.Command{
		Use:   "run [PLAN...]",
		Short: "Start a feature, or resume it with plan edits and new flags, and follow it",
		Long: `Run a plan to the branch pawl/<name>, one checked commit per task.

PLAN is a file or folder, several files in order, or a ticket id. With none, run resumes the
unfinished feature, else the most recent plan with open tasks.

Flags stay with the feature until they are changed, but for those marked "this run only".
Ctrl-C pauses the feature, and the same command resumes it. If run ends in any other way,
the feature goes on.`,
		Example: `  pawl run plan.md
  pawl run prd.json --teams 4 --budget 20 --check 'make test'
  pawl run ENG-7 --gate phase --review code,security
  pawl run --task 'Add a --verbose flag'
  pawl run --only T3`,
		Args:              takes(0, many),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	a.runFlags(command, &o)
	a.featureFlag(command, "the feature to resume")
	return a.forPeople(a.printing(command, func(ctx context.Context, args []string) error {
		if a.feature != "" && o.Name != "" && a.feature != o.Name {
			return client.Invalidf("--feature and --name give different names; use one of them")
		}
		o.Repo, o.Plans, o.Name = a.cwd, args, cmp.Or(o.Name, a.feature)
		r, err := a.prepare(ctx, o)
		if err != nil {
			return err
		}
		return r.run(ctx)
	}))
}

// runner is one `pawl run` whose request has been found valid.
type runner struct {
	*target
	request *client.Run
	detach  bool
	// otherPlans are the repository's pending plans.
	otherPlans func() []plan.Found
}

// prepare works out what to run, and says it. Nothing has been started when it returns.
func (a *app) prepare(ctx context.Context, o runOptions) (*runner, error) {
	here, err := a.locateOrInit(ctx)
	switch {
	case err != nil:
	case o.task != nil && len(o.Plans) > 0:
		err = client.Invalidf("--task takes the place of a plan, so %q is one argument too many; put the whole task in quotes", o.Plans[0])
	case o.task != nil:
		err = here.OneTask(ctx, &o.Request, *o.task)
	case len(o.Plans) == 0:
		err = a.choose(ctx, here, &o)
	}
	if err != nil {
		return nil, err
	}
	run, err := here.Prepare(ctx, o.Request, o.resumeOnly)
	if err != nil {
		return nil, err
	}
	a.tell("%s", a.banner(run.Resolved))
	here.Claims = append(slices.Clip(here.Claims), run.Claim)
	return &runner{
		target: &target{a, run.Feature}, request: run, detach: o.detach || run.Resolved.Spec.Settings.Run.Detach,
		otherPlans: sync.OnceValue(here.PendingPlans),
	}, nil
}

// run starts or resumes the feature, follows it, and reports.
func (r *runner) run(ctx context.Context) error {
	err := r.request.Connect(ctx, func() { r.tell("Cancelling the open feature %s, to start it over.", r.Claim.Name) })
	if err != nil {
		return err
	}
	events, only := r.NewEvents(), r.request.Resolved.Only
	reply, err := withProgress(r.app, events, func() (workflows.Reply, error) { return r.request.Start(ctx) })
	var status workflows.Status
	switch {
	case err != nil:
	case r.detach:
		return r.leave(ctx)
	case r.interactive() && only == "":
		go r.otherPlans()
		status, err = r.live(ctx, events)
	default:
		go r.otherPlans()
		status, err = r.Follow(ctx, events, only, r.showEvent)
	}
	if ctx.Err() != nil || errors.Is(err, exitInterrupted) {
		return r.pause(context.WithoutCancel(ctx), events)
	}
	if err != nil {
		return err
	}
	return r.conclude(ctx, status, reply)
}

func (r *runner) leave(ctx context.Context) error {
	var status workflows.Status
	if r.json {
		var err error
		status, err = r.Status(ctx)
		if err != nil {
			return err
		}
		status = r.WithGit(ctx, status)
	}
	return result(r.app, status, line("%s runs in the background. `pawl status` shows it, and `pawl run` follows it.",
		r.Claim.Name))
}

// pause is what Ctrl-C does.
func (r *runner) pause(ctx context.Context, events *client.Feed) error {
	signal.Ignore(syscall.SIGPIPE) // the same Ctrl-C has ended whatever was reading this
	sending, cancel := context.WithTimeout(ctx, 2*stopGrace)
	defer cancel()
	sent, err := r.SignalPause(sending)
	if untold, ok := errors.AsType[client.UntoldError](err); ok {
		r.tell("\nPaused: %s", untold)
	} else if err != nil {
		r.tell("pawl: could not pause %s, so it may go on: %s\nTry `pawl pause`.", r.Claim.Name, err)
	}
	if !sent {
		return exitInterrupted
	}
	r.tell("\nPausing %s. Its agents' edits are kept.", r.Claim.Name)
	status, err := r.awaitStop(ctx, events)
	if err != nil {
		r.tell("It is still coming to a stop. `pawl status` shows it, and `pawl run` resumes it.")
	} else if !client.Ended(status) {
		r.tell("Paused. `pawl run` resumes it.")
	}
	return exitInterrupted
}

// onlyResult is what `run --only --json` prints.
type onlyResult struct {
	Result view.Result `json:"result"`
	Task   string      `json:"task"`
	workflows.Status
}

// conclude prints the run's result and returns its exit code.
func (r *runner) conclude(ctx context.Context, status workflows.Status, reply workflows.Reply) error {
	loaded, err := r.SnapshotOf(ctx, status)
	if err != nil {
		return err
	}
	snapshot, status := view.Snapshot(loaded), loaded.Status
	if status.State == workflows.FeatureCancelled && status.Detail != string(status.State) {
		r.tell("%s", status.Detail) // the workflow closed without logging an event
	}
	code := exitOf(status, len(snapshot.Journal.Feature().Launches) > 0)
	if task := r.request.Resolved.Only; task != "" {
		var text bytes.Buffer
		outcome := view.Only(&text, snapshot, task, reply.Launched)
		err = result(r.app, onlyResult{outcome, task, status}, func(w io.Writer) { _, _ = text.WriteTo(w) })
		return cmp.Or(err, error(exitOfOnly(outcome, code)))
	}
	err = result(r.app, status, func(w io.Writer) {
		fmt.Fprintln(r.err)
		view.Summary(w, snapshot)
		r.nameOtherPlans(w)
	})
	return cmp.Or(err, error(code))
}

func (r *runner) nameOtherPlans(w io.Writer) {
	var lines []string
	for _, found := range r.otherPlans() {
		lines = append(lines, fmt.Sprintf("pawl run %s  (%s)", r.shortPaths(found.Paths),
			evidence.Count(found.Tasks-found.Done, "open task")))
	}
	if len(lines) > 0 {
		line("\nOther plans, not started:\n  %s", strings.Join(firstFew(lines, ": pawl list"), "\n  "))(w)
	}
}
