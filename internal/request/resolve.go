package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/prompt"
	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// Resolved is a request that can start.
type Resolved struct {
	Folder store.Folder
	// Spec has no Base where the repository has no commit yet.
	Spec *store.Spec
	// Claim is the feature's earlier claim, if it has one.
	Claim *store.Claim
	// Head is the branch's tip, or "" if there is no branch yet or the request starts afresh.
	Head     string
	Finished []store.Finished
	// Restore says that the branch was deleted, and is to be put back at Head.
	Restore bool
	// Sync says that the base branch has all of the branch, which is to be synced before its new tasks.
	Sync bool
	// Common is the git folder that the repository's worktrees share.
	Common string
	// Start is the commit that --include-dirty made on that branch, or else its base.
	Start string
	// Agents lists for each role, and for each reviewer as "review-<name>", the agent and then its fallbacks.
	Agents map[string][]agent.Choice
	// Dirty are the uncommitted files, the plan's own apart.
	Dirty []string
	// Included are those of them that --include-dirty commits: no credentials, nor what `copy` names.
	Included []string
	// From and Only are the request's, as the plan spells them. Only is left as given if the plan has no such task.
	From, Only string
	// SkipBlockers, Fresh and IncludeDirty are the request's, or the settings'.
	SkipBlockers, Fresh, IncludeDirty bool
	// Owed are records for the journal, on the tasks that were ticked, removed or merged since it last looked.
	Owed []store.Record
	// Notices are things to tell the user before starting.
	Notices []string
}

// Resolve reads the repository, the settings and the plan. Its errors are the user's to fix.
func Resolve(ctx context.Context, h home.Home, request Request, env []string) (*Resolved, error) {
	if !filepath.IsAbs(request.Repo) {
		return nil, fmt.Errorf(`"repo" must be the absolute path of a git repository, not %q`, request.Repo)
	}
	if _, err := os.Stat(request.Repo); err != nil {
		return nil, fmt.Errorf("the repository is not on this host: %w", err)
	}
	repo := git.Repo{Dir: request.Repo, Env: agent.CleanEnv(env)}
	location, err := repo.Locate(ctx)
	if err != nil {
		return nil, err
	}
	r := resolver{home: h, request: request, env: env, repo: repo.In(location.Root), common: location.Common}
	r.repo.Lookup = &git.Lookup{}
	defer r.repo.Lookup.Close()
	r.key, err = store.RepoKey(h, location.Common)
	if err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{r.identify, r.holder, r.restoreTasks, r.loadSettings, r.base, r.checkout, r.checks, r.sandbox, r.scope, r.reportTicks} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	if r.Restore = r.Restore && r.Head != ""; r.Restore {
		r.notice("%s was deleted, and is put back at %.10s. To start over instead: --fresh.", r.Folder.Branch(), r.Head)
	}
	r.Common = r.common
	return &r.Resolved, nil
}

type resolver struct {
	Resolved
	home    home.Home
	request Request
	env     []string
	repo    git.Repo
	// common is the git folder that the worktrees share, and key stands for it.
	common, key string
	// earlier is the spec that the feature had, or an empty one.
	earlier *store.Spec
	// recorded has the base that the branch had when pawl last looked.
	recorded store.Spec
	// merged are the tasks of a branch that starts again because all of it is merged.
	merged map[string]bool
	// planGone says that the checkout lacks the plan, so that the earlier spec's stands in.
	planGone bool
}

// loadSettings resolves the settings, now that the plan has said what it implies.
func (r *resolver) loadSettings(ctx context.Context) (err error) {
	spec := r.Spec
	spec.Settings, err = config.Load(spec.Repo, r.env, spec.Flags, config.Implied(spec.Plan.Implies))
	if err != nil {
		return err
	}
	if spec.Settings.Deliver != "branch" && !strings.ContainsAny(spec.Settings.Remote, ":/") &&
		r.repo.Do(ctx, "remote", "get-url", "--", spec.Settings.Remote) != nil {
		return fmt.Errorf(
			"--deliver %s: the repository has no remote %q; add it with `git remote add`, or set `remote` in pawl.yaml",
			spec.Settings.Deliver, spec.Settings.Remote)
	}
	if asked := r.request.Flags.Watch; asked != nil && *asked && !spec.Settings.Watches() {
		return errors.New("--watch watches a pull request, so it needs --deliver pr")
	}
	if r.request.Flags.Epic != "" && spec.Plan.Format != "beads" {
		return fmt.Errorf("--epic narrows a beads plan, and this one is %s; --only and --from choose tasks in any plan",
			spec.Plan.Format)
	}
	var reviewers []string
	for phase := range spec.Plan.Phases {
		reviewers = append(reviewers, Reviewers(spec, phase)...)
	}
	slices.Sort(reviewers)
	reviewers = slices.Compact(reviewers)
	if err := (prompt.Library{Repo: spec.Repo}).Validate(reviewers); err != nil {
		return err
	}
	r.Agents = map[string][]agent.Choice{}
	roles := []string{store.Implement, store.Research, store.Lead, store.Judge}
	for _, name := range reviewers {
		roles = append(roles, store.Review+"-"+name)
	}
	for _, role := range roles {
		if role == store.Research && !spec.Settings.Research || role == store.Lead && !spec.Settings.Lead ||
			role == store.Judge && !spec.Settings.Judge {
			continue
		}
		r.Agents[role], err = Agents(spec.Settings, role, r.env)
		if err != nil {
			return err
		}
	}
	return nil
}

// sandbox tries the back end. A feature that began before there was a sandbox stays without, until it is given a level.
func (r *resolver) sandbox(ctx context.Context) (err error) {
	now, before := &r.Spec.Settings.Sandbox, r.earlier.Settings.Sandbox
	if r.Head != "" && r.earlier.Plan != nil && !now.LevelGiven && !before.LevelGiven && !before.On() {
		now.Level = sandbox.Off
		r.notice("This feature began without a sandbox, and goes on so; --sandbox files confines it.")
	}
	r.Spec.Sandbox, err = sandbox.Choose(ctx, *now, r.env)
	return err
}

// Reviewers returns who reviews a phase: those that the user named, else those of the format and of the phase.
func Reviewers(spec *store.Spec, phase int) []string {
	if own := spec.Plan.Phases[phase].Review; len(own) > 0 && !spec.Settings.ReviewGiven {
		return own
	}
	return spec.Settings.Review
}

// Agents returns the agent for a role, or for "review-<name>", and then its fallbacks.
func Agents(settings config.Settings, role string, env []string) ([]agent.Choice, error) {
	role, reviewer, _ := strings.Cut(role, "-")
	first, err := settings.Choice(role, reviewer, env)
	if err != nil {
		return nil, err
	}
	if name := check.MissingProgram(first.Command, env); name != "" {
		return nil, fmt.Errorf("the agent's command runs %s, which is not on PATH", name)
	}
	choices := []agent.Choice{first}
	for _, name := range settings.Fallback {
		if !slices.Contains(agent.Installed(env), name) {
			return nil, fmt.Errorf("the fallback agent %s is not on PATH; install it, or take it out of `fallback`", name)
		}
		if name != first.Name {
			choices = append(choices, agent.Choice{Name: name})
		}
	}
	return choices, nil
}

func (r *resolver) scope(ctx context.Context) error {
	p, run := r.Spec.Plan, r.Spec.Settings.Run
	r.SkipBlockers, r.Fresh, r.IncludeDirty = r.request.SkipBlockers ||
		run.SkipBlockers, r.request.Fresh, r.request.IncludeDirty
	from, only := cmp.Or(r.request.From, run.From), cmp.Or(r.request.Only, run.Only)
	if from != "" && only != "" {
		return errors.New("--from and --only cannot be used together")
	}
	ids := make([]string, len(p.Tasks))
	for i, task := range p.Tasks {
		ids[i] = task.ID
	}
	if err := r.distinct(ctx, ids); err != nil {
		return err
	}
	r.Only = cmp.Or(textutil.FindID(ids, only), only)
	r.From = textutil.FindID(ids, from)
	if from != "" && r.From == "" {
		return fmt.Errorf("--from %s: the plan has no such task; `pawl plan` lists the ids", from)
	}
	if open := slices.DeleteFunc(slices.Clone(p.Tasks), func(t plan.Task) bool { return t.Done }); len(open) > 3 &&
		r.Head == "" && only == "" && !r.Spec.Settings.Research {
		r.notice("For a plan of %d tasks, --research has an agent study the code first.", len(open))
	}
	return nil
}

// distinct refuses ids that would be one folder and one ref, on a file system that ignores case as that of macOS does.
func (r *resolver) distinct(ctx context.Context, ids []string) error {
	seen := map[string]string{}
	for _, id := range ids {
		if other := seen[strings.ToLower(id)]; other != "" {
			if same, _ := r.repo.Run(ctx, "config", "--type=bool", "core.ignoreCase"); same == "true" || runtime.GOOS == "darwin" {
				return fmt.Errorf("the task ids %s and %s differ only in case, which this file system ignores; rename one", other, id)
			}
			return nil
		}
		seen[strings.ToLower(id)] = id
	}
	return nil
}

// reportTicks tells of the rows whose marks and commits disagree.
func (r *resolver) reportTicks(context.Context) error {
	if r.earlier.Plan == nil || r.Head == "" {
		return nil
	}
	landed, open := map[string]bool{}, map[string]bool{}
	for _, task := range r.Finished {
		landed[task.ID] = true
	}
	for _, task := range r.earlier.Plan.Tasks {
		open[task.ID] = !task.Done
	}
	var ticked, unticked []string
	for _, task := range r.Spec.Plan.Tasks {
		if task.Done && open[task.ID] && !landed[task.ID] {
			ticked = append(ticked, task.ID)
		} else if !task.Done && landed[task.ID] && !r.Spec.Tracked {
			unticked = append(unticked, task.ID)
		}
	}
	if len(ticked) > 0 {
		r.notice("Ticked since the last run, with no commit, and so taken as done: %s. If that was not you, untick them.",
			textutil.Cut(strings.Join(ticked, ", "), 200))
	}
	if len(unticked) > 0 {
		r.notice("Open in the plan but on the branch, and so done: %s. `pawl undo %s` runs one again.",
			textutil.Cut(strings.Join(unticked, ", "), 200), unticked[0])
	}
	return nil
}

func (r *resolver) notice(format string, args ...any) {
	r.Notices = append(r.Notices, fmt.Sprintf(format, args...))
}
