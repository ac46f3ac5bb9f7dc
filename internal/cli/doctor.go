package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/Masterminds/semver/v3"
	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/forge"
	"github.com/pawl/pawl/internal/prompt"
	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/service"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/version"
)

// oldestGit is the first version that can sync commits and refs to disk.
var oldestGit = []int{2, 36}

// The free space below which a run is likely to fail, and that below which it may.
const (
	tooLittleSpace = 200 << 20
	littleSpace    = 2 << 30
)

// The grades of a finding.
const (
	gradeOK   = "ok"
	gradeWarn = "warn"
	gradeFail = "fail"
)

// diagnosis is what `pawl doctor --json` prints.
type diagnosis struct {
	OK       bool      `json:"ok"`
	Findings []finding `json:"findings"`
}

type finding struct {
	Name   string `json:"name"`
	Grade  string `json:"grade"`
	Detail string `json:"detail"`
	Fix    string `json:"cure,omitempty"`
}

func (a *app) doctorCommand() *cobra.Command {
	return a.printing(&cobra.Command{
		Use:     "doctor",
		Short:   "Check git, agents, settings, checks, sandbox, disk and service, and say how to fix each",
		Long:    "Check what a run needs. It starts no agent, check or service, and exits 1 if a run could not work.",
		Example: "  pawl doctor",
	}, func(ctx context.Context, _ []string) error {
		d := diagnosis{OK: true, Findings: a.examine(ctx)}
		secrets := secret.Values(a.env)
		for i, f := range d.Findings {
			d.OK = d.OK && f.Grade != gradeFail
			d.Findings[i].Detail = secret.Mask(f.Detail, secrets)
		}
		err := result(a, d, d.show)
		if err != nil || d.OK {
			return err
		}
		return exitFailed
	})
}

func (d diagnosis) show(w io.Writer) {
	indent := "\n" + strings.Repeat(" ", 17)
	for _, f := range d.Findings {
		text := strings.TrimSpace(f.Detail + "\n" + f.Fix)
		line("%-5s %-10s %s", f.Grade, f.Name, strings.ReplaceAll(text, "\n", indent))(w)
	}
}

func (a *app) examine(ctx context.Context) []finding {
	here := a.project(ctx)
	findings := examineGit(ctx, here)
	settings, err := config.Load(here.Git.Dir, a.env, config.Flags{}, config.Implied{})
	if err == nil {
		err = prompt.Library{Repo: here.Git.Dir}.Validate(settings.Review)
	}
	if err != nil {
		findings = append(findings, finding{"settings", gradeFail, err.Error(),
			"Correct that; `pawl init --print` shows the keys."})
	} else {
		findings = append(findings, finding{"settings", gradeOK,
			cmp.Or(strings.Join(settings.Files, ", "), "the defaults; `pawl init` writes a pawl.yaml"), ""})
	}
	findings = slices.Concat(findings, a.examineAgents(ctx, settings, here.Git.Dir), a.examineChecks(ctx, here, settings))
	if err == nil {
		findings = append(findings, a.examineSandbox(ctx, settings.Sandbox))
	}
	if err == nil && settings.Deliver == "pr" {
		findings = append(findings, a.examineGitHub(ctx, here.Git.Dir, settings.Remote))
	}
	err = a.open()
	if err != nil {
		return append(findings, finding{"disk", gradeFail, err.Error(), ""})
	}
	return append(findings, a.examineDisk(), a.examineService(ctx))
}

func examineGit(ctx context.Context, here client.Repository) []finding {
	fix := fmt.Sprintf("Install git %d.%d or later.", oldestGit[0], oldestGit[1])
	text, err := here.Git.Run(ctx, "version")
	if err != nil {
		return []finding{{"git", gradeFail, err.Error(), fix}}
	}
	var major, minor int
	findings := []finding{{"git", gradeOK, text, ""}}
	if _, err := fmt.Sscanf(text, "git version %d.%d", &major, &minor); err == nil &&
		slices.Compare([]int{major, minor}, oldestGit) < 0 {
		findings[0].Grade, findings[0].Fix = gradeFail, fix
	}
	if _, err := here.Git.Locate(ctx); err != nil {
		return append(findings, finding{"repository", gradeWarn, err.Error(), ""})
	}
	if _, known := here.Git.Identity(ctx); !known {
		return append(findings,
			finding{"repository", gradeWarn, "git does not know your name, so commits will be by pawl",
				"git config --global user.name NAME; git config --global user.email ADDRESS"})
	}
	return append(findings, finding{"repository", gradeOK, here.Git.Dir, ""})
}

var logins = map[string]string{
	"claude":   "Run `claude` and log in, or set ANTHROPIC_API_KEY.",
	"codex":    "Run `codex login`, or set CODEX_API_KEY.",
	"gemini":   "Set GEMINI_API_KEY, use Vertex AI, or log in with a Code Assist licence. Personal Google logins no longer work.",
	"opencode": "Run `opencode auth login`, set a provider's API key, or add a local model to opencode.json.",
	"pi":       "Run `pi` and use /login, set a provider's API key, or add a local model to ~/.pi/agent/models.json.",
}

// oldNode returns the version of the Node.js on the PATH if it is too old for pi, or "". A standalone pi needs none.
func (a *app) oldNode(ctx context.Context) string {
	path, err := environ.LookPath("node", a.env)
	if err != nil {
		return ""
	}
	cmd := exec.CommandContext(ctx, path, "--version")
	cmd.Env = a.env
	out, _ := cmd.Output()
	found, err := semver.NewVersion(strings.TrimSpace(string(out)))
	if err != nil || !found.LessThan(semver.MustParse(agent.PiNode)) {
		return ""
	}
	return found.String()
}

func (a *app) examineAgents(ctx context.Context, settings config.Settings, repo string) []finding {
	var findings []finding
	chosen, err := settings.Choice(store.Implement, "", a.env)
	if err != nil {
		findings = append(findings, finding{"agent", gradeFail, err.Error(), ""})
	} else {
		findings = append(findings, finding{"agent", gradeOK, describeChoice(chosen), ""})
	}
	if price := describeUnpriced(chosen, settings.Prices); price != "" {
		findings = append(findings, finding{"price", gradeWarn, price, ""})
	}
	wanted := slices.Clone(settings.Fallback)
	for _, role := range settings.Roles {
		wanted = append(wanted, role.Agent)
	}
	for _, name := range agent.Names() {
		path, err := environ.LookPath(name, a.env)
		choice := agent.Choice{Name: name}
		if name == chosen.Name {
			choice = chosen // its arguments may change the route
		}
		if name == "pi" && err == nil {
			if old := a.oldNode(ctx); old != "" {
				grade := gradeWarn
				if name == chosen.Name || slices.Contains(wanted, name) {
					grade = gradeFail
				}
				findings = append(findings, finding{name, grade, "it needs Node.js " + agent.PiNode + " or later, and PATH has " + old,
					"Install a newer Node.js."})
				continue
			}
		}
		switch route := agent.BillingRoute(choice, a.env, repo); {
		case err != nil && slices.Contains(wanted, name):
			findings = append(findings, finding{name, gradeFail, "the settings name it, and it is not on PATH",
				"Install it, or take it out of `fallback` and `roles`."})
		case err != nil:
		case route.LoggedIn:
			findings = append(findings, finding{name, gradeOK, path + "; " + route.Description, ""})
		default:
			// A login in the system's keychain leaves no trace that can be seen from here.
			findings = append(findings, finding{name, gradeWarn, path + "; " + route.Description, logins[name]})
		}
	}
	return findings
}

func (a *app) examineChecks(ctx context.Context, here client.Repository, settings config.Settings) []finding {
	checks := projectChecks(ctx, here.Git, settings, false).All()
	var findings []finding
	switch {
	case settings.NoCheck:
		findings = append(findings, finding{"checks", gradeWarn, "turned off, so every task is unchecked",
			"Take `no_check` out of the settings."})
	case len(checks) == 0 && settings.AutoCheck:
		findings = append(findings, finding{"checks", gradeOK, "detected on each commit; there are none yet", ""})
	case len(checks) == 0:
		findings = append(findings,
			finding{"checks", gradeWarn, "none are set or detected, so only a plan's own can run",
				"Set `checks` in pawl.yaml, or pass --check CMD (--check auto in a new project)."})
	}
	for _, c := range checks {
		findings = append(findings, a.examineCommand("check", c.String(), c.Run, c.Detected))
	}
	if more := check.InCI(here.Git.Dir, projectFiles(ctx, here.Git), check.Set{Task: checks}); len(more) > 0 {
		findings = append(findings, finding{"ci", gradeWarn, "it also runs " + strings.Join(firstFew(more, ""), "; "),
			"Add those that can run here to `checks` in pawl.yaml."})
	}
	if !settings.SetupGiven {
		for _, step := range check.DetectSetup(here.Git.Dir, projectFiles(ctx, here.Git)) {
			findings = append(findings, a.examineCommand("set-up", step.String(), step.Run, true))
		}
	} else if settings.Setup != "" {
		findings = append(findings, a.examineCommand("set-up", settings.Setup, settings.Setup, false))
	}
	return findings
}

var builtIns = strings.Fields(". : [ break cd command continue echo eval exec exit export false printf pwd read " +
	"return set shift source test trap true type ulimit umask unset wait")

// examineCommand looks on PATH for each program that a command names.
func (a *app) examineCommand(name, shown, command string, detected bool) finding {
	f := finding{name, gradeOK, shown, ""}
	if detected {
		f.Detail += "  (detected)"
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		f.Grade, f.Fix = gradeFail, "A shell cannot read it ("+err.Error()+"). Correct it in pawl.yaml."
		return f
	}
	syntax.Walk(script, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			return true
		}
		program := call.Args[0].Lit()
		if program == "" || strings.Contains(program, "/") || slices.Contains(builtIns, program) {
			return true
		}
		if _, err := environ.LookPath(program, a.env); err != nil {
			f.Grade = gradeWarn
			f.Fix = program + " is not on PATH. Unless set-up provides it, install it or change pawl.yaml."
		}
		return true
	})
	return f
}

func (a *app) examineSandbox(ctx context.Context, settings sandbox.Settings) finding {
	backend, err := sandbox.Choose(ctx, settings, a.env)
	switch {
	case err != nil:
		return finding{"sandbox", gradeFail, err.Error(), ""}
	case !settings.On() || backend.Lacks != "":
		return finding{"sandbox", gradeWarn, describeLevel(settings.Level, backend), ""}
	}
	return finding{"sandbox", gradeOK, describeLevel(settings.Level, backend), ""}
}

func (a *app) examineGitHub(ctx context.Context, repo, remote string) finding {
	if err := (forge.GitHub{Dir: repo, Env: a.env}).Ready(ctx, remote, ""); err != nil {
		return finding{"github", gradeFail, err.Error(), ""}
	}
	return finding{"github", gradeOK, "gh is logged in, and git can push to the remote", ""}
}

func (a *app) examineDisk() finding {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(a.home.Dir, &stat); err != nil {
		return finding{"disk", gradeFail, a.home.Dir + ": " + err.Error(), "Set PAWL_HOME to a folder on a local disk."}
	}
	free := stat.Bavail * uint64(stat.Bsize)
	f := finding{"disk", gradeOK, fmt.Sprintf("%.1f GB free in %s", float64(free)/(1<<30), a.home.Dir), ""}
	if free < littleSpace {
		f.Grade, f.Fix = gradeWarn, "Each team needs a checkout. `pawl clean` frees those of ended features."
	}
	if free < tooLittleSpace {
		f.Grade = gradeFail
	}
	return f
}

func (a *app) examineService(ctx context.Context) finding {
	info := service.Status(a.home)
	if !info.Running {
		return finding{"service", gradeOK, "not running; it starts when it is needed", ""}
	}
	if err := service.Health(ctx, a.home); err != nil {
		return finding{"service", gradeFail, err.Error(),
			"Read " + info.Log + ", then run `pawl service stop` and `pawl service start`."}
	}
	f := finding{"service", gradeOK, fmt.Sprintf("running, pid %d, with Temporal at %s", info.PID, info.Address), ""}
	if info.Version != version.String() {
		f.Grade, f.Fix = gradeWarn, fmt.Sprintf("It is version %s and this is %s; `pawl service stop` lets this one "+
			"take over.", info.Version, version.String())
	}
	return f
}
