package branch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/fault"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// Shipment asks for a commit of the branch to be delivered.
type Shipment struct {
	Feature store.Ref `json:"feature"`
	Round   int       `json:"round"`
	flow.Shipment
}

// DeliverJobs is the folder, among an instance's jobs, of deliveries.
const DeliverJobs = ".deliver"

// networkTimeout bounds a push.
const networkTimeout = 10 * time.Minute

// commandFailure is an outside program's no.
type commandFailure string

func (c commandFailure) Error() string { return string(c) }

// Deliver pushes the branch, never by force, and at the end opens its pull request once.
func Deliver(ctx context.Context, f *workspace.Feature, in Shipment) (flow.Shipped, error) {
	s := shipper{f: f, dir: f.Folder.Jobs(DeliverJobs, strconv.Itoa(in.Round)), timeout: networkTimeout}
	settings := f.Spec.Settings
	var delivery flow.Shipped
	var err error
	delivery.PullRequest, err = s.settled(ctx, in.Shipment)
	if err == nil && delivery.PullRequest == "" &&
		settings.Deliver != "branch" {
		err = s.push(ctx, in.Commit)
		delivery.Pushed = err == nil
		fault.Point("pushed")
		if !delivery.Pushed && settings.Watches() {
			delivery.Theirs = s.theirs(ctx, in.Commit)
		}
		if err == nil && in.Final && settings.Deliver == "pr" {
			delivery.PullRequest, err = s.pullRequest(ctx, in.Commit)
		}
	}
	if delivery.Pushed {
		head := f.Header("", DeliverJobs, strconv.Itoa(in.Round))
		if err := f.Record(&store.Delivered{Header: head, Commit: in.Commit, PullRequest: delivery.PullRequest,
			BaseBranch: f.Spec.BaseBranch}); err != nil {
			return delivery, err
		}
	}
	if err == nil && in.Final && settings.BumpParent {
		err = bumpParent(ctx, f, in.Commit)
	}
	if failure := commandFailure(""); errors.As(err, &failure) {
		delivery.Failure, err = textutil.Line(f.Mask(string(failure)), 600), nil
	}
	return delivery, err
}

type shipper struct {
	f       *workspace.Feature
	dir     string
	timeout time.Duration
}

func (s shipper) run(ctx context.Context, name string, argv ...string) (string, error) {
	dir := filepath.Join(s.dir, name)
	running, err := s.f.Jobs.Start(ctx, job.Spec{Dir: dir, Argv: argv, Cwd: s.f.Spec.Repo, Secrets: s.f.Secrets,
		Total: s.timeout, Env: slices.Concat(s.f.Repo.Env, []string{"GIT_TERMINAL_PROMPT=0"})})
	if err != nil {
		return "", err
	}
	exit, err := running.Wait(ctx)
	if err == nil && !exit.OK() {
		err = commandFailure(fmt.Sprintf("`%s %s` failed: %s", argv[0], argv[1],
			cmp.Or(exit.Error, job.Tail(job.Stderr(dir), 500), string(exit.Ending))))
	}
	return strings.TrimSpace(job.Tail(job.Stdout(dir), 4000)), err
}

// theirs returns the remote's branch, if others have built there on what this feature pushed. No Watch sees that before there is a pull request.
func (s shipper) theirs(ctx context.Context, commit string) flow.Target {
	f, remote := s.f, s.f.Spec.Settings.Remote
	last := store.Last(f.Journal.Feature().Deliveries)
	if last == nil {
		return flow.Target{}
	}
	tip, err := f.Fetch(ctx, remote, f.Branch(), "pushed")
	built, _ := f.Repo.Contains(ctx, tip, last.Commit)
	if has, _ := f.Repo.Contains(ctx, commit, tip); err != nil || has || !built {
		return flow.Target{}
	}
	return flow.Target{Commit: tip, Name: remote + "/" + f.Branch(), Own: true}
}

// bumpParent commits the new pointer on the branch of the same name in the repository of which this one is a
// submodule. The parent's checkout stays as it is.
func bumpParent(ctx context.Context, f *workspace.Feature, commit string) error {
	root, err := f.Repo.Run(ctx, "rev-parse", "--show-superproject-working-tree")
	if err != nil {
		return err
	}
	if root == "" {
		return commandFailure("bump_parent is set, but " + f.Spec.Repo + " is no submodule")
	}
	parent := git.Repo{Dir: root, Env: f.Env}
	identity, _ := parent.Identity(ctx)
	parent = parent.With(identity...)
	path, err := filepath.Rel(root, f.Spec.Repo)
	if err != nil {
		return err
	}
	refs, err := parent.Points(ctx, f.BranchRef(), "HEAD")
	if err != nil {
		return err
	}
	tip := cmp.Or(refs[0], refs[1])
	if pointer, err := parent.BlobAt(ctx, tip, path); err != nil || pointer == commit {
		return err
	}
	tree, err := parent.Tree(ctx, tip, func(scratch git.Repo) error {
		return scratch.Do(ctx, "update-index", "--add", "--cacheinfo", "160000", commit, path)
	})
	if err != nil {
		return err
	}
	bump, err := parent.BranchCommit(ctx, tree, tip,
		f.Spec.Settings.OwnSubject("chore", "Update "+path+" to "+f.Branch())+"\n\n"+featureTrailer(f))
	if err != nil {
		return err
	}
	err = advance(ctx, f, parent, move{branch: f.Branch(), from: refs[0], to: bump})
	if halt := (*workspace.Halt)(nil); errors.Is(err, errMoved) || errors.As(err, &halt) {
		return commandFailure("in the parent repository: " + err.Error())
	}
	return err
}
