// Package inside is the first program in a sandbox that needs one: it applies Landlock, or opens a strict job's
// sockets, and then becomes the job's command. pawl is that program. It does this in an init function, and this
// package imports little, so that it runs before the other packages' own, which take 60 ms.
package inside

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Name begins the arguments and the errors of that program.
const Name = "pawl-sandbox"

// Access is what a job may do with a path.
type Access byte

// The kinds of access, from the least to the most.
const (
	Hidden Access = 'h'
	Read   Access = 'r'
	Write  Access = 'w'
)

// Rule gives access to a path with no link in it, and to all below it.
type Rule struct {
	Path   string
	Access Access
}

// Rules are in order of their paths' lengths, so that a folder comes before what is in it.
type Rules []Rule

// Resolvers are the folders of the sockets through which programs look up hosts and users.
var Resolvers = []string{"/run/systemd/resolve", "/run/systemd/userdb", "/run/nscd", "/var/lib/sss/pipes"}

// Under reports whether a path is dir, or in it.
func Under(path, dir string) bool {
	return dir != "" && (path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/"))
}

// Nearest returns the rule that holds for a path, or nil.
func (rules Rules) Nearest(path string) *Rule {
	for i, rule := range slices.Backward(rules) {
		if Under(path, rule.Path) {
			return &rules[i]
		}
	}
	return nil
}

// At returns the access to a path.
func (rules Rules) At(path string) Access {
	if rule := rules.Nearest(path); rule != nil {
		return rule.Access
	}
	return Read
}

// Mounts returns the rules as layers to put on in order, with more paths to read.
func (rules Rules) Mounts(read []string) Rules {
	var layers Rules
	add := func(path string, access Access) {
		if !slices.ContainsFunc(layers, func(r Rule) bool { return r.Path == path }) {
			layers = append(layers, Rule{Path: path, Access: access})
		}
	}
	for _, rule := range rules {
		if above := rules.At(filepath.Dir(rule.Path)); rule.Access != above || above == Read {
			add(rule.Path, rule.Access)
		}
		// A folder on the way to what is kept or hidden is a layer too, or it could be renamed and the rule left behind.
		for dir := filepath.Dir(rule.Path); rule.Access != Write && rules.At(dir) == Write && rules.Nearest(dir).Path != dir; dir = filepath.Dir(dir) {
			add(dir, Write)
		}
	}
	for _, path := range read {
		add(path, Read)
	}
	slices.SortStableFunc(layers, func(a, b Rule) int { return cmp.Compare(len(a.Path), len(b.Path)) })
	return layers
}

// LandlockArgs returns the arguments that have the rules applied. The command's path and arguments come after them.
func LandlockArgs(rules Rules) []string {
	args := []string{Name, "landlock"}
	for _, rule := range rules {
		args = append(args, string(rule.Access)+rule.Path)
	}
	return append(args, "--")
}

// ListenArgs returns those that have the proxy's socket and these ports' opened, and sent to file descriptor 4.
func ListenArgs(ports []int) []string {
	args := []string{Name, "listen"}
	for _, port := range ports {
		args = append(args, strconv.Itoa(port))
	}
	return append(args, "--")
}

// ProxyVariables returns those that have programs use the proxy at this port.
func ProxyVariables(port int) []string {
	env := []string{"NODE_USE_ENV_PROXY=1", "NO_PROXY=localhost,127.0.0.1,::1", "no_proxy=localhost,127.0.0.1,::1"}
	for _, name := range strings.Fields("HTTP_PROXY http_proxy HTTPS_PROXY https_proxy ALL_PROXY all_proxy YARN_HTTP_PROXY YARN_HTTPS_PROXY") {
		env = append(env, name+"=http://127.0.0.1:"+strconv.Itoa(port))
	}
	return env
}
