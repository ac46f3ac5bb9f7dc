package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/feature"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/prompt"
	"github.com/pawl/pawl/internal/worktree"
)

// Resolved is a request that can start.
type Resolved struct {
	Folder feature.Folder
	// Spec has no Base where the repository has no commit yet.
	Spec *feature.Spec
	// Claim is the feature's earlier claim, if it has one.
	Claim *feature.Claim
	// Head is the branch's tip, or "" if there is no branch yet or the request starts afresh.
	Head     string
	Finished []feature.Finished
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
	// Notices are things to tell the user before starting.
	Notices []string
}

// maxEdges keeps the task graph well inside Temporal's 2 MiB payload.
const maxEdges = 30_000

// Resolve reads the repository, the settings and the plan. Its errors are the user's to mend.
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
	r := resolver{home: h, request: request, env: env, repo: repo.In(location.Root)}
	if r.key, err = feature.RepoKey(h, location.Common); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{r.identify, r.settle, r.base, r.checkout, r.checks, r.scope, r.ticks} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return &r.Resolved, nil
}

type resolver struct {
	Resolved
	home    home.Home
	request Request
	env     []string
	repo    git.Repo
	key     string
	// earlier is the spec that the feature had, or an empty one.
	earlier *feature.Spec
	// planGone says that the checkout lacks the plan, so that the earlier spec's stands in.
	planGone bool
}

// settle resolves the settings, now that the plan has said what it implies.
func (r *resolver) settle(ctx context.Context) (err error) {
	spec := r.Spec
	spec.Settings, err = config.Load(spec.Repo, r.env, spec.Flags, config.Implied(spec.Plan.Implies))
	if err != nil {
		return err
	}
	if spec.Settings.Deliver != "branch" && !strings.ContainsAny(spec.Settings.Remote, ":/") &&
		r.repo.Do(ctx, "remote", "get-url", "--", spec.Settings.Remote) != nil {
		return fmt.Errorf("--deliver %s: the repository has no remote %q; add it with `git remote add`, or set `remote` in pawl.yaml",
			spec.Settings.Deliver, spec.Settings.Remote)
	}
	if r.request.Flags.Epic != "" && spec.Plan.Format != "beads" {
		return fmt.Errorf("--epic narrows a beads plan, and this one is %s; --only and --from choose tasks in any plan", spec.Plan.Format)
	}
	edges := 0
	for _, task := range spec.Plan.Tasks {
		edges += len(task.DependsOn)
	}
	if edges > maxEdges {
		return fmt.Errorf("the plan names %d dependencies and the limit is %d; split it, or use --epic", edges, maxEdges)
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
	roles := []string{feature.Implement, feature.Research, feature.Lead}
	for _, name := range reviewers {
		roles = append(roles, feature.Review+"-"+name)
	}
	for _, role := range roles {
		if role == feature.Research && !spec.Settings.Research || role == feature.Lead && !spec.Settings.Lead {
			continue
		}
		if r.Agents[role], err = Agents(spec.Settings, role, r.env); err != nil {
			return err
		}
	}
	return nil
}

// Reviewers returns who reviews a phase: those that the user named, else those of the format and of the phase.
func Reviewers(spec *feature.Spec, phase int) []string {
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

// base finds the commit that the feature builds on.
func (r *resolver) base(ctx context.Context) (err error) {
	spec := r.Spec
	rev := cmp.Or(spec.Settings.Base, "HEAD")
	if spec.BaseBranch, err = r.branchOf(ctx, rev); err != nil {
		return err
	}
	if err := r.catchUp(ctx, rev); err != nil {
		return err
	}
	if r.Head != "" {
		spec.BaseBranch = cmp.Or(r.earlier.BaseBranch, spec.BaseBranch)
		if given := r.request.Flags.Base; given != "" && given != r.earlier.Flags.Base {
			r.notice("%s already exists and keeps its base; --fresh starts it over from %s.", r.Folder.Branch(), given)
		}
		return nil
	}
	if spec.Base, err = r.repo.Resolve(ctx, rev); err != nil {
		return err
	}
	if spec.Base == "" && rev != "HEAD" {
		return fmt.Errorf("--base %s names no commit in %s", rev, spec.Repo)
	}
	if blocker, err := r.repo.Resolve(ctx, "refs/heads/pawl"); err != nil || blocker != "" {
		return cmp.Or(err, errors.New("a branch named pawl keeps git from making pawl/<name>; rename it with `git branch -m`"))
	}
	if here, err := r.repo.CheckedOut(ctx, r.Folder.Branch()); err != nil || here != "" {
		return cmp.Or(err, fmt.Errorf("%s is checked out in %s; switch to another branch there first", r.Folder.Branch(), here))
	}
	return r.unmerged(ctx)
}

// catchUp has a feature that was merged, and whose plan has grown since, start again from its base branch's tip.
// Of one that was not merged, it says what agents will not see.
func (r *resolver) catchUp(ctx context.Context, rev string) error {
	onto := r.Spec.BaseBranch
	if r.Head == "" || onto == "" || onto != cmp.Or(r.earlier.BaseBranch, onto) {
		return nil
	}
	landed := map[string]bool{}
	for _, task := range r.Finished {
		landed[task.ID] = true
	}
	if !slices.ContainsFunc(r.Spec.Plan.Tasks, func(t plan.Task) bool { return !t.Done && !t.Skipped && !landed[t.ID] }) {
		return nil
	}
	ahead, _ := r.repo.Run(ctx, "rev-list", "--count", r.Head+".."+rev, "--")
	if ahead == "" || ahead == "0" {
		return nil
	}
	journal, err := r.Folder.Journal()
	if err != nil {
		return err
	}
	merged := r.Head
	if entry := journal.Only(feature.Merged).Last(feature.Merged); entry != nil && entry.Commit == r.Head {
		merged = entry.Text
	}
	if has, _ := r.repo.Contains(ctx, rev, merged); has && (r.Claim == nil || r.Claim.Ended != "") {
		r.notice("All of %s is in %s, so its new tasks build on the tip of that.", r.Folder.Branch(), onto)
		r.Head, r.Finished = "", nil
	} else {
		r.notice("%s has %s commits that %s lacks, so agents will not see them; `pawl merge` checks the two together.",
			onto, ahead, r.Folder.Branch())
	}
	return nil
}

func (r *resolver) branchOf(ctx context.Context, rev string) (string, error) {
	name := strings.TrimPrefix(rev, "refs/heads/")
	if rev == "HEAD" {
		current, err := r.repo.Branch(ctx)
		if current == r.Folder.Branch() {
			current = ""
		}
		return current, err
	}
	if tip, err := r.repo.Resolve(ctx, "refs/heads/"+name); err != nil || tip == "" {
		return "", err
	}
	return name, nil
}

// unmerged tells of finished features whose work the base lacks.
func (r *resolver) unmerged(ctx context.Context) error {
	claims, err := feature.Claims(r.home, r.key)
	for _, claim := range claims {
		if claim.Ended != "done" || claim.Name == r.Folder.Name {
			continue
		}
		journal, err := feature.At(r.home, claim.Ref).Journal()
		if err != nil {
			return err
		}
		tip, _ := r.repo.Resolve(ctx, claim.BranchRef())
		if merged := journal.Only(feature.Merged).Last(feature.Merged); tip == "" || merged != nil && merged.Commit == tip {
			continue
		}
		if included, _ := r.repo.Contains(ctx, r.Spec.Base, tip); !included {
			r.notice("The finished feature %s is not merged, so agents will not see it. To build on it: --base %s",
				claim.Name, claim.Branch())
		}
	}
	return err
}

// checkout finds what is uncommitted, and whether git tracks the plan.
func (r *resolver) checkout(ctx context.Context) error {
	spec := r.Spec
	spec.Identity, spec.Tracked = r.repo.Identity(ctx), r.planGone && r.earlier.Tracked
	for _, source := range spec.Plan.Sources {
		if path, inside := spec.InRepo(source.Path); inside && !spec.Tracked {
			listed, err := r.repo.Run(ctx, "ls-files", "--", path)
			if err != nil {
				return err
			}
			spec.Tracked = listed != ""
		}
	}
	var err error
	r.Dirty, spec.Checkout, err = Uncommitted(ctx, r.repo, spec)
	if r.request.IncludeDirty && r.Head == "" {
		r.Included = slices.DeleteFunc(slices.Clone(r.Dirty), func(path string) bool {
			return strings.HasSuffix(path, "/") || worktree.Sensitive(path) ||
				slices.ContainsFunc(spec.Settings.Copy, func(glob string) bool { return check.Match(glob, path) })
		})
	} else if r.request.IncludeDirty {
		r.notice("--include-dirty makes a first commit, and %s has begun; add --fresh to start it over.", r.Folder.Branch())
	}
	return err
}

// Uncommitted returns the checkout's uncommitted files, less those that pawl reads from there anyway, and a digest
// of the checkout's state.
func Uncommitted(ctx context.Context, repo git.Repo, spec *feature.Spec) (paths []string, digest string, err error) {
	status, err := repo.Status(ctx)
	own, parts := spec.PlanFiles(spec.Plan), []string{status.Head}
	for _, change := range status.Changes {
		if !own.Has(change.Path) && change.Path != "pawl.yaml" && !strings.HasPrefix(change.Path, ".pawl/") {
			paths, parts = append(paths, change.Path), append(parts, change.Path)
			if info, err := os.Lstat(filepath.Join(repo.Dir, change.Path)); err == nil {
				parts = append(parts, fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
			}
		}
	}
	return paths, feature.Digest(parts...), err
}

func (r *resolver) scope(context.Context) error {
	p, run := r.Spec.Plan, r.Spec.Settings.Run
	r.SkipBlockers, r.Fresh, r.IncludeDirty = r.request.SkipBlockers || run.SkipBlockers, r.request.Fresh, r.request.IncludeDirty
	from, only := cmp.Or(r.request.From, run.From), cmp.Or(r.request.Only, run.Only)
	if from != "" && only != "" {
		return errors.New("--from and --only cannot be used together")
	}
	ids := make([]string, len(p.Tasks))
	for i, task := range p.Tasks {
		ids[i] = task.ID
	}
	r.Only = cmp.Or(feature.Spelt(ids, only), only)
	if r.From = feature.Spelt(ids, from); from != "" && r.From == "" {
		return fmt.Errorf("--from %s: the plan has no such task; `pawl plan` lists the ids", from)
	}
	if open := slices.DeleteFunc(slices.Clone(p.Tasks), func(t plan.Task) bool { return t.Done }); len(open) > 3 &&
		r.Head == "" && only == "" && !r.Spec.Settings.Research {
		r.notice("For a plan of %d tasks, --research has an agent study the code first.", len(open))
	}
	return nil
}

// ticks tells of the rows whose marks and commits disagree, since an agent can reach a plan that lies in place.
func (r *resolver) ticks(context.Context) error {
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
			feature.Cut(strings.Join(ticked, ", "), 200))
	}
	if len(unticked) > 0 {
		r.notice("Open in the plan but on the branch, and so done: %s. `pawl undo %s` runs one again.",
			feature.Cut(strings.Join(unticked, ", "), 200), unticked[0])
	}
	return nil
}

func (r *resolver) notice(format string, args ...any) {
	r.Notices = append(r.Notices, fmt.Sprintf(format, args...))
}
