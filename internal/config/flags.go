package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Flags are the settings that `run` takes and that stay with a feature. Zero or nil means not given.
type Flags struct {
	Agent       string   `json:"agent,omitempty"`
	AgentCmd    string   `json:"agent_cmd,omitempty"`
	Model       string   `json:"model,omitempty"`
	Check       []string `json:"check,omitempty"`
	NoCheck     *bool    `json:"no_check,omitempty"`
	Teams       *int     `json:"teams,omitempty"`
	Attempts    *int     `json:"attempts,omitempty"`
	Budget      *float64 `json:"budget,omitempty"`
	MaxTurns    *int     `json:"max_turns,omitempty"`
	Gate        string   `json:"gate,omitempty"`
	Review      []string `json:"review,omitempty"`
	Lead        *bool    `json:"lead,omitempty"`
	Research    *bool    `json:"research,omitempty"`
	Base        string   `json:"base,omitempty"`
	Deliver     string   `json:"deliver,omitempty"`
	AllowRed    *bool    `json:"allow_red,omitempty"`
	Proof       string   `json:"proof,omitempty"`
	Watch       *bool    `json:"watch,omitempty"`
	Judge       *bool    `json:"judge,omitempty"`
	DropCheck   []string `json:"drop_check,omitempty"`
	AllowCheck  []string `json:"allow_check,omitempty"`
	Permissions string   `json:"permissions,omitempty"`
	Sandbox     string   `json:"sandbox,omitempty"`
	Format      string   `json:"format,omitempty"`
	Epic        string   `json:"epic,omitempty"`
}

// Over lays f over the flags of an earlier run. A flag also displaces the earlier ones that it contradicts.
func (f Flags) Over(earlier Flags) Flags {
	if f.Agent != "" || f.AgentCmd != "" {
		named := earlier.Agent != "" || earlier.AgentCmd != ""
		if named && f.Agent != earlier.Agent {
			earlier.Model = "" // one agent's model means nothing to another
		}
		earlier.Agent, earlier.AgentCmd = "", ""
	}
	if len(f.Check) > 0 {
		earlier.NoCheck = nil
	}
	if len(f.Check) > 0 || isTrue(f.NoCheck) {
		earlier.Check = nil
	}
	if len(f.Review) > 0 {
		earlier.Review = nil
	}
	return Flags{
		Agent:       cmp.Or(f.Agent, earlier.Agent),
		AgentCmd:    cmp.Or(f.AgentCmd, earlier.AgentCmd),
		Model:       cmp.Or(f.Model, earlier.Model),
		Check:       append(slices.Clone(earlier.Check), f.Check...),
		NoCheck:     cmp.Or(f.NoCheck, earlier.NoCheck),
		Teams:       cmp.Or(f.Teams, earlier.Teams),
		Attempts:    cmp.Or(f.Attempts, earlier.Attempts),
		Budget:      cmp.Or(f.Budget, earlier.Budget),
		MaxTurns:    cmp.Or(f.MaxTurns, earlier.MaxTurns),
		Gate:        cmp.Or(f.Gate, earlier.Gate),
		Review:      append(slices.Clone(earlier.Review), f.Review...),
		Lead:        cmp.Or(f.Lead, earlier.Lead),
		Research:    cmp.Or(f.Research, earlier.Research),
		Base:        cmp.Or(f.Base, earlier.Base),
		Deliver:     cmp.Or(f.Deliver, earlier.Deliver),
		AllowRed:    cmp.Or(f.AllowRed, earlier.AllowRed),
		Proof:       cmp.Or(f.Proof, earlier.Proof),
		Watch:       cmp.Or(f.Watch, earlier.Watch),
		Judge:       cmp.Or(f.Judge, earlier.Judge),
		DropCheck:   union(earlier.DropCheck, f.DropCheck),
		AllowCheck:  union(earlier.AllowCheck, f.AllowCheck),
		Permissions: cmp.Or(f.Permissions, earlier.Permissions),
		Sandbox:     cmp.Or(f.Sandbox, earlier.Sandbox),
		Format:      cmp.Or(f.Format, earlier.Format),
		Epic:        cmp.Or(f.Epic, earlier.Epic),
	}
}

// layer is the flags as the keys of a file.
func (f Flags) layer() node {
	layer := node{shape: mapping}
	add := func(key string, values ...string) {
		entry := node{shape: sequence, key: key, name: "--" + strings.ReplaceAll(key, "_", "-")}
		for _, v := range values {
			entry.children = append(entry.children, node{shape: scalar, text: v})
		}
		if len(values) == 1 {
			entry.shape, entry.text, entry.children = scalar, values[0], nil
		}
		if len(values) > 0 {
			layer.children = append(layer.children, entry)
		}
	}
	add("agent", filled(f.Agent)...)
	add("agent_cmd", filled(f.AgentCmd)...)
	add("model", filled(f.Model)...)
	add("check", f.Check...)
	add("no_check", given(f.NoCheck)...)
	add("teams", given(f.Teams)...)
	add("attempts", given(f.Attempts)...)
	add("budget", given(f.Budget)...)
	add("max_turns", given(f.MaxTurns)...)
	add("gate", filled(f.Gate)...)
	add("review", f.Review...)
	add("lead", given(f.Lead)...)
	add("research", given(f.Research)...)
	add("base", filled(f.Base)...)
	add("deliver", filled(f.Deliver)...)
	add("watch", given(f.Watch)...)
	add("allow_red", given(f.AllowRed)...)
	add("proof", filled(f.Proof)...)
	add("judge", given(f.Judge)...)
	add("drop_check", f.DropCheck...)
	add("allow_check", f.AllowCheck...)
	add("permissions", filled(f.Permissions)...)
	add("sandbox", filled(f.Sandbox)...)
	add("format", filled(f.Format)...)
	add("epic", filled(f.Epic)...)
	return layer
}

func filled(s string) []string {
	if s == "" {
		return nil
	}
	return []string{s}
}

func given[T bool | int | float64](v *T) []string {
	if v == nil {
		return nil
	}
	return []string{fmt.Sprint(*v)}
}

func isTrue(b *bool) bool { return b != nil && *b }

// union joins lists in order, without repeats.
func union(lists ...[]string) []string {
	var out []string
	seen := map[string]bool{}
	for _, s := range slices.Concat(lists...) {
		if !seen[s] {
			seen[s] = true
			out = append(out, s)
		}
	}
	return out
}
