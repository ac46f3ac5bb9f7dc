package branch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/workspace"
)

// push has the user's logins, so git's own call of the hook is turned off: that may run code that an agent wrote.
func (s shipper) push(ctx context.Context, commit string) error {
	f, remote := s.f, s.f.Spec.Settings.Remote
	if !job.Started(filepath.Join(s.dir, "push")) && f.HasHook(ctx, "pre-push") {
		err := s.beforePush(ctx, commit)
		if halt := (*workspace.Halt)(nil); errors.As(err, &halt) {
			return commandFailure(halt.Text)
		} else if err != nil {
			return err
		}
		// Git LFS uploads in that hook, where it has no login.
		if _, err := environ.LookPath("git-lfs", f.Env); err == nil && disk.Exists(filepath.Join(f.Common(ctx), "lfs", "objects")) {
			if _, err := s.run(ctx, "lfs", "git", "lfs", "push", "--", remote, commit); err != nil {
				return err
			}
		}
	}
	_, err := s.run(ctx, "push", "git", "push", "--quiet", "--no-verify", "--no-follow-tags", "--", remote, commit+":"+f.BranchRef())
	return err
}

// beforePush runs the pre-push hook in a worktree at the commit, so that it tests what is pushed.
func (s shipper) beforePush(ctx context.Context, commit string) error {
	f, remote := s.f, s.f.Spec.Settings.Remote
	tree, err := f.Tree(ctx, "push")
	if err != nil {
		return err
	}
	defer tree.Release()
	url, _ := f.Repo.Run(ctx, "remote", "get-url", "--push", "--", remote) // a remote may be given as its URL
	hook := workspace.Hook{Actor: actorFor(f, ""), Name: "pre-push", Args: []string{remote, cmp.Or(url, remote)},
		Dir: filepath.Join(s.dir, "pre-push"), Stdin: filepath.Join(s.dir, "pre-push-refs")}
	hook.Team++ // a landing may run its checks meanwhile
	if !disk.Exists(hook.Dir) {
		theirs, err := f.Repo.Point(ctx, "refs/remotes/"+remote+"/"+f.Branch())
		if err != nil {
			return err
		}
		refs := fmt.Sprintf("%s %s %[1]s %[3]s\n", f.BranchRef(), commit, cmp.Or(theirs, strings.Repeat("0", len(commit))))
		if err := errors.Join(os.MkdirAll(s.dir, 0o700), os.WriteFile(hook.Stdin, []byte(refs), 0o600)); err != nil {
			return err
		}
		if err := f.ReadyForHooks(ctx, tree, hook.Actor, commit, filepath.Join(s.dir, "setup")); err != nil {
			return err
		}
	}
	refusal, err := f.RunHook(ctx, tree, hook)
	if err == nil && refusal != nil {
		err = commandFailure("the pre-push hook refused (" + refusal.String() + "): " + job.Tail(refusal.Log, 500))
	}
	return err
}
