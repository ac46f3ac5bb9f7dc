package forge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

const longestSummary, longestLog = 2 << 10, 12 << 10

// checkRun is a check run, or with a Context a commit status.
type checkRun struct {
	DatabaseID                                           int64
	Name, Status, Conclusion, DetailsURL, Title, Summary string
	CheckSuite                                           struct {
		App         struct{ Slug string }
		WorkflowRun struct {
			Event    string
			Workflow struct{ Name string }
		}
	}
	ID, Context, State, Description, TargetURL, CreatedAt string
}

func (c checkRun) check() Check {
	summary := textutil.Cut(strings.TrimSpace(textutil.Clean(c.Title+"\n"+c.Summary+c.Description)), longestSummary)
	if c.Context != "" {
		return Check{ID: c.ID, Name: textutil.Line(c.Context, 200), URL: textutil.OneLine(c.TargetURL), Summary: summary}
	}
	name := strings.TrimPrefix(c.CheckSuite.WorkflowRun.Workflow.Name+" / "+c.Name, " / ")
	return Check{ID: strconv.FormatInt(c.DatabaseID, 10), Name: textutil.Line(name, 200), URL: textutil.OneLine(c.DetailsURL), Summary: summary}
}

// verdict sums up the latest run of each check. One that was cancelled, or has not ended, says nothing of the code: it keeps
// the whole from being green, and is no failure to fix. A failure waits only for the jobs that GitHub Actions is running, so
// that one task gets all their logs. Those end by their timeout, whereas any other check may wait for ever.
func verdict(runs []checkRun) (state string, failed []Check) {
	slices.SortStableFunc(runs, func(a, b checkRun) int {
		return cmp.Or(cmp.Compare(a.DatabaseID, b.DatabaseID), cmp.Compare(a.CreatedAt, b.CreatedAt))
	})
	latest := map[string]checkRun{}
	for _, run := range runs {
		suite := run.CheckSuite
		latest[strings.Join([]string{suite.WorkflowRun.Workflow.Name, run.Name, run.Context, suite.WorkflowRun.Event, suite.App.Slug}, "\x00")] = run
	}
	running, undecided := false, len(runs) == 0
	for _, key := range slices.Sorted(maps.Keys(latest)) {
		run := latest[key]
		switch result := cmp.Or(run.State, run.Conclusion); {
		case run.Context == "" && run.Status != "COMPLETED":
			undecided, running = true, running || run.Status == "IN_PROGRESS" && run.CheckSuite.App.Slug == "github-actions"
		case slices.Contains([]string{"FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE"}, result):
			failed = append(failed, run.check())
		case !slices.Contains([]string{"SUCCESS", "NEUTRAL", "SKIPPED"}, result):
			undecided = true
		}
	}
	switch {
	case running, undecided && len(failed) == 0:
		return Pending, failed
	case len(failed) > 0:
		return Red, failed
	}
	return Green, nil
}

// escapesFlag is what later versions of gh want before they print a text with colour codes. Earlier ones lack it.
const escapesFlag = "--allow-escape-sequences"

// Log implements Forge. Only a job of GitHub Actions has one, under the id of its check run.
func (g GitHub) Log(ctx context.Context, url string, failed Check) (string, error) {
	repo, _, err := parsePull(url)
	if _, notRun := strconv.ParseUint(failed.ID, 10, 64); err != nil || notRun != nil || !strings.Contains(failed.URL, "/runs/") {
		return "", err
	}
	path := "repos/" + repo.name + "/actions/jobs/" + failed.ID + "/logs"
	log, err := g.api(ctx, repo.host, path, "")
	if err != nil && strings.Contains(err.Error(), escapesFlag) {
		log, err = g.api(ctx, repo.host, path, "", escapesFlag)
	}
	if statusOf(err) != 0 && !errors.As(err, &Unreachable{}) { // expired, deleted, or not for this login
		return "", nil
	}
	return endOfLog(log), err
}

var logNoise = regexp.MustCompile(`(?m)^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z ?(##\[group\]|##\[endgroup\]\r?\n)?`)

// endOfLog returns what leads up to the last error. After that comes only the runner's cleaning up.
func endOfLog(log string) string {
	if at := strings.LastIndex(log, "##[error]"); at >= 0 {
		line, _, _ := strings.Cut(log[at:], "\n")
		log = log[:at] + textutil.Cut(line, longestSummary)
	}
	log = lastLines(log, 16*longestLog) // room for all that is taken out next
	return strings.TrimSpace(lastLines(textutil.Clean(logNoise.ReplaceAllString(log, "")), longestLog))
}

func lastLines(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = text[len(text)-limit:]
	if at := strings.IndexByte(text, '\n'); at >= 0 && at < limit/2 {
		return text[at+1:]
	}
	return strings.ToValidUTF8(text, "")
}
