package steer

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

func settle(r *testutil.Fixture) (status workflows.Status) {
	r.T.Helper()
	r.Until("the feature has settled", func() bool { status = r.Status(); return status.Settled })
	return status
}

func TestThePageTakesEveryDecision(t *testing.T) {
	t.Parallel()
	r := testutil.New(t)
	r.Commit("plan.md", testutil.Checklist(3))
	r.Agent(`case "$task $n" in
"T1 1") edit; echo "at work"; await never ;;
"T1 2") report question "Which colour?" ;;
"T2 1" | T3*) report blocked "no way in" ;;
*) edit ;;
esac`)
	r.Pawl(0, testutil.RunArgs("plan.md", "--check", "true", "--gate", "final", "--detach")...)
	p := r.Web()
	for _, shows := range [][2]string{{"/steps?id=T1", "at work"}, {"/task?id=T1", "T1.txt"}, {"", `value="pause"`}} {
		for next, markup := p.Follow(shows[0]), ""; !strings.Contains(markup, shows[1]); {
			markup = next()
			require.NotEmpty(t, markup, "%s never showed %s", shows[0], shows[1])
		}
	}
	p.Decide(http.StatusOK, `{"command": "pause"}`)
	require.Equal(t, workflows.ForPause, settle(r).Reason)
	p.Decide(http.StatusOK, `{"command": "say", "text": "Mind the gap"}`)
	assert.Contains(t, p.Decide(http.StatusBadRequest, `{"command": "resume", "text": "lots"}`), "number of dollars")
	p.Decide(http.StatusOK, `{"command": "resume", "text": "$7"}`)
	require.Equal(t, 7.0, settle(r).BudgetUSD)
	assert.Contains(t, p.View("/prompt?id=T1"), "Mind the gap")

	assert.Contains(t, p.View(""), "Which colour?")
	assert.Contains(t, p.Decide(http.StatusConflict, `{"command": "answer", "task": "T1", "question": "earlier", "text": "Yes"}`), "now asks another")
	question := regexp.MustCompile(`data-question="(\w+)"`).FindStringSubmatch(p.View(""))[1]
	p.Decide(http.StatusOK, `{"command": "answer", "task": "T1", "question": "`+question+`", "text": "Vermilion"}`)
	settle(r)
	assert.Contains(t, r.Read("prompt-T1-3"), "Vermilion")
	p.Decide(http.StatusOK, `{"command": "retry", "task": "T2", "text": "Try the back door"}`)
	settle(r)
	assert.Contains(t, r.Read("prompt-T2-2"), "Try the back door")
	p.Decide(http.StatusOK, `{"command": "skip", "task": "T3"}`)
	first := settle(r).Gate.Commit
	assert.Contains(t, p.View("/changes"), `data-to="`+first+`"`)

	p.Decide(http.StatusOK, `{"command": "reject", "comments": [{"file": "T1.txt", "line": 1, "commit": "`+first+`", "text": "Spell it out"}]}`)
	second := settle(r).Gate.Commit
	assert.Contains(t, r.Read("prompt-fix-1-1"), "T1.txt:1 (at commit "+first[:12]+"):\nSpell it out")
	for _, command := range []string{"approve", "reject"} {
		assert.Contains(t, p.Decide(http.StatusConflict, `{"command": "`+command+`", "text": "x", "commit": "`+first+`"}`), "the gate is for "+second)
	}
	p.Decide(http.StatusOK, `{"command": "confirm", "task": "T1"}`)
	p.Decide(http.StatusOK, `{"command": "undo", "task": "fix-1", "text": "Once more"}`)
	r.Until("the gate opens again", func() bool { return r.Read("prompt-fix-1-2") != "" && r.Status().Gate != nil })
	p.Decide(http.StatusOK, `{"command": "approve", "commit": "`+settle(r).Gate.Commit+`"}`)
	r.Until("it is done", func() bool { return r.Status().State == workflows.FeatureDone })

	r.Commit("other.txt", "main has moved\n")
	assert.Contains(t, p.View(""), `value="sync"`)
	before := r.Status().Commit
	p.Decide(http.StatusOK, `{"command": "sync"}`)
	if gate := settle(r).Gate; gate != nil {
		p.Decide(http.StatusOK, `{"command": "approve", "commit": "`+gate.Commit+`"}`)
	}
	r.Until("it is done again", func() bool { return r.Status().State == workflows.FeatureDone })
	assert.Contains(t, p.Decide(http.StatusConflict, `{"command": "merge", "commit": "`+before+`"}`), "has moved")
	p.Decide(http.StatusOK, `{"command": "merge", "commit": "`+r.Status().Commit+`", "squash": true, "text": "Make it all"}`)
	assert.Equal(t, "Make it all", r.Git("log", "-1", "--format=%s", "main"))
	assert.Contains(t, p.View(""), "merged into main")
	assert.NotContains(t, p.View(""), `value="merge"`)
}

func TestThePageOffersAWayOnWhereTheCommandHasOne(t *testing.T) {
	t.Parallel()
	r := testutil.New(t)
	r.Commit("plan.md", testutil.Checklist(2))
	r.Agent(`[ "$task $n" = "T2 1" ] && report blocked "no way in" '"cost_usd":2' || edit`)
	r.Pawl(0, testutil.RunArgs("plan.md", "--check", "true", "--only", "T1", "--budget", "1")...)
	p := r.Web()
	require.Equal(t, workflows.Scope, settle(r).Cause)
	assert.Contains(t, p.View(""), `value="resume"`)
	p.Decide(http.StatusOK, `{"command": "resume"}`)
	settle(r)
	r.Pawl(0, "take", "T2")
	assert.Contains(t, p.View("/task?id=T2"), `value="skip"`)
	r.Pawl(0, "cancel")
	assert.Contains(t, p.View("/task?id=T2"), `value="retry"`)
	assert.Contains(t, p.View(""), `value="merge"`)

	tip := r.Git("rev-parse", "pawl/demo")
	r.Git("update-ref", "-d", "refs/heads/pawl/demo")
	assert.Contains(t, p.View(""), "does not exist")
	assert.NotContains(t, p.View(""), `value="merge"`)
	r.Git("branch", "pawl/demo", tip)
	p.Decide(http.StatusOK, `{"command": "retry", "task": "T2"}`)
	p.Decide(http.StatusOK, `{"command": "resume"}`)
	require.Equal(t, workflows.ForBudget, settle(r).Reason)
	assert.Regexp(t, `such as 4.00</label>\s*<input [^>]* required>`, p.View(""))
}

func TestThePageActsWithTheFeaturesOwnEnvironmentAndNoOtherRepositorys(t *testing.T) {
	t.Parallel()
	r := testutil.New(t)
	r.Commit("plan.md", testutil.Checklist(1))
	r.Agent(`echo "$task $WHOSE" >> "$OUT/whose"; [ "$task $n" = "T1 1" ] && await never; edit`)
	plain := slices.Clone(r.Env)
	as := func(whose string) { r.Env = append(slices.Clone(plain), "WHOSE="+whose) }
	done := func(tasks int) {
		r.Until("it is done", func() bool { return len(r.Landed()) == tasks && r.Status().State == workflows.FeatureDone })
	}
	as("service")
	r.Pawl(0, "service", "start")
	as("run")
	r.Pawl(0, testutil.RunArgs("plan.md", "--check", "true", "--detach")...)
	r.Until("the agent is at work", func() bool { return r.Read("whose") != "" })
	r.Pawl(0, "pause")
	as("web")
	r.Web().Decide(http.StatusOK, `{"command": "resume"}`)
	done(1)
	r.Until("its environment is off the disk", func() bool {
		files, _ := filepath.Glob(filepath.Join(r.Home, "repos/*/demo/env.json"))
		return len(files) == 0
	})
	_, path, _ := strings.Cut(r.Web().Home, "/pawl/")
	r.Pawl(0, "service", "stop")

	own := r.Repo
	r.Repo = filepath.Join(r.Root, "other")
	require.NoError(t, os.Mkdir(r.Repo, 0o755))
	r.Git("init", "--quiet")
	as("other")
	p := r.Web()
	assert.Contains(t, p.View(""), "Done, and not merged")
	p.Home += path
	assert.Contains(t, p.Decide(http.StatusConflict, `{"command": "add", "text": "More"}`), "run `pawl web` in "+own)

	r.Repo = own
	as("web")
	r.Web()
	p.Decide(http.StatusOK, `{"command": "add", "text": "More"}`)
	p.Decide(http.StatusOK, `{"command": "resume"}`)
	done(2)
	assert.Equal(t, "T1 run\nT1 run\nfix-1 web\n", r.Read("whose"))
}

func TestThePageKeepsTextAsTextAndRefusesWhatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	const markup = `"'></textarea></script><b class=planted>`
	r := testutil.New(t)
	assert.Contains(t, r.Web().View(""), "No feature has run yet")
	quoted := fmt.Sprintf("%q", markup)
	r.Commit("prd.json", `{"project": `+quoted+`, "userStories": [{"id": "S1", "title": `+quoted+`, "acceptanceCriteria": [`+quoted+`], "passes": false}]}`)
	require.NoError(t, os.WriteFile(filepath.Join(r.Out, "markup"), []byte(markup), 0o600))
	r.Agent(`cat "$OUT/markup"; echo; cat "$OUT/markup" > '"><b class=planted>.html'`)
	r.Pawl(4, testutil.RunArgs("prd.json", "--check", `cat "$OUT/markup"`, "--gate", "final")...)
	r.Pawl(0, "say", markup)
	p := r.Web()
	for _, path := range []string{"", "/changes", "/graph", "/cost", "/task?id=S1", "/steps?id=S1", "/prompt?id=S1"} {
		view := p.View(path)
		assert.Contains(t, view, "&lt;b class=planted&gt;", path)
		assert.NotRegexp(t, `<b class=planted|ZgotmplZ| style=`, view, path)
	}
	status, text, header := p.Do(http.MethodGet, "/task?id="+url.QueryEscape(markup), "")
	assert.Equal(t, http.StatusNotFound, status)
	assert.NotContains(t, text, "<b class=planted")
	assert.Regexp(t, `^default-src 'none'; style-src 'sha256-[^']+'; script-src 'sha256-[^']+';`, header.Get("Content-Security-Policy"))
	_, text, header = p.Do(http.MethodGet, "/report", "")
	assert.Contains(t, text, "pawl report")
	assert.Equal(t, "attachment; filename=demo.html", header.Get("Content-Disposition"))
	for _, path := range []string{"x", "/nothing", "%2F..%2Fdemo", "%00", strings.Repeat("x", 300)} {
		status, _, _ = p.Do(http.MethodGet, path, "")
		assert.Equal(t, http.StatusNotFound, status, path)
	}
	assert.Contains(t, p.View("/changes?part=99"), "The diff ends before this part")
	assert.Contains(t, p.View("?part=-1"), "S1")

	approve := `{"command": "approve", "commit": "` + r.Status().Gate.Commit + `"}`
	status, _, _ = p.Do(http.MethodPost, "", approve, "Content-Type", "text/plain")
	assert.Equal(t, http.StatusUnsupportedMediaType, status)
	status, _, _ = p.Do(http.MethodPost, "", approve, "Content-Type", "application/json", "Origin", "http://127.0.0.1:1")
	assert.Equal(t, http.StatusForbidden, status)
	for body, want := range map[string]string{`{"command": "approve"}`: "needs the commit", `{"command": "cancel"}`: "no command",
		`{"comand": "pause"}`: "comand", `[`: "cannot read"} {
		assert.Contains(t, p.Decide(http.StatusBadRequest, body), want)
	}
	assert.NotNil(t, r.Status().Gate)
}
