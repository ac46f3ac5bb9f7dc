//go:build real

package real

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/e2e/client"
	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

// focus moves the focus to the first element in view that fits a selector.
func (b *browser) focus(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`[...document.querySelectorAll(%s)].find(e => e.checkVisibility()).focus() ?? "focused"`, client.JSON(b.t, selector)), "focused")
}

func (b *browser) write(text string) {
	b.call("Input.insertText", `{"text": `+client.JSON(b.t, text)+`}`)
}

func (b *browser) key(name string) {
	code := map[string]int{"Tab": 9, "Enter": 13, "Escape": 27, "ArrowDown": 40}[name]
	text := map[string]string{"Enter": `\r`}[name]
	for _, kind := range []string{"keyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", fmt.Sprintf(`{"type": %q, "key": %q, "windowsVirtualKeyCode": %d, "text": "%s"}`, kind, name, code, text))
	}
}

// press reaches a control with the Tab key alone, and presses Enter on it.
func (b *browser) press(name string) {
	b.t.Helper()
	b.shows(name)
	for range 100 {
		if b.evaluate(`document.activeElement.matches("button, a") && document.activeElement.innerText`) == name {
			b.key("Enter")
			return
		}
		b.key("Tab")
	}
	b.t.Fatalf("the Tab key does not reach %q", name)
}

// fits looks at the view on a phone in the dark, and on a wide screen in the light.
func (b *browser) fits(name string) {
	b.t.Helper()
	for _, screen := range []struct {
		width  int
		scheme string
	}{{390, "dark"}, {1280, "light"}} {
		b.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width": %d, "height": 1400, "deviceScaleFactor": 1, "mobile": false}`, screen.width))
		b.call("Emulation.setEmulatedMedia", `{"features": [{"name": "prefers-color-scheme", "value": "`+screen.scheme+`"}]}`)
		b.shoot(fmt.Sprintf("page-%s-%d", name, screen.width))
		require.Equal(b.t, "true", b.evaluate(`document.documentElement.scrollWidth <= document.documentElement.clientWidth`), "%s at %d px", name, screen.width)
	}
}

func TestThePageFromAQuestionToAMergeByKeyboard(t *testing.T) {
	r := testutil.New(t)
	r.Commit("plan.md", story+"  - [ ] Manual: the receipt looks right\n- [ ] Send a reminder\n")
	r.Agent(`case "$task $n" in
"T1 1") printf 'package loans\n\nfunc Borrow() string { return "ok" }\n' > loans.go; echo "wrote loans.go"; await never ;;
"T1 2") report question "For how long?" ;;
"T2 1" | T4*) report blocked "no way in" ;;
*) edit; report done ok '"cost_usd":0.25' ;;
esac`)
	r.Pawl(0, testutil.RunArgs("plan.md", "--check", "true", "--gate", "final", "--detach")...)
	b := startBrowser(t)
	b.visit(strings.TrimSpace(r.Pawl(0, "web").Stdout))
	b.shows("At work", "wrote loans.go")
	b.fits("running")
	home := b.evaluate("location.href")
	b.visit(home + "/task?id=T1")
	b.shows("its edits so far", "func Borrow()")
	b.until(`getComputedStyle(document.querySelector(".k")).color != getComputedStyle(document.body).color`, "true")
	b.fits("task")
	for _, view := range [][2]string{{"Steps and output", "wrote loans.go"}, {"Prompt", "Borrow a book"}, {"demo", "Latest events"},
		{"Graph", "Task graph"}, {"Cost and checks", "Nothing is spent"}, {"pawl", "Needs you"}} {
		b.press(view[0])
		b.shows(view[1])
		b.fits(strings.Fields(view[0])[0])
	}

	// An update leaves the text, the focus and the caret where they are.
	b.visit(home)
	b.focus("#say-text")
	b.write("Mind ")
	b.evaluate(`window.sameLoad = "same"`)
	r.Pawl(0, "pause")
	b.shows("Resume")
	b.write("the gap")
	b.press("Say")
	b.shows("Mind the gap (queued)")
	require.Equal(t, "same", b.evaluate(`window.sameLoad + document.getElementById("say-text").value`))

	b.focus("[inputmode=decimal]")
	b.write("lots")
	b.press("Resume")
	b.shows("Refused: a budget is a number of dollars")
	b.focus("[inputmode=decimal]")
	require.Equal(t, "lots", b.evaluate(`document.activeElement.select() ?? document.activeElement.value`))
	b.write("9")
	b.key("Enter")
	b.shows("budget $9.00", "For how long?")
	b.fits("question")
	b.focus(".call textarea")
	b.write("Three weeks")
	b.press("Answer")
	b.shows("T2 is blocked")
	require.Contains(t, r.Read("prompt-T1-3"), "Three weeks")
	b.press("Retry")
	b.shows("T4 is blocked")
	b.focus(".call textarea")
	b.write("never sent")
	b.press("Skip")
	b.shows("What you have typed will not be sent")
	b.press("Yes, skip")
	b.shows("Final gate", "Text that was not sent")
	require.Equal(t, "never sent", b.evaluate(`document.querySelector("#unsent textarea").value`))
	b.press("Discard")
	b.press("Confirm")
	b.press("Yes, confirm")
	b.shows("manual criteria of T3 are confirmed")

	// Comments outlive a restart of the service, and go out together.
	b.press("Changes")
	b.focus(`[data-path="loans.go"] button[tabindex="0"]`)
	b.key("Enter")
	b.write("Call it lending")
	b.key("Escape")
	b.key("ArrowDown")
	b.key("ArrowDown")
	b.key("Enter")
	b.write("<b>Return</b> an error")
	b.shows("2 comments to send")
	b.fits("changes")
	r.Pawl(0, "service", "stop")
	b.shows("The service is away")
	link := strings.TrimSpace(r.Pawl(0, "web").Stdout)
	b.shows("no longer logged in")
	b.visit(link)
	b.shows("2 comments to send: loans.go:1, loans.go:3")
	b.fits("gate")
	b.press("Reject")
	r.Until("the rework waits at the gate", func() bool { return r.Read("prompt-fix-1-1") != "" && r.Status().Gate != nil })
	require.Regexp(t, `(?s)loans.go:1 .*\nCall it lending\n.*loans.go:3 .*\n<b>Return</b> an error`, r.Read("prompt-fix-1-1"))

	// The gate moves on while its approval is being confirmed.
	seen := r.Status().Gate.Commit
	b.shows("The gate is at " + seen[:7])
	b.press("Approve")
	b.shows("Approve commit " + seen[:7])
	b.fits("asking")
	r.Pawl(0, "reject", "Once more")
	r.Until("another gate opens", func() bool { return r.Read("prompt-fix-2-1") != "" && r.Status().Gate != nil })
	b.shows("The gate is at " + r.Status().Gate.Commit[:7])
	b.press("Yes, approve")
	b.shows("Refused: the gate is for")

	home = b.evaluate("location.href")
	b.visit(home + "/task?id=fix-2")
	b.press("Undo")
	b.press("Yes, undo")
	r.Until("it has been done again", func() bool { return r.Read("prompt-fix-2-2") != "" && r.Status().Gate != nil })
	b.visit(home)
	b.press("Approve")
	b.press("Yes, approve")
	b.shows("Not merged yet")
	require.Equal(t, workflows.FeatureDone, r.Status().State)
	require.Equal(t, "MAIN", b.evaluate("document.activeElement.tagName"), "no other button has taken the place of Approve")
	b.fits("done")
	b.press("Merge")
	b.press("Yes, merge")
	b.shows("merged into main")
	require.Contains(t, r.Git("ls-tree", "--name-only", "main"), "loans.go")
	for _, requested := range b.requested {
		require.Regexp(t, `^(data:|`+r.Service().UI+`/)`, requested)
	}

	b.visit("file://" + strings.TrimSpace(r.Pawl(0, "report").Stdout))
	b.until(`getComputedStyle(document.querySelector(".card")).borderRadius`, "10px")
	b.fits("report")
}

func TestThePageKeepsWhatIsBeingTypedWhileTheWorkGoesOn(t *testing.T) {
	r := testutil.New(t)
	r.Commit("plan.md", testutil.Checklist(5))
	r.Agent(`await "$task"; case "$task $n" in
"T3 1") echo appended >> T1.txt ;;
"T4 1") report question "May I add a test?" ;;
"T4 2") report question "May I drop the table?" ;;
*) edit ;;
esac`)
	r.Signal("T1")
	r.Pawl(0, testutil.RunArgs("plan.md", "--check", "true", "--gate", "final", "--detach")...)
	b := startBrowser(t)
	b.visit(strings.TrimSpace(r.Pawl(0, "web").Stdout))
	b.press("Changes")
	const typed = `document.activeElement.value`
	b.focus(`[data-path="T1.txt"] button[tabindex="0"]`)
	b.key("Enter")
	b.write("This line ")
	r.Signal("T2")
	b.shows("T2.txt")
	b.write("is ")
	require.Equal(t, "This line is true", b.evaluate(typed+` + !!document.activeElement.closest(".file")`))
	b.evaluate(`document.querySelector('[data-path="plan.md"]').open = document.querySelector('[data-path="T2.txt"]').open = false`)
	r.Signal("T3")
	b.shows("appended")
	b.write("wrong")
	require.Equal(t, "This line is wrong true", b.evaluate(typed+` + " " + !!document.activeElement.closest("form")`))
	require.Equal(t, "T1.txt,plan.md", b.evaluate(`[...document.querySelectorAll(".file[open]")].map(f => f.dataset.path).join()`))

	// An answer does not move on to the next question.
	b.press("Overview")
	r.Signal("T4")
	b.shows("May I add a test?")
	b.focus(".call textarea")
	b.write("Yes, ")
	r.Pawl(0, "answer", "No")
	b.shows("May I drop the table?", "Text that was not sent")
	b.write("do")
	require.Equal(t, "Yes, do|", b.evaluate(typed+` + "|" + document.querySelector("main .call textarea").value`))
	r.Pawl(0, "answer", "No")

	b.press("Changes")
	b.focus("#send-text")
	b.write("Name it ")
	r.Signal("T5")
	b.shows("The gate is at")
	b.write("better")
	b.press("Reject")
	r.Until("the rework begins", func() bool { return r.Read("prompt-fix-1-1") != "" })
	require.Regexp(t, `Name it better\n\nT1.txt:1 .*\nThis line is wrong`, r.Read("prompt-fix-1-1"))
}
