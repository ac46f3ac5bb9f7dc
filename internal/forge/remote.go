package forge

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/git"
)

const publicHost = "github.com"

// repository is one on a GitHub host. Its name is OWNER/REPO.
type repository struct{ host, name string }

func (r repository) owner() string { return strings.Split(r.name, "/")[0] }

func (r repository) is(other repository) bool {
	return r.host == other.host && strings.EqualFold(r.name, other.name)
}

func (g GitHub) git() git.Repo { return git.Repo{Dir: g.Dir, Env: g.Env} }

func (g GitHub) config(ctx context.Context, key string) string {
	value, _ := g.git().Run(ctx, "config", "--get", key) // it fails for a key that is not set
	return value
}

func (g GitHub) remotes(ctx context.Context) []string {
	names, _ := g.git().Run(ctx, "remote")
	return strings.Fields(names)
}

// gitAddress matches scheme://user@host:port/owner/repo.git, and ssh's user@host:owner/repo.git.
var gitAddress = regexp.MustCompile(`^(?:([a-z+]+)://(?:[^/]*@)?(\w[\w.-]*)(?::\d+)?/|(?:[^/@]*@)?(\w[\w.-]*):/?)(\w[\w.-]*/[\w.-]+?)(?:\.git)?/?$`)

// locate returns the repository that a remote fetches from or pushes to, if that is on a host that gh knows.
func (g GitHub) locate(ctx context.Context, remote string, pushing bool) (repository, bool) {
	written, args := g.config(ctx, "remote."+remote+".url"), []string{"remote", "get-url"}
	if pushing {
		written, args = cmp.Or(g.config(ctx, "remote."+remote+".pushurl"), written), append(args, "--push")
	}
	rewritten, _ := g.git().Run(ctx, append(args, "--", remote)...) // a remote may be given as its address
	// git's insteadOf may spell out a short name, or lead from GitHub to a proxy.
	for _, address := range slices.Compact([]string{rewritten, cmp.Or(written, remote)}) {
		parts := gitAddress.FindStringSubmatch(address)
		if parts == nil {
			continue
		}
		found := repository{hostName(parts[2] + parts[3]), parts[4]}
		if g.knows(ctx, found.host) {
			return found, true
		}
		if parts[1] == "" || strings.Contains(parts[1], "ssh") {
			if found.host = g.behindAlias(ctx, parts[2]+parts[3]); found.host != "" && g.knows(ctx, found.host) {
				return found, true
			}
		}
	}
	return repository{}, false
}

func hostName(host string) string {
	if host = strings.ToLower(host); strings.HasSuffix(host, "."+publicHost) {
		return publicHost
	}
	return host
}

// knows reports whether the user has told gh of a host. gh would send an enterprise token to any host at all.
func (g GitHub) knows(ctx context.Context, host string) bool {
	if host == publicHost || strings.EqualFold(host, environ.Get(g.Env, "GH_HOST")) {
		return true
	}
	g.Env = slices.Concat(g.Env, []string{"GH_ENTERPRISE_TOKEN=", "GITHUB_ENTERPRISE_TOKEN=", "GH_TOKEN=", "GITHUB_TOKEN="})
	_, err := g.run(ctx, "", "auth", "token", "--hostname", host)
	return err == nil
}

var sshHostName = regexp.MustCompile(`(?m)^hostname (\w[\w.-]*)$`)

// behindAlias returns the host that ssh's settings give for a name, or "". It makes no connection.
func (g GitHub) behindAlias(ctx context.Context, alias string) string {
	program, err := environ.LookPath("ssh", g.Env)
	if err != nil {
		return ""
	}
	command := exec.CommandContext(ctx, program, "-G", alias)
	command.Env = g.Env
	out, _ := command.Output()
	if found := sshHostName.FindSubmatch(out); found != nil {
		return hostName(string(found[1]))
	}
	return ""
}

// upstream returns where a fork's pull requests go, by gh's rule: the choice of `gh repo set-default`, else the
// remote upstream, github or origin. With none of them it is the fork itself, so that nothing goes to strangers unasked.
func (g GitHub) upstream(ctx context.Context, fork repository) repository {
	remotes := g.remotes(ctx)
	for _, remote := range remotes {
		chosen := g.config(ctx, "remote."+remote+".gh-resolved")
		if chosen == "" {
			continue
		}
		if found, ok := g.locate(ctx, remote, false); ok && found.host == fork.host {
			if chosen != "base" {
				found.name = strings.TrimPrefix(chosen, found.host+"/")
			}
			return found
		}
	}
	for _, remote := range []string{"upstream", "github", "origin"} {
		if !slices.Contains(remotes, remote) {
			continue
		}
		if found, ok := g.locate(ctx, remote, false); ok && found.host == fork.host {
			return found
		}
	}
	return fork
}

// remoteFor returns the remote that fetches from a repository, or else its address.
func (g GitHub) remoteFor(ctx context.Context, repo repository) string {
	for _, remote := range g.remotes(ctx) {
		if found, ok := g.locate(ctx, remote, false); ok && found.is(repo) {
			return remote
		}
	}
	return fmt.Sprintf("https://%s/%s.git", repo.host, repo.name)
}
