package plan

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/textutil"
)

// beadsTimeout leaves a tracker time to start its database.
const beadsTimeout = 2 * time.Minute

// beadsPrograms names the programs that could own the database beside an export, the likeliest first.
func beadsPrograms(export string) []string {
	dir := filepath.Dir(export)
	if filepath.Base(dir) != ".beads" || export != beadsExportIn(dir) {
		return nil
	}
	has := func(name string) bool { return disk.Exists(filepath.Join(dir, name)) }
	_, metadata, _ := new(jsonReader).read(filepath.Join(dir, "metadata.json")) // Most layouts do without it.
	server := gjson.Get(metadata, "dolt_server_port").Exists() || gjson.Get(metadata, "dolt_server_host").Exists()
	entries, _ := os.ReadDir(dir)
	switch {
	case server || has("dolt") || has("embeddeddolt") || has("dolt-server.port"):
		return []string{"bd"}
	case !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".db" }):
		return nil
	case has(".br_history"):
		return []string{"br", "bd"}
	}
	return []string{"bd", "br"}
}

// beadsConnect reads the tracker through the first program that is installed and can. With none installed, it
// returns no program and no error.
func beadsConnect(ctx context.Context, programs []string, export string, env []string) (program, text string,
	err error) {
	for _, program := range programs {
		if _, missing := environ.LookPath(program, env); missing != nil {
			continue
		}
		text, failure := beadsCLI{program, export, env}.read(ctx)
		if failure == nil {
			return program, text, nil
		}
		err = errors.Join(err, failure)
	}
	if err != nil {
		err = fmt.Errorf("cannot read the beads database: %w\nFix the tracker, or take its program off PATH to run "+
			"from %s alone", err, export)
	}
	return "", "", err
}

// beadsCLI is a tracker's program, and the export beside its database.
type beadsCLI struct {
	program, export string
	env             []string
}

// run returns what the program printed on stdout and on stderr.
func (c beadsCLI) run(ctx context.Context, args ...string) (string, string, error) {
	path, err := environ.LookPath(c.program, c.env)
	if err != nil {
		return "", "", err
	}
	// It finishes even when its caller has gone, since it may be in the middle of a write.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), beadsTimeout)
	defer cancel()
	dir := filepath.Dir(c.export)
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Dir(dir), &stdout, &stderr
	// Older versions of bd would leave a daemon behind.
	cmd.Env = append(slices.Clone(c.env), "BEADS_DIR="+dir, "BEADS_NO_DAEMON=1", "NO_COLOR=1")
	// A database server that the program started may hold its pipes.
	cmd.WaitDelay = 2 * time.Second
	err = cmd.Run()
	said := strings.TrimSpace(stderr.String())
	said = strings.ToValidUTF8(said[:min(len(said), 1000)], "")
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", said, fmt.Errorf("`%s %s` failed: %w: %s", c.program, args[0], cmp.Or(ctx.Err(), err), said)
	}
	return stdout.String(), said, nil
}

// read returns every issue in the database, as JSONL.
func (c beadsCLI) read(ctx context.Context) (string, error) {
	if c.program == "bd" {
		text, _, err := c.run(ctx, "export")
		if len(text) > maxPlanBytes {
			return "", errors.New("its export is over the limit of 10 MB")
		}
		return text, err
	}
	// br exports only to its own file.
	if _, _, err := c.run(ctx, "sync", "--flush-only"); err != nil {
		return "", err
	}
	_, text, err := new(jsonReader).read(c.export)
	return text, err
}

func (c beadsCLI) issues(ctx context.Context) ([]beadsIssue, error) {
	text, err := c.read(ctx)
	if err != nil {
		return nil, err
	}
	return beadsParse("the export of "+c.program, text)
}

// setClosed closes or reopens an issue, and returns what the program had to say.
func (c beadsCLI) setClosed(ctx context.Context, issue beadsIssue, mark *Mark) (string, error) {
	id := issue.id
	if strings.HasPrefix(id, "-") {
		return "", fmt.Errorf("%s would take the id %q for a flag: rename the issue", c.program, id)
	}
	if mark.State != Done {
		_, said, err := c.run(ctx, "reopen", id)
		return said, err
	}
	reason := textutil.Cut(textutil.Clean(beadsReason(issue, mark)), 2000)
	args := []string{"close", id, "--reason", reason}
	if strings.HasPrefix(reason, "-") {
		args = []string{"close", id, "--reason=" + reason}
	}
	_, said, err := c.run(ctx, args...)
	// The work has landed. What still blocks it is an epic that nobody has closed, or a task that was skipped.
	if strings.Contains(strings.ToLower(said), "blocked by") && strings.Contains(said, "--force") {
		_, said, err = c.run(ctx, append(args, "--force")...)
	}
	return said, err
}
