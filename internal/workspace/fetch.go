package workspace

import "context"

// Fetch gets a remote's branch into the ref of pawl's own that has this name, and returns its commit. It moves none of the user's.
func (f *Feature) Fetch(ctx context.Context, remote, branch, name string) (string, error) {
	ref := f.FetchedRef(name)
	err := f.Repo.Do(ctx, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules",
		"--refmap=", "--", remote, "+refs/heads/"+branch+":"+ref)
	if err != nil {
		return "", err
	}
	return f.Repo.Run(ctx, "rev-parse", "--verify", ref)
}
