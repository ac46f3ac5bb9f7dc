package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/worktree"
	"github.com/pawl/pawl/workflows"
)

func walk(command *cobra.Command, visit func(*cobra.Command)) {
	visit(command)
	for _, child := range command.Commands() {
		walk(child, visit)
	}
}

func TestEveryCommandHasAnExampleAndIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/commands.md")
	require.NoError(t, err)
	walk((&app{}).root(), func(command *cobra.Command) {
		path := strings.TrimPrefix(command.CommandPath(), "pawl ")
		assert.Contains(t, command.Example, command.CommandPath())
		if !command.HasParent() || strings.HasPrefix(path, "completion ") || command.HasSubCommands() {
			return
		}
		assert.True(t, strings.Contains(string(manual), "`"+path), "the manual lacks %s", path)
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			assert.True(t, strings.Contains(string(manual), "--"+flag.Name), "the manual lacks %s --%s", path,
				flag.Name)
		})
	})
}

func TestBadUsageExits2AndStartsNothing(t *testing.T) {
	u := newUser(t)
	u.write("notes.md", "# Notes\n\nNothing to do.\n")
	for line, want := range map[string]string{
		"rnu":                          "run",
		"service begin":                "pawl service --help",
		"status extra":                 `"extra"`,
		"status --feature nope":        `no feature "nope"`,
		"retry":                        "pawl retry T3",
		"resume --budget NaN":          "dollars",
		"run plan.md --attempts many":  "whole number",
		"run plan.md --gate sometimes": "--gate",
		"run plan.md --check true":     "no agent",
		"run plan.md --agent-cmd true": "--check auto",
		"run missing.md":               "missing.md",
		"plan notes.md":                "notes.md",
		"run --continue":               "nothing that has begun",
		"run plan.md --agent-cmd true --check true --continue": "has not begun",
	} {
		o := u.pawl(exitUsage, strings.Fields(line)...)
		assert.Contains(t, o.stderr, want, line)
		assert.Empty(t, o.stdout, line)
	}
	require.NoError(t, os.RemoveAll(filepath.Join(u.dir, ".git")))
	assert.Contains(t, u.pawl(exitUsage, "run", "plan.md").stderr, "git init")
}

func TestExitCodesOfARun(t *testing.T) {
	type s = workflows.Status
	for _, c := range []struct {
		status   s
		launched bool
		want     exit
	}{
		{s{State: workflows.FeatureDone}, true, 0},
		{s{State: workflows.FeatureDone, Delivery: &workflows.DeliveryStatus{Error: "rejected"}}, true, 1},
		{s{State: workflows.FeatureBlocked}, true, 3},
		{s{State: workflows.FeatureWaiting, Reason: workflows.ForGate}, true, 4},
		{s{State: workflows.FeatureWaiting, Cause: workflows.Fault}, true, 1},
		{s{State: workflows.FeatureWaiting, Cause: workflows.Setup}, false, 2},
		{s{State: workflows.FeatureWaiting, Cause: workflows.Setup}, true, 1},
		{s{State: workflows.FeatureCancelled}, true, 1},
	} {
		assert.Equal(t, int(c.want), int(exitOf(c.status, c.launched)), "%+v", c)
	}
}

func TestAnAgentCannotDecide(t *testing.T) {
	if job.Inside() {
		t.Skip("inside another home's job, PAWL_ROLE is that job's")
	}
	u := newUser(t)
	u.feature("demo", "")
	u.env = append(u.env, "PAWL_ROLE=implement")
	for _, line := range []string{"approve", "reject no", "answer yes", "retry T1", "skip T1", "confirm T1", "done T1",
		"undo T1", "merge", "resume", "run", "web", "service env", "service ui"} {
		assert.Contains(t, u.pawl(exitFailed, strings.Fields(line)...).stderr, "is for a person", line)
	}
	u.pawl(exitDone, "events")
}

func TestPlanNeedsNoGitAndHasNoNulls(t *testing.T) {
	u := newUser(t)
	u.env[0] = "PATH=" + t.TempDir()
	o := u.pawl(exitDone, "plan", "plan.md", "--json")
	assert.NotContains(t, o.stdout, "null")
	read := decoded[readPlan](u, o)
	assert.Equal(t, "checklist", read.Format)
	require.Len(t, read.Tasks, 2)
	assert.Equal(t, "Write two", read.Tasks[1].Title)
	assert.Contains(t, u.pawl(exitDone, "plan", "--graph").stdout, "Write two")
}

func TestPlanShowsTheIdsThatARunGave(t *testing.T) {
	u := newUser(t)
	u.feature("demo", "")
	u.write("plan.md", strings.Replace(twoRows, "- [ ]", "- [ ] Add the licence\n- [ ]", 1))
	var ids []string
	for _, task := range decoded[readPlan](u, u.pawl(exitDone, "plan", "plan.md", "--json")).Tasks {
		ids = append(ids, task.ID)
	}
	assert.Equal(t, []string{"T3", "T1", "T2"}, ids)
}

func TestCompletionKnowsFeaturesAndTasks(t *testing.T) {
	u := newUser(t)
	u.feature("auth", "", &store.ExtraTask{Header: store.Header{ID: "1", Task: "fix-1"}, Title: "Fix it"})
	assert.Contains(t, u.pawl(exitDone, "__complete", "status", "--feature", "a").stdout, "auth\n")
	assert.Contains(t, u.pawl(exitDone, "__complete", "retry", "").stdout,
		"T1\tWrite one\nT2\tWrite two\nfix-1\tFix it\n")
}

func TestAnEndedFeatureIsReadWithoutTheServiceFromAnyWorktree(t *testing.T) {
	u := newUser(t)
	u.feature("demo", "cancelled", &store.Landed{Header: store.Header{ID: "1", Task: "T1"}, Commit: "abc"})
	u.write("docs/plans/next.md", "# Next\n\n- [ ] Something else\n")
	all := decoded[listing](u, u.pawl(exitDone, "list", "--json"))
	require.Len(t, all.Features, 1)
	assert.Equal(t, 1, all.Features[0].Done)
	require.Len(t, all.Plans, 1)
	assert.Equal(t, filepath.Join(u.dir, "docs/plans/next.md"), all.Plans[0].Path)

	other := filepath.Join(t.TempDir(), "other")
	u.git("worktree", "add", "--quiet", "--detach", other)
	u.dir = other
	status := decoded[workflows.Status](u, u.pawl(exitDone, "status", "--json"))
	assert.Equal(t, workflows.FeatureCancelled, status.State)
	assert.Equal(t, workflows.TaskDone, status.Tasks[0].State)
	assert.Contains(t, u.pawl(exitFailed, "say", "hello").stderr, "has ended")
}

func TestDiffShowsTheFeatureACommitOrSavedWork(t *testing.T) {
	u := newUser(t)
	folder := u.feature("demo", "cancelled")
	u.git("switch", "--quiet", "--detach")
	u.git("branch", "pawl/demo", u.commit("one.txt", "first\n", "[T1] Write one\n\nPawl-Feature: demo\nPawl-Task: T1"))
	assert.Contains(t, u.pawl(exitFailed, "diff", "T2").stderr, "no saved work")
	u.git("update-ref", folder.WorkRef("T2"), u.commit("two.txt", "second\n", "Work"))

	assert.Contains(t, u.pawl(exitDone, "diff").stdout, "+first\n")
	assert.Equal(t, []string{"one.txt"}, decoded[changes](u, u.pawl(exitDone, "diff", "t1", "--json")).Files)
	assert.Equal(t, []string{"two.txt"}, decoded[changes](u, u.pawl(exitDone, "diff", "2", "--json")).Files)
	assert.Contains(t, u.pawl(exitFailed, "diff", "T9").stderr, `no task "T9"`)
}

func TestLogsShowAgentsAndChecksWithoutControlCodes(t *testing.T) {
	u := newUser(t)
	jobs := t.TempDir()
	u.write(job.Stdout(jobs+"/agent"), "thinking\x1b]0;title\a\nno line end")
	u.write(jobs+"/check", "want 42\n")
	launch := &store.Launched{Header: store.Header{ID: "1", Task: "T1"},
		Launch: store.Launch{Iteration: 1, Agent: "command", Job: jobs + "/agent"}}
	back := launch.Returned(agent.Outcome{Kind: agent.Crash, Detail: "exit 7"})
	u.feature("demo", "", launch, back, &store.Checked{Header: store.Header{ID: "3", Task: "T1"}, Iteration: 1,
		Results: []check.Result{{Check: check.Check{Run: "make"}, Detail: "exit 1", Log: jobs + "/check"}}})

	assert.Equal(t, "── T1, iteration 1, command\nthinking\nno line end\n= crash: exit 7\n"+
		"── T1, iteration 1, check: make\nwant 42\n= failed: exit 1\n", u.pawl(exitDone, "logs", "1").stdout)
	assert.Empty(t, u.pawl(exitDone, "logs", "T2").stdout)
}

func TestLogsShowALongLineWholeOrSayWhereItIs(t *testing.T) {
	u := newUser(t)
	log, long := filepath.Join(t.TempDir(), "stdout"), strings.Repeat("a", 100_000)+" end\n"
	u.write(log, long+strings.Repeat("b", job.MaxLine+1))
	u.feature("demo", "", &store.Checked{Header: store.Header{ID: "1"}, Results: []check.Result{{Log: log}}})
	out := u.pawl(exitDone, "logs").stdout
	assert.True(t, strings.Contains(out, long))
	assert.Contains(t, out[len(out)-500:], "! a line of 8388609 bytes was cut at the limit of 8 MB; all of it is in "+log)
}

func TestCleanKeepsOpenFeaturesUnsavedWorkAndTheJournal(t *testing.T) {
	u := newUser(t)
	open, ended := u.feature("open", ""), u.feature("ended", "done", &store.Note{Header: store.Header{ID: "1"}})
	for _, folder := range []store.Folder{open, ended} {
		u.git("worktree", "add", "--quiet", "--detach", folder.Worktree("team-1"))
		u.write(folder.Jobs("T1", "stdout"), "output")
		require.NoError(t, folder.SaveEnv(u.env))
	}
	u.git("worktree", "add", "--quiet", "--detach", ended.Worktree("take-T1"))
	u.write(ended.Worktree("take-T1")+"/mine.txt", "unsaved")
	require.NoError(t, disk.Save(ended.Worktree("take-T1")+".json", worktree.State{Owner: "T1"}))

	c := decoded[client.Cleaned](u, u.pawl(exitDone, "clean", "--json"))
	assert.Equal(t, []string{ended.Worktree("team-1"), ended.AllJobs(), ended.Path("env.json")}, c.Removed)
	assert.NoDirExists(t, ended.Worktree("team-1"))
	assert.FileExists(t, ended.Worktree("take-T1")+"/mine.txt")
	assert.FileExists(t, ended.Path("journal.jsonl"))
	assert.DirExists(t, open.Worktree("team-1"))
}

func TestInitWritesSettingsThatDoctorAcceptsAndNeverOverwrites(t *testing.T) {
	u := newUser(t)
	u.commit("go.mod", "module example.com/m\n", "Add a module")
	u.pawl(exitDone, "init")
	assert.Contains(t, u.pawl(exitFailed, "init").stderr, "left alone")

	grades := map[string]finding{}
	for _, f := range decoded[diagnosis](u, u.pawl(exitFailed, "doctor", "--json")).Findings {
		grades[f.Name] = f
	}
	assert.Equal(t, gradeOK, grades["settings"].Grade)
	assert.Equal(t, gradeFail, grades["agent"].Grade)
	assert.Contains(t, grades["check"].Fix, "go is not on PATH")
}
