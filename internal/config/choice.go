package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/agent"
)

const commandAgent = "command"

var npmPackages = map[string]string{
	"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex", "gemini": "@google/gemini-cli",
	"opencode": "opencode-ai", "pi": "@earendil-works/pi-coding-agent",
}

// Choice returns the agent that plays a role; reviewer is "" unless the role is review.
// It fails if that agent is not on env's PATH.
func (s Settings) Choice(role, reviewer string, env []string) (agent.Choice, error) {
	installed := agent.Installed(env)
	var c agent.Choice
	if len(installed) > 0 && s.Agent == "" && s.AgentCmd == "" {
		c.Name = installed[0]
	}
	c = Role{s.Agent, s.AgentCmd, s.Model, s.AgentArgs}.over(c)
	c = s.Roles[role].over(c)
	c = s.Roles[reviewer].over(c)
	switch {
	case c.Name == commandAgent || slices.Contains(installed, c.Name):
		return c, nil
	case c.Name == "":
		return agent.Choice{}, fmt.Errorf("no agent is installed: none of %s is on PATH. Install one "+
			"(npm install -g %s), or name any command with --agent-cmd",
			strings.Join(agent.Names(), ", "), npmPackages["claude"])
	}
	other := "name any command with --agent-cmd"
	if len(installed) > 0 {
		other = "choose one that is there: " + strings.Join(installed, ", ")
	}
	return agent.Choice{}, fmt.Errorf("the agent %s, chosen to %s, is not on PATH. Install it (npm install -g %s), or %s",
		c.Name, verb(role), npmPackages[c.Name], other)
}

func verb(role string) string {
	if role == "operator" {
		return "be the operator"
	}
	return role
}

// over applies the role's settings. A model and arguments do not carry over to another agent.
func (r Role) over(c agent.Choice) agent.Choice {
	name := r.Agent
	if r.AgentCmd != "" {
		name = commandAgent
	}
	if name != "" && name != c.Name {
		c = agent.Choice{Name: name}
	}
	c.Command, c.Model = cmp.Or(r.AgentCmd, c.Command), cmp.Or(r.Model, c.Model)
	if len(r.AgentArgs) > 0 {
		c.Args = r.AgentArgs
	}
	return c
}
