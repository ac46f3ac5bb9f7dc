package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/demo"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/service"
	"github.com/pawl/pawl/internal/view"
)

// demonstrated is what `pawl demo --json` prints.
type demonstrated struct {
	Repo    string   `json:"repo"`
	Branch  string   `json:"branch"`
	Commits []string `json:"commits"`
	UI      string   `json:"ui"`
}

func (a *app) demoCommand() *cobra.Command {
	return a.inHome(&cobra.Command{
		Use:   "demo",
		Short: "Watch a scripted agent build a small program, with no API key",
		Long: `Run a three-task plan in a scratch repository, through the real engine. The agent is a script:
it calls no model and costs nothing. One of its tasks fails a check, and is fixed.`,
		Example: "  pawl demo",
	}, a.demo)
}

func (a *app) demo(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "pawl-demo-")
	if err != nil {
		return fmt.Errorf("cannot make a scratch folder: %w; set TMPDIR to a folder that you can write", err)
	}
	project, err := demo.Create(ctx, dir, a.env)
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	a.tell("This is a demo. The agent is a script, not a model: it needs no key and costs nothing.\n" +
		"All else is real. The script gets its second task wrong, so watch pawl's check catch that.\n")

	// With no input there is no live view, so that the whole story stays on the screen.
	scratch := *a
	scratch.cwd, scratch.env, scratch.in, scratch.out = project.Repo, project.Env, nil, io.Discard
	scratch.client = client.New(a.home, project.Env, client.Local) // the user's settings must not reach the demo
	defer scratch.close()
	level := sandbox.Files
	if _, err := sandbox.Choose(ctx, sandbox.Settings{Level: level}, project.Env); err != nil {
		level = sandbox.Off // only pawl's own scripts run
	}
	r, err := scratch.prepare(ctx, runOptions{Request: request.Request{
		Repo: project.Repo, Plans: []string{demo.Plan}, Name: demo.Name,
		Flags: config.Flags{AgentCmd: "sh " + view.Quote(project.Agent), Check: []string{demo.Check}, Sandbox: level},
	}})
	if err != nil {
		return err
	}
	err = r.run(ctx)
	if !errors.Is(err, exitDone) {
		a.tell("The demo did not finish. To see why: cd %s && pawl status", view.Quote(project.Repo))
		return err
	}
	log, err := r.Repo.Run(ctx, "log", "--reverse", "--format=%h %s", "main.."+r.Claim.BranchRef(), "--")
	if err != nil {
		return err
	}
	d := demonstrated{Repo: project.Repo, Branch: r.Claim.Branch(), Commits: strings.Split(log, "\n")}
	// The link logs in, which no agent may.
	d.UI = service.Status(a.home).UI
	if d.UI != "" && !a.isAgent() {
		d.UI, err = service.UIURL(a.home, r.Claim.WorkflowID, service.ToPrint)
		if err != nil {
			return err
		}
	}
	return result(a, d, d.show)
}

func (d demonstrated) show(w io.Writer) {
	fmt.Fprintf(w, "The branch %s has one checked commit per task:\n  %s\n", d.Branch, strings.Join(d.Commits, "\n  "))
	fmt.Fprintf(w, `
Look around, then take the result:
  cd %s
  pawl logs T2    # the failed check, and the fix
  pawl merge && sh roman.sh 1994
`, view.Quote(d.Repo))
	if d.UI != "" {
		fmt.Fprintf(w, "\nThe run is in the Temporal Web UI (`pawl service ui` makes a new link):\n  %s\n", d.UI)
	}
	fmt.Fprintln(w, "\nThe service is still running in the background. `pawl service stop` stops it.")
	fmt.Fprintln(w, "\nTo read the run in your browser, and merge it there:\n  cd "+view.Quote(d.Repo)+" && pawl web")
}
