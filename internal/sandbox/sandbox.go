// Package sandbox confines the programs that pawl runs for a feature: agents, checks, set-up commands and git hooks.
// A Policy says what one job may touch. Each back end turns that into a command line.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/sandbox/inside"
	"github.com/pawl/pawl/internal/textutil"
)

// The levels.
const (
	Off    = "off"
	Files  = "files"
	Strict = "strict"
)

// The values of the setting sandbox_backend.
const (
	Auto       = "auto"
	Bubblewrap = "bubblewrap"
	Landlock   = "landlock"
	Seatbelt   = "seatbelt"
)

// LevelVariable is set in a sandbox, to its level.
const LevelVariable = "PAWL_SANDBOXED"

// Settings are the user's. A feature that was stored without any has the level "", which is off.
type Settings struct {
	Level      string `json:"level,omitempty"`
	LevelGiven bool   `json:"level_given,omitempty"`
	Backend    string `json:"backend,omitempty"`
	// Write, Read and Hide are paths: absolute, from ~, or from the checkout.
	Write []string `json:"write,omitempty"`
	Read  []string `json:"read,omitempty"`
	Hide  []string `json:"hide,omitempty"`
	Env   []string `json:"env,omitempty"`
	Hosts []string `json:"hosts,omitempty"`
	Ports []int    `json:"ports,omitempty"`
}

// On reports whether jobs are confined.
func (s Settings) On() bool { return s.Level != "" && s.Level != Off }

// Backend is a means that was tried on this machine.
type Backend struct {
	Name    string `json:"name,omitempty"`
	Program string `json:"program,omitempty"`
	// Lacks says what it cannot hold here, where the user asked for it by name.
	Lacks string `json:"lacks,omitempty"`
}

// The versions of Landlock that first cover all writes, and signals.
const (
	landlockFiles   = 3
	landlockSignals = 6
)

// Choose returns the first back end that can enforce the level on this machine, having run it. Its error has the remedy.
func Choose(ctx context.Context, s Settings, env []string) (Backend, error) {
	if !s.On() {
		return Backend{}, nil
	}
	names := []string{s.Backend}
	switch {
	case s.Backend != Auto && s.Backend != "":
	case runtime.GOOS == "darwin":
		names = []string{Seatbelt}
	default:
		names = []string{Bubblewrap, Landlock}
	}
	var reasons strings.Builder
	for _, name := range names {
		b, err := find(name, s, env)
		if err == nil {
			err = b.try(ctx, s.Level)
		}
		if err == nil {
			return b, nil
		}
		fmt.Fprintf(&reasons, "\n- %s: %v", name, err)
	}
	without := "To go without, and give agents all that you have: --sandbox off."
	if s.Level == Strict {
		without = "To leave the network open: --sandbox files. " + without
	}
	return Backend{}, fmt.Errorf("this machine cannot enforce the sandbox level %s:%s\n%s", s.Level, &reasons, without)
}

func find(name string, s Settings, env []string) (b Backend, err error) {
	b.Name = name
	switch abi := inside.LandlockVersion(); {
	case name == Seatbelt && runtime.GOOS == "darwin":
		b.Program = "/usr/bin/sandbox-exec"
	case name == Seatbelt || runtime.GOOS != "linux":
		return b, errors.New("this system does not have it; set `sandbox_backend: auto`")
	case name == Bubblewrap:
		b.Program, err = environ.LookPath("bwrap", env)
		if err != nil {
			return b, errors.New("it is not installed; install the package bubblewrap")
		}
	case s.Level == Strict:
		return b, errors.New("it cannot limit the network to hosts")
	case abi < landlockFiles:
		return b, errors.New("it needs Linux 6.2 or later, with Landlock turned on")
	case abi < landlockSignals && s.Backend != Landlock:
		return b, errors.New("before Linux 6.12 it lets a job signal your other processes; `sandbox_backend: landlock` accepts that")
	case abi < landlockSignals:
		b.Lacks = "this kernel lets a job signal your other processes"
	}
	return b, nil
}

// try runs a command that does nothing. To find the program proves little: AppArmor or a container may stop it.
func (b Backend) try(ctx context.Context, level string) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var said strings.Builder
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", ":")
	cmd.Dir, cmd.Env, cmd.Stderr = "/", []string{}, &said
	release, err := (&Policy{Backend: b, Strict: level == Strict}).Apply(cmd, fmt.Sprint(os.Getpid(), time.Now()), "")
	if err != nil {
		return err
	}
	defer release()
	if err := cmd.Run(); err != nil {
		hint := ""
		if b.Name == Bubblewrap {
			hint = "; it needs user namespaces, which on Ubuntu takes an AppArmor profile (see docs/sandbox.md)"
		}
		return fmt.Errorf("it does not run (%s)%s", textutil.Line(strings.TrimSpace(said.String()+" "+err.Error()), 200), hint)
	}
	return nil
}

// FailedToStart reports whether this is what a back end prints when it could not start the command.
func FailedToStart(output string) bool {
	first, _, _ := strings.Cut(output, ": ")
	return first == "bwrap" || first == "sandbox-exec" || first == inside.Name
}
