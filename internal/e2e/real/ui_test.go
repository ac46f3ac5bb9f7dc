//go:build real

package real

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

const story = `# Library

## Phase 1: Loans

- [ ] Borrow a book
- [ ] Return a book

## Phase 2: Fees

- [ ] Charge a fine
`

func TestWebUITellsTheStory(t *testing.T) {
	r := testutil.New(t)
	r.Commit("plan.md", story)
	r.Agent(`case "$task $n" in "T2 1") exit 1 ;; T3*) await never ;; esac; edit; report done ok '"cost_usd":0.25'`)
	r.Pawl(4, testutil.RunArgs("plan.md", "--check", "true", "--gate", "phase")...)
	id, site := r.Status().WorkflowID, r.Service().UI
	list := site + "/namespaces/default/workflows"
	b := startBrowser(t)

	b.visit(list)
	b.shows("You are not logged in", "pawl service ui")

	b.visit(strings.TrimSpace(r.Pawl(0, "service", "ui").Stdout))
	b.shows(id, "Timeline")
	require.NotContains(t, b.evaluate("location.href"), "login", "the ticket does not stay in the address bar")
	b.refused = slices.DeleteFunc(b.refused, func(url string) bool { return url == list || url == site+"/favicon.ico" })
	list, _, _ = strings.Cut(b.evaluate("location.href"), "/workflows/")
	list += "/workflows"
	b.shows("Read the plan and the settings", "Borrow a book", "Return a book")
	b.shoot("feature")
	b.click("User Metadata")
	b.shows("Current Details", "2 of 3 tasks finished", "$0.50 spent", "waits for a decision")
	b.shoot("details")
	b.click("Search Attributes")
	b.shows(append([]string{r.Repo, "waiting", "Loans"}, workflows.SearchAttributes...)...)
	b.shoot("attributes")

	b.visit(list + "?query=" + url.QueryEscape(`PawlFeature="demo" AND PawlState="waiting" AND ExecutionStatus="Running"`))
	b.shows(id, "of 1")
	b.shoot("list")

	b.visit(list)
	b.click(id + "/T2/")
	b.shows("Parent Workflow", "T2: iteration 1", "the agent crashed", "T2: iteration 2")
	b.shoot("task")

	// The page can write, too: terminating the feature there stops its agent.
	r.Pawl(0, "approve")
	r.Until("T3 is at work", func() bool { return slices.Contains(r.Launched("implement"), "T3") })
	launches := strings.Fields(r.Read("launches"))
	b.visit(list + "/" + url.PathEscape(id))
	b.shows("Charge a fine")
	b.click("More Actions")
	b.click("Terminate")
	b.until(`document.querySelector("dialog[open] [data-testid=confirm-modal-button]").click() ?? "clicked"`, "clicked")
	r.Until("the agent has stopped", func() bool {
		return r.Exec("sh", "-c", "kill -0 "+launches[len(launches)-1]).Code != 0
	})

	require.Empty(t, b.refused, "the page asked for something outside the login's path")
	for _, requested := range b.requested {
		if strings.HasPrefix(requested, "http") {
			require.True(t, strings.HasPrefix(requested, site+"/"), "the page asked for %s", requested)
		}
	}

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "cookie [%s] referer [%s]", r.Header.Get("Cookie"), r.Referer())
	}))
	defer other.Close()
	b.evaluate(`location.href = "` + other.URL + `"`)
	b.shows("cookie [] referer []")
}
