package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/service"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/worktree"
	"github.com/pawl/pawl/workflows"
)

// cleaned is what `pawl clean --json` prints.
type cleaned struct {
	Removed []string   `json:"removed"`
	Kept    []keptPath `json:"kept"`
}

type keptPath struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func (a *app) cleanCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "clean",
		Short: "Remove ended features' worktrees and logs, but never unsaved work",
		Long: `Remove the worktrees and the logs of the repository's ended features.
Branches, saved work, files put aside, costs and events stay, and so does any worktree with edits that no ref holds.`,
		Example: "  pawl clean\n  pawl clean --feature auth",
	}
	a.featureFlag(command, "the feature to clean (default: all that have ended)")
	return a.printing(command, func(ctx context.Context, _ []string) error {
		here, err := a.locate(ctx)
		if err == nil && a.feature != "" {
			var claim store.Claim
			claim, err = here.named(a.feature)
			here.claims = []store.Claim{claim}
		}
		if err != nil {
			return err
		}
		c := cleaned{Removed: []string{}, Kept: []keptPath{}}
		var failures []error
		for _, claim := range here.claims {
			if err := a.targetOf(here.repo, claim).clean(ctx, &c); err != nil {
				failures = append(failures, fmt.Errorf("cleaning %s: %w", claim.Name, err))
			}
		}
		// A parcel is needed only until its feature has opened.
		age := time.Hour
		if all, err := store.Claims(a.home, "*"); err == nil &&
			!slices.ContainsFunc(all, func(claim store.Claim) bool { return claim.Ended == "" }) {
			age = 0
		}
		request.Prune(a.home, age)
		return errors.Join(append(failures, result(a, c, c.show))...)
	})
}

func (c cleaned) show(w io.Writer) {
	for _, path := range c.Removed {
		line("Removed %s", path)(w)
	}
	for _, kept := range c.Kept {
		line("Kept %s: %s", kept.Path, kept.Reason)(w)
	}
	if len(c.Removed) == 0 {
		fmt.Fprintln(w, "There was nothing to remove.")
	}
}

func (t *target) clean(ctx context.Context, c *cleaned) error {
	if reason, err := t.inUse(ctx); reason != "" || err != nil {
		c.Kept = append(c.Kept, keptPath{t.folder.Dir, cmp.Or(reason, "it could not be examined")})
		return err
	}
	for _, name := range t.folder.WorktreeNames() {
		path := t.folder.Worktree(name)
		switch err := worktree.Remove(ctx, t.repo, t.folder, name); {
		case errors.Is(err, worktree.ErrUnsaved):
			c.Kept = append(c.Kept, keptPath{path, "it has work that is not saved anywhere else"})
		case err != nil:
			return err
		default:
			c.Removed = append(c.Removed, path)
		}
	}
	aside, _ := os.ReadDir(t.folder.Aside(""))
	for _, entry := range aside {
		c.Kept = append(c.Kept, keptPath{t.folder.Aside(entry.Name()), "it is work that git does not hold"})
	}
	for _, path := range []string{t.folder.AllJobs(), t.folder.EnvFile()} {
		if exists(path) {
			if err := os.RemoveAll(path); err != nil {
				return err
			}
			c.Removed = append(c.Removed, path)
		}
	}
	return nil
}

// inUse says why a feature's files must stay, if they must. It never starts the service, which would set open
// features going.
func (t *target) inUse(ctx context.Context) (string, error) {
	running := service.Status(t.home).Running
	if t.claim.Ended == "" && running {
		if _, err := t.status(ctx); err != nil { // this ends the claim of a workflow that was terminated
			return "", err
		}
	}
	if claim, _, err := t.folder.Claim(); err != nil || claim.Ended == "" {
		return "the feature is open; `pawl cancel` ends it", err
	}
	if running {
		if closed, err := closing(ctx, t.link, workflows.MergeID(t.claim.Ref)); !closed {
			return "it is being merged", err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	jobs,
		err := job.NewRunner(job.Options{Dir: t.home.Jobs(), Supervisor: []string{self, "supervise"}, AllowSleep: true})
	if err != nil {
		return "", err
	}
	defer jobs.Close()
	own := store.Real(t.folder.Dir) + "/"
	if slices.ContainsFunc(jobs.Live(), func(dir string) bool { return strings.HasPrefix(dir, own) }) {
		return "one of its agents or checks is still running", nil
	}
	return "", nil
}
