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

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/view"
	"github.com/pawl/pawl/workflows"
)

const (
	// startGrace is how long a start that Ctrl-C overtook may take to arrive, so that the pause comes after it.
	startGrace = time.Second
	// stopGrace is how long Ctrl-C waits to see the agents stop. They are stopped whether or not it does.
	stopGrace = 8 * time.Second
)

func (a *app) runCommand() *cobra.Command {
	var o runOptions
	command := &cobra.Command{
		Use:   "run [PLAN...]",
		Short: "Start a feature, or resume it with plan edits and new flags, and follow it",
		Long: `Run a plan to the branch pawl/<name>, one checked commit per task.

PLAN is a file or folder, several files in order, or a ticket id. With none, run takes up the
unfinished feature, else the most recent plan with open tasks.

Flags stay with the feature until they are changed, but for those marked "this run only".
Ctrl-C pauses the feature, and the same command resumes it. If run ends in any other way,
the feature goes on.`,
		Example: `  pawl run plan.md
  pawl run prd.json --teams 4 --budget 20 --check 'make test'
  pawl run ENG-7 --gate phase --review code,security
  pawl run --only T3`,
		Args:              takes(0, many),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	a.runFlags(command, &o)
	a.featureFlag(command, "the feature to resume")
	return a.forPeople(a.printing(command, func(ctx context.Context, args []string) error {
		if a.feature != "" && o.Name != "" && a.feature != o.Name {
			return usagef("--feature and --name give different names; use one of them")
		}
		o.Repo, o.Plans, o.Name = a.cwd, args, cmp.Or(o.Name, a.feature)
		r, err := a.prepare(ctx, o)
		if err != nil {
			return err
		}
		return r.run(ctx)
	}))
}

// runner is one `pawl run` whose request has been found sound.
type runner struct {
	*target
	resolved *request.Resolved
	input    workflows.Input
	detach   bool
	// answered is told how the start went.
	answered func(error)
	// otherPlans are the repository's pending plans.
	otherPlans func() []plan.Found
}

// prepare works out what to run, and says it. Nothing has been started when it returns.
func (a *app) prepare(ctx context.Context, o runOptions) (*runner, error) {
	here, err := a.locateOrInit(ctx)
	if err == nil && len(o.Plans) == 0 {
		err = a.choose(here, &o)
	}
	if err != nil {
		return nil, err
	}
	resolved, err := request.Resolve(ctx, a.home, o.Request, a.env)
	if err != nil {
		return nil, usage(err)
	}
	spec, folder := resolved.Spec, resolved.Folder
	if resumeOnly := o.resumeOnly || spec.Settings.Run.Continue; resumeOnly && resolved.Fresh {
		return nil, usagef("--continue and --fresh cannot be used together")
	} else if resumeOnly && !begun(resolved) {
		return nil, usagef("--continue: the feature %s has not begun; leave the flag out to start it", folder.Name)
	}
	a.tell("%s", a.banner(resolved))

	claim := store.Claim{Ref: folder.Ref, WorkflowID: folder.WorkflowID(), Repo: spec.Repo, Plans: spec.Plan.Paths}
	if open := resolved.Claim; open != nil && open.Ended == "" {
		claim.WorkflowID = open.WorkflowID
	}
	here.claims = append(slices.Clip(here.claims), claim)
	r := &runner{
		target: a.targetOf(here.repo, claim), resolved: resolved, detach: o.detach || spec.Settings.Run.Detach,
		otherPlans: sync.OnceValue(here.pending),
		input: workflows.Input{
			Repo: spec.Repo, Plan: spec.Plan.Paths[0], Plans: spec.Plan.Paths[1:], Name: folder.Name,
			From: resolved.From, Only: resolved.Only,
			SkipBlockers: resolved.SkipBlockers, Fresh: resolved.Fresh, IncludeDirty: resolved.IncludeDirty,
		},
	}
	if r.input.Host, err = a.home.HostID(); err != nil {
		return nil, err
	}
	r.input.Parcel, r.answered, err = a.sendEnv(o.Flags)
	return r, err
}

// run starts or resumes the feature, follows it, and reports.
func (r *runner) run(ctx context.Context) error {
	if err := r.makeWay(ctx); err != nil {
		return err
	}
	events := newsOf(r.folder)
	reply, err := narrate(r.app, events, func() (workflows.Reply, error) { return r.start(ctx) })
	r.answered(err)
	var status workflows.Status
	switch {
	case err != nil:
	case r.detach:
		return r.leave(ctx)
	case r.interactive() && r.input.Only == "":
		go r.otherPlans()
		status, err = r.live(ctx, events)
	default:
		go r.otherPlans()
		status, err = r.follow(ctx, events, r.input.Only)
	}
	if ctx.Err() != nil || errors.Is(err, exitInterrupted) {
		return r.pause(context.WithoutCancel(ctx), events)
	}
	if err != nil {
		return err
	}
	return r.conclude(status, reply)
}

// makeWay has the service running, and ends the open feature that --fresh replaces.
func (r *runner) makeWay(ctx context.Context) error {
	if _, err := r.link.connect(ctx); err != nil {
		return err
	}
	if earlier := r.resolved.Claim; !r.input.Fresh || earlier == nil || earlier.Ended != "" {
		return nil
	}
	r.tell("Cancelling the open feature %s, to start it over.", r.claim.Name)
	err := r.cancel(ctx)
	r.claim.WorkflowID = r.folder.WorkflowID()
	return err
}

// start returns once the feature has opened, or has taken this run in.
func (r *runner) start(ctx context.Context) (workflows.Reply, error) {
	graced, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(startGrace, cancel) })()
	return updateWithStart(graced, r.link, r.input,
		workflows.Run.Options(r.claim.WorkflowID, uuid.NewString(), r.input))
}

func (r *runner) leave(ctx context.Context) error {
	var status workflows.Status
	if r.json {
		var err error
		if status, err = r.status(ctx); err != nil {
			return err
		}
	}
	return result(r.app, status, line("%s runs in the background. `pawl status` shows it, and `pawl run` follows it.",
		r.claim.Name))
}

// pause is what Ctrl-C does. It sends a signal, which is safe once Temporal has it, however busy the feature is.
func (r *runner) pause(ctx context.Context, events *feed) error {
	signal.Ignore(syscall.SIGPIPE) // the same Ctrl-C has ended whatever was reading this
	sending, cancel := context.WithTimeout(ctx, 2*stopGrace)
	defer cancel()
	_, err := call(sending, r.link, func(ctx context.Context, c client.Client) (struct{}, error) {
		return struct{}{}, workflows.Pause.Signal(ctx, c, r.claim.WorkflowID, workflows.Nothing{})
	})
	if err != nil {
		if !notFound(err) {
			r.tell("pawl: could not pause %s, so it may go on: %s\nTry `pawl pause`.", r.claim.Name, plain(err))
		}
		return exitInterrupted
	}
	r.tell("\nPausing %s. Its agents' edits are kept.", r.claim.Name)
	waiting, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	if status, err := r.follow(waiting, events, ""); err != nil {
		r.tell("It is still coming to a stop. `pawl status` shows it, and `pawl run` resumes it.")
	} else if !hasEnded(status) {
		r.tell("Paused. `pawl run` resumes it.")
	}
	return exitInterrupted
}

// onlyResult is what `run --only --json` prints.
type onlyResult struct {
	// Result is DONE, BLOCKED, HANDOFF, NOOP or WAITING.
	Result string `json:"result"`
	Task   string `json:"task"`
	workflows.Status
}

// conclude prints the run's result and returns its exit code.
func (r *runner) conclude(status workflows.Status, reply workflows.Reply) error {
	scene, err := r.sceneOf(status)
	if err != nil {
		return err
	}
	if status.State == workflows.FeatureCancelled && status.Detail != string(status.State) {
		r.tell("%s", status.Detail) // the workflow closed without logging an event
	}
	code := exitOf(status, len(scene.Journal.Only(store.Launched)) > 0)
	if task := r.input.Only; task != "" {
		var text bytes.Buffer
		if own := exit(view.Only(&text, scene, task, reply.Launched)); own != exitWaiting || code == exitDone {
			code = own
		}
		word, _, _ := strings.Cut(strings.TrimPrefix(text.String(), "["), "]")
		err = result(r.app, onlyResult{word, task, status}, func(w io.Writer) { _, _ = text.WriteTo(w) })
		return cmp.Or(err, error(code))
	}
	err = result(r.app, status, func(w io.Writer) {
		fmt.Fprintln(r.err)
		view.Summary(w, scene)
		r.nameOtherPlans(w)
	})
	return cmp.Or(err, error(code))
}

func (r *runner) nameOtherPlans(w io.Writer) {
	var lines []string
	for _, found := range r.otherPlans() {
		lines = append(lines, fmt.Sprintf("pawl run %s  (%s)", quoted(r.short(found.Path)),
			count(found.Tasks-found.Done, "open task")))
	}
	if len(lines) > 0 {
		line("\nOther plans, not started:\n  %s", strings.Join(firstFew(lines, ": pawl list"), "\n  "))(w)
	}
}
