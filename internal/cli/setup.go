package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/version"
)

// initialized is what `pawl init --json` prints.
type initialized struct {
	Path   string       `json:"path"`
	Checks check.Set    `json:"checks"`
	Setup  []check.Step `json:"setup"`
	// InCI are the commands that CI runs, and that are not among the checks.
	InCI []string `json:"in_ci"`
}

func (a *app) initCommand() *cobra.Command {
	var show, schema bool
	command := &cobra.Command{
		Use:     "init",
		Short:   "Write a commented pawl.yaml from what the project has",
		Long:    "Write a commented pawl.yaml with the checks and set-up that pawl detects. No run needs one.",
		Example: "  pawl init\n  pawl init --print\n  pawl init --schema > pawl.schema.json",
	}
	command.Flags().BoolVar(&show, "print", false, "print the file and write nothing")
	command.Flags().BoolVar(&schema, "schema", false, "print the file's JSON Schema, for editors, and write nothing")
	return a.printing(command, func(ctx context.Context, _ []string) error {
		if schema {
			_, err := a.out.Write(config.Schema())
			return err
		}
		here := a.project(ctx)
		root, files := here.Git.Dir, projectFiles(ctx, here.Git)
		made := initialized{
			Path: filepath.Join(root, "pawl.yaml"), Checks: check.Detect(root, files, hasRowPlans(root)),
			Setup: listed(check.DetectSetup(root, files)),
		}
		made.InCI = listed(check.InCI(root, files, made.Checks))
		text := config.Template(made.Checks, made.Setup, made.InCI)
		if show {
			return result(a, made, func(w io.Writer) { fmt.Fprint(w, text) })
		}
		if old, err := config.File(root); old != "" || err != nil {
			return errors.Join(err, fmt.Errorf("%s has settings already, and they were left alone; "+
				"`pawl init --print` shows what would be written", root))
		}
		err := os.WriteFile(made.Path, []byte(text), 0o666)
		if err != nil {
			return err
		}
		found := "No checks were detected: add yours under `checks`."
		if !made.Checks.Empty() {
			found = fmt.Sprintf("It has the %s that pawl detected.", evidence.Count(len(made.Checks.All()), "check"))
		}
		if len(made.InCI) > 0 {
			found += fmt.Sprintf(" It also names %s of your CI that pawl would not run.", evidence.Count(len(made.InCI), "command"))
		}
		return result(a, made, line("Wrote %s. %s\nNext: pawl doctor", a.short(made.Path), found))
	})
}

// release is what `pawl version --json` prints.
type release struct {
	Version    string `json:"version"`
	Go         string `json:"go"`
	Platform   string `json:"platform"`
	HomeFormat int    `json:"home_format"`
}

func (a *app) versionCommand() *cobra.Command {
	return a.printing(&cobra.Command{
		Use: "version", Short: "Print pawl's version", Example: "  pawl version",
	}, func(context.Context, []string) error {
		r := release{version.String(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, home.Format}
		return result(a, r, line("pawl %s (%s, %s)", r.Version, r.Go, r.Platform))
	})
}
