package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/check"
)

const (
	autoCheck  = "auto"
	mostErrors = 10
)

// Load resolves the settings. Flags win over the PAWL_* variables in env, those over the repository's pawl.yaml, that
// over the user's own file, and that over what the plan implies. The error names the place of each mistake.
func Load(repo string, env []string, flags Flags, implied Implied) (Settings, error) {
	s := defaults()
	s.Gate, s.Teams = cmp.Or(implied.Gate, s.Gate), cmp.Or(min(max(implied.Teams, 0), mostTeams), s.Teams)
	s.Lead, s.Review = implied.Lead, slices.Clone(implied.Review)

	e := newEnvironment(env)
	userErr := s.applyFile(e.userDir(), repo)
	repoErr := s.applyFile(repo, repo)
	variables, envErr := e.layer()
	if err := errors.Join(userErr, repoErr, envErr, s.apply(variables), s.apply(flags.layer())); err != nil {
		return Settings{}, shorten(err)
	}
	s.settleChecks()
	return s, nil
}

func (s *Settings) applyFile(dir, repo string) error {
	if dir == "" {
		return nil
	}
	path, err := File(dir)
	if path == "" {
		return err
	}
	layer, err := readFile(path)
	if err != nil {
		return err
	}
	s.Files = append(s.Files, path)
	return errors.Join(s.apply(layer), knownRoles(layer, repo, dir != repo))
}

// apply lays one layer over the settings so far.
func (s *Settings) apply(layer node) error {
	if layer.shape == null {
		return nil
	}
	s.yieldAgent(layer)
	return errors.Join(oneAgent(layer), s.yieldChecks(layer), keys(s).read(layer))
}

// yieldAgent drops what lower layers say about an agent that this layer replaces.
func (s *Settings) yieldAgent(layer node) {
	name, named := layer.get("agent")
	implementer := s.Roles["implement"]
	if named || layer.has("agent_cmd") {
		next := strings.ToLower(strings.TrimSpace(name.text))
		if differs(s.Agent, s.AgentCmd, next) {
			s.Model, s.AgentArgs = "", nil
		}
		if differs(cmp.Or(implementer.Agent, s.Agent), cmp.Or(implementer.AgentCmd, s.AgentCmd), next) {
			implementer = Role{}
		}
		s.Agent, s.AgentCmd, implementer.Agent, implementer.AgentCmd = "", "", "", ""
	}
	if layer.has("model") {
		implementer.Model = ""
	}
	if _, ok := s.Roles["implement"]; ok {
		s.Roles["implement"] = implementer
	}
}

// differs reports whether an agent was chosen, and is not the one called next ("" for a command).
func differs(name, cmd, next string) bool { return (name != "" || cmd != "") && name != next }

// yieldChecks drops the task checks of lower layers if this one has its own, and their no_check if it has any check.
func (s *Settings) yieldChecks(layer node) error {
	given, ok := layer.get("check")
	set, hasSet := layer.get("checks")
	if ok || hasSet && set.shape != mapping || set.has("task") {
		s.Checks.Task = nil
	} else if !set.has("phase") && !set.has("final") {
		return nil
	}
	s.ChecksGiven, s.NoCheck = true, false
	if !ok {
		given = set
	}
	off, _ := layer.get("no_check")
	if on, _ := truth(off.text); on {
		return clash(layer, given, off)
	}
	return nil
}

// settleChecks resolves auto and no_check, once no layer is left to contradict them.
func (s *Settings) settleChecks() {
	if s.NoCheck {
		s.Checks, s.ChecksGiven = check.Set{}, false
		for name, c := range s.Concerns {
			s.Concerns[name] = Concern{Guidance: c.Guidance}
		}
		return
	}
	for _, checks := range []*[]check.Check{&s.Checks.Task, &s.Checks.Phase, &s.Checks.Final} {
		var kept []check.Check
		for _, c := range *checks {
			if c.Run == autoCheck {
				s.AutoCheck = true
			} else {
				kept = append(kept, c)
			}
		}
		*checks = kept
	}
	if s.AutoCheck && s.Checks.Empty() {
		s.ChecksGiven = false
	}
}

// knownRoles refuses a role that nothing will ever play. The user's own file may also name the reviewers of other
// repositories, so there only a near miss is refused.
func knownRoles(layer node, repo string, shared bool) error {
	roles, _ := layer.get("roles")
	if roles.shape != mapping {
		return nil
	}
	known := []string{"implement", "plan", "research", "review", "judge", "lead", "operator", "code", "security", "tests", "types"}
	prompts, _ := os.ReadDir(filepath.Join(repo, ".pawl", "prompts", "reviewers")) // most repositories have none
	for _, p := range prompts {
		known = append(known, strings.TrimSuffix(p.Name(), ".md"))
	}
	var errs []error
	for _, entry := range roles.children {
		best, distance := nearest(entry.key, known)
		if slices.Contains(known, entry.key) || shared && distance > 2 {
			continue
		}
		entry.name = "roles"
		errs = append(errs, entry.errorf("unknown role %s: did you mean %q? A reviewer of your own needs the file %s",
			show(entry.key), best, show(".pawl/prompts/reviewers/"+entry.key+".md")))
	}
	return errors.Join(errs...)
}

// shorten keeps the first mistakes, for a file that is not pawl's settings at all.
func shorten(err error) error {
	lines := strings.Split(err.Error(), "\n")
	if len(lines) <= mostErrors {
		return err
	}
	return fmt.Errorf("%s\nand %d more", strings.Join(lines[:mostErrors], "\n"), len(lines)-mostErrors)
}
