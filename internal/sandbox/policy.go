package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/sandbox/inside"
)

// Policy is what one job may touch. A nil Policy confines nothing.
type Policy struct {
	Backend Backend
	// Rules say what holds at and below each path. The nearest one counts, and with none a path can be read.
	Rules inside.Rules
	// Needed are paths that the job must find, also where the back end gives it a /tmp and a /run of its own.
	Needed []string
	// Links are those in hidden folders that the job still finds, each as its target and its path.
	Links [][2]string
	// Strict limits the network to Hosts, and to this machine's Ports.
	Strict bool
	Hosts  []string
	Ports  []int
	// Set has the variables that lead it to places of its own.
	Set []string
	// Withheld names the variables that the job does not get. Own is pawl's state and Git the repository's, which no
	// setting should open.
	Withheld []string
	Own, Git string
}

// Needs is what one kind of job needs beyond what all jobs get.
type Needs struct {
	Write, Read, Hide []string
	// Keep are paths in writable folders that stay as they are.
	Keep []string
	// Env has names of variables, or their starts with a * after them.
	Env []string
	// Hosts has host names, or URLs.
	Hosts []string
	// Set has variables to add, as KEY=VALUE.
	Set []string
}

// Plus returns the needs of both.
func (n Needs) Plus(more Needs) Needs {
	return Needs{Write: slices.Concat(n.Write, more.Write), Read: slices.Concat(n.Read, more.Read),
		Hide: slices.Concat(n.Hide, more.Hide), Keep: slices.Concat(n.Keep, more.Keep), Env: slices.Concat(n.Env, more.Env),
		Hosts: slices.Concat(n.Hosts, more.Hosts), Set: slices.Concat(n.Set, more.Set)}
}

// Setup is what the policies of a feature's jobs are made from.
type Setup struct {
	Settings
	Backend Backend
	// Env is the user's whole environment, Checkout their repository, and Own is PAWL_HOME.
	Env           []string
	Checkout, Own string
}

// Policy returns that of a job with these needs, or nil if the sandbox is off. It makes the caches that are missing.
func (s Setup) Policy(needs Needs) *Policy {
	if !s.On() {
		return nil
	}
	p := &Policy{Backend: s.Backend, Strict: s.Level == Strict, Own: disk.Real(s.Own), Withheld: s.Withheld(needs), Set: needs.Set,
		Needed: slices.Concat([]string{s.Checkout}, needs.Read)}
	caches := caches(s.Env)
	for _, path := range s.paths(s.Write) {
		if mayBeFolder(path) {
			_ = os.MkdirAll(path, 0o755) // only what exists can be made writable
		}
	}
	// Of two rules for one path the later counts, so a job's needs open what is hidden, and the user has the last word.
	p.add(inside.Hidden, slices.Concat(credentials(s.Env), needs.Hide, []string{s.Own}))
	p.add(inside.Read, needs.Read)
	p.add(inside.Read, s.paths(s.Read))
	p.addWritable(slices.Concat(caches.Write, needs.Write, s.paths(s.Write)))
	p.keep(slices.DeleteFunc(slices.Concat(caches.Keep, needs.Keep), func(path string) bool {
		return slices.Contains(s.paths(s.Write), path)
	}))
	p.add(inside.Hidden, s.paths(s.Hide))
	p.Needed = append(p.Needed, s.paths(s.Read)...)
	if s.Backend.Name == Landlock {
		p.makeRoomInCaches(s.Env)
	}
	if p.Strict {
		p.Hosts, p.Ports = destinations(slices.Concat(registries(s.Env, s.Checkout), needs.Hosts, s.Hosts))
		p.Ports = slices.Compact(slices.Sorted(slices.Values(append(p.Ports, s.Ports...))))
	}
	return p
}

// mayBeFolder goes by the name, for a path that does not exist.
func mayBeFolder(path string) bool {
	return !strings.Contains(strings.TrimPrefix(filepath.Base(path), "."), ".")
}

// Writing returns the policy with one more path to write.
func (p *Policy) Writing(path string) *Policy {
	wider := *p
	wider.Rules = slices.Clone(p.Rules)
	wider.add(inside.Write, []string{path})
	return &wider
}

func (s Setup) paths(given []string) []string {
	paths := make([]string, len(given))
	for i, path := range given {
		if path == "~" || strings.HasPrefix(path, "~/") {
			path = environ.Get(s.Env, "HOME") + path[1:]
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(s.Checkout, path)
		}
		paths[i] = filepath.Clean(path)
	}
	return paths
}

// add makes rules for the paths that exist, at what they lead to.
func (p *Policy) add(access inside.Access, paths []string) {
	for _, path := range paths {
		if target := resolve(path); target != "" {
			p.set(target, access)
		}
	}
}

// resolve returns what an absolute path leads to, or "".
func resolve(path string) string {
	if !filepath.IsAbs(path) || !disk.Exists(path) {
		return ""
	}
	target, _ := filepath.EvalSymlinks(path)
	return target
}

func (p *Policy) set(path string, access inside.Access) {
	p.Rules = append(slices.DeleteFunc(p.Rules, func(r inside.Rule) bool { return r.Path == path }), inside.Rule{Path: path, Access: access})
	slices.SortStableFunc(p.Rules, func(a, b inside.Rule) int { return cmp.Compare(len(a.Path), len(b.Path)) })
}

// addWritable follows no link that lies in one of the paths. A job could have made it, for the next to write through.
func (p *Policy) addWritable(paths []string) {
	for _, path := range paths {
		target := resolve(path)
		planted := slices.ContainsFunc(paths, func(outer string) bool {
			return outer != path && inside.Under(path, outer) && target != filepath.Join(disk.Real(outer), strings.TrimPrefix(path, outer))
		})
		if target != "" && !planted {
			p.set(target, inside.Write)
		}
	}
}

// isClosed reports whether Landlock lets nothing be added to a writable folder, since it has less somewhere in it.
func (p *Policy) isClosed(dir string) bool {
	return p.Backend.Name == Landlock && slices.ContainsFunc(p.Rules, func(r inside.Rule) bool {
		return r.Access != inside.Write && r.Path != dir && inside.Under(r.Path, dir)
	})
}

// keep only ever takes a right away, since a job may have made such a path a link to a hidden one.
func (p *Policy) keep(paths []string) {
	for _, path := range paths {
		if target := resolve(path); p.Rules.At(target) == inside.Write {
			p.set(target, inside.Read)
		}
	}
}
