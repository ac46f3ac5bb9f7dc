package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/caarlos0/env/v10"
)

const prefix = "PAWL_"

// variables are the settings that the environment can give. Each is its key in capitals, and is read by the key's
// rule, so that a value means the same here as in a file.
type variables struct {
	Agent          string   `env:"AGENT"`
	AgentCmd       string   `env:"AGENT_CMD"`
	Model          string   `env:"MODEL"`
	AgentArgs      string   `env:"AGENT_ARGS"`
	Fallback       []string `env:"FALLBACK"`
	Permissions    string   `env:"PERMISSIONS"`
	Teams          string   `env:"TEAMS"`
	Attempts       string   `env:"ATTEMPTS"`
	Continuations  string   `env:"CONTINUATIONS"`
	MaxTurns       string   `env:"MAX_TURNS"`
	MaxAgents      string   `env:"MAX_AGENTS"`
	Budget         string   `env:"BUDGET"`
	Check          string   `env:"CHECK"`
	NoCheck        string   `env:"NO_CHECK"`
	DropCheck      string   `env:"DROP_CHECK"`
	AllowCheck     string   `env:"ALLOW_CHECK"`
	AllowRed       string   `env:"ALLOW_RED"`
	Proof          string   `env:"PROOF"`
	Watch          string   `env:"WATCH"`
	Judge          string   `env:"JUDGE"`
	Gate           string   `env:"GATE"`
	Review         []string `env:"REVIEW"`
	Lead           string   `env:"LEAD"`
	Research       string   `env:"RESEARCH"`
	Format         string   `env:"FORMAT"`
	Epic           string   `env:"EPIC"`
	Name           string   `env:"NAME"`
	From           string   `env:"FROM"`
	Only           string   `env:"ONLY"`
	SkipBlockers   string   `env:"SKIP_BLOCKERS"`
	Continue       string   `env:"CONTINUE"`
	Detach         string   `env:"DETACH"`
	Fresh          string   `env:"FRESH"`
	IncludeDirty   string   `env:"INCLUDE_DIRTY"`
	Base           string   `env:"BASE"`
	Deliver        string   `env:"DELIVER"`
	Remote         string   `env:"REMOTE"`
	Subject        string   `env:"SUBJECT"`
	BumpParent     string   `env:"BUMP_PARENT"`
	Setup          string   `env:"SETUP"`
	Copy           []string `env:"COPY"`
	Protect        []string `env:"PROTECT"`
	Context        []string `env:"CONTEXT"`
	Sandbox        string   `env:"SANDBOX"`
	SandboxBackend string   `env:"SANDBOX_BACKEND"`
	SandboxWrite   []string `env:"SANDBOX_WRITE"`
	SandboxRead    []string `env:"SANDBOX_READ"`
	SandboxHide    []string `env:"SANDBOX_HIDE"`
	SandboxEnv     []string `env:"SANDBOX_ENV"`
	SandboxHosts   []string `env:"SANDBOX_HOSTS"`
	SandboxPorts   []string `env:"SANDBOX_PORTS"`
	Timeouts       struct {
		Idle        string `env:"IDLE"`
		Iteration   string `env:"ITERATION"`
		Check       string `env:"CHECK"`
		AfterResult string `env:"AFTER_RESULT"`
		Poll        string `env:"POLL"`
	} `envPrefix:"TIMEOUTS_"`
}

// environment is a process's variables by name. It is never nil, which would make env read pawl's own.
type environment map[string]string

func newEnvironment(pairs []string) environment {
	e := environment{}
	for _, pair := range pairs {
		if name, value, ok := strings.Cut(pair, "="); ok && value != "" {
			e[name] = value
		}
	}
	return e
}

// userDir is the folder of the user's own settings file, or "" if there is no home.
func (e environment) userDir() string {
	switch {
	case filepath.IsAbs(e["XDG_CONFIG_HOME"]):
		return filepath.Join(e["XDG_CONFIG_HOME"], "pawl")
	case e["HOME"] != "":
		return filepath.Join(e["HOME"], ".config", "pawl")
	}
	return ""
}

// layer is the PAWL_* variables as the keys of a file.
func (e environment) layer() (node, error) {
	var v variables
	if err := env.ParseWithOptions(&v, env.Options{Environment: e, Prefix: prefix}); err != nil {
		return node{}, fmt.Errorf("cannot read the %s variables: %w", prefix+"*", err)
	}
	return entriesOf(reflect.ValueOf(v), prefix), e.mistyped()
}

func entriesOf(v reflect.Value, prefix string) node {
	layer := node{shape: mapping}
	for field, value := range v.Fields() {
		if value.IsZero() {
			continue
		}
		name := field.Tag.Get("env")
		var entry node
		switch value.Kind() {
		case reflect.Struct:
			entry = entriesOf(value, prefix+field.Tag.Get("envPrefix"))
			name = field.Name
		case reflect.Slice:
			entry.shape = sequence
			for _, item := range value.Seq2() {
				if strings.TrimSpace(item.String()) != "" {
					entry.children = append(entry.children, node{shape: scalar, text: item.String()})
				}
			}
		default:
			entry = node{shape: scalar, text: value.String()}
		}
		entry.key, entry.name = strings.ToLower(name), prefix+name
		layer.children = append(layer.children, entry)
	}
	return layer
}

// mistyped refuses a variable that nearly names a limit, since a limit that is ignored costs money.
// Other unknown PAWL_* variables may be anyone's.
func (e environment) mistyped() error {
	limits := []string{
		"TEAMS", "ATTEMPTS", "CONTINUATIONS", "MAX_TURNS", "MAX_AGENTS", "BUDGET",
		"TIMEOUTS_IDLE", "TIMEOUTS_ITERATION", "TIMEOUTS_CHECK", "TIMEOUTS_AFTER_RESULT",
	}
	var errs []error
	for _, variable := range slices.Sorted(maps.Keys(e)) {
		name, ours := strings.CutPrefix(variable, prefix)
		if !ours || name == "TEAM" || slices.Contains(limits, name) {
			continue
		}
		for _, limit := range limits {
			if levenshtein.ComputeDistance(name, limit) <= min(2, len(limit)/3) {
				errs = append(errs, fmt.Errorf("unknown variable %s: did you mean %s?", variable, prefix+limit))
			}
		}
	}
	return errors.Join(errs...)
}
