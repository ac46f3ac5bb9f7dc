package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/view"
)

func (a *app) statusCommand() *cobra.Command {
	return a.onFeature(&cobra.Command{
		Use:     "status",
		Short:   "Show a feature in detail",
		Example: "  pawl status\n  pawl status --feature auth --json",
	}, func(ctx context.Context, t *target, _ []string) error {
		status, err := t.Status(ctx)
		if err != nil {
			return err
		}
		var snapshot client.Snapshot
		if a.json && !slices.ContainsFunc(status.Tasks, client.AtWork) { // that needs no journal
			snapshot.Status = t.WithGit(ctx, status)
		} else {
			snapshot, err = t.SnapshotOf(ctx, status)
		}
		if err != nil {
			return err
		}
		return result(a, snapshot.Status, func(w io.Writer) { view.Status(w, view.Snapshot(snapshot)) })
	})
}

func (a *app) costCommand() *cobra.Command {
	return a.onFeature(&cobra.Command{
		Use:     "cost",
		Short:   "Show the spend by phase, task, role and model",
		Example: "  pawl cost",
	}, func(_ context.Context, t *target, _ []string) error {
		costs, err := t.Costs()
		if err != nil {
			return err
		}
		return result(a, costs, func(w io.Writer) { view.Costs(w, costs) })
	})
}

// written is the result of a command that writes a file.
type written struct {
	Path string `json:"path"`
}

func (a *app) reportCommand() *cobra.Command {
	var output string
	command := &cobra.Command{
		Use:     "report",
		Short:   "Write one self-contained HTML page on the feature, and print its path",
		Example: "  open \"$(pawl report)\"\n  pawl report -o auth.html",
	}
	command.Flags().StringVarP(&output, "output", "o", "",
		"the `FILE` to write, or - for stdout (default: in PAWL_HOME)")
	return a.onFeature(command, func(ctx context.Context, t *target, _ []string) error {
		status, err := t.Status(ctx)
		if err != nil {
			return err
		}
		snapshot, err := t.SnapshotOf(ctx, status)
		if err != nil {
			return err
		}
		var page bytes.Buffer
		err = view.Report(ctx, &page, view.Snapshot(snapshot), t.Repo)
		if err != nil {
			return err
		}
		if output == "-" {
			_, err := page.WriteTo(a.out)
			return err
		}
		path := cmp.Or(output, t.Folder.Path("report.html"))
		if !filepath.IsAbs(path) {
			path = filepath.Join(a.cwd, path)
		}
		err = os.WriteFile(path, page.Bytes(), 0o666)
		if err != nil {
			return fmt.Errorf("cannot write the report: %w; choose another place with -o", err)
		}
		return result(a, written{path}, line("%s", path))
	})
}
