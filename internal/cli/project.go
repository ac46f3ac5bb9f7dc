package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
)

// project is locate for commands that can do without a repository, git or PAWL_HOME.
func (a *app) project(ctx context.Context) client.Repository {
	if here, err := a.locate(ctx); err == nil {
		return here
	}
	for dir := a.cwd; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if disk.Exists(filepath.Join(dir, ".git")) {
			return client.Repository{Git: a.repo(dir)}
		}
	}
	return client.Repository{Git: a.repo(a.cwd)}
}

// projectFiles lists the project's files as git knows them, or else those at its top.
func projectFiles(ctx context.Context, repo git.Repo) []string {
	files, err := repo.Paths(ctx, "ls-files", "-z")
	if err != nil || len(files) == 0 {
		entries, _ := os.ReadDir(repo.Dir) // with no list, nothing is detected
		for _, entry := range entries {
			files = append(files, entry.Name())
		}
	}
	return files
}

// projectChecks returns the checks that the settings give, or else those detected in the checkout.
func projectChecks(ctx context.Context, repo git.Repo, settings config.Settings, rows bool) check.Set {
	if settings.ChecksGiven || settings.NoCheck {
		return settings.Checks
	}
	return check.Detect(repo.Dir, projectFiles(ctx, repo), rows)
}

// hasRowPlans reports whether the project's most recent plan has one-line tasks, whose tests run per phase.
func hasRowPlans(root string) bool {
	found := plan.Find(root)
	if len(found) == 0 {
		return false
	}
	latest, err := plan.Load(found[0].Paths, plan.Options{Root: root})
	return err == nil && latest.Rows
}
