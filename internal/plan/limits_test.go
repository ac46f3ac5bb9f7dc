package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// numbered repeats a line that has one number in it, from 1.
func numbered(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i+1)
	}
	return b.String()
}

func withChecks(checks string, tasks int) string {
	return "## Validation Commands\n" + checks + numbered("### Task %d: a\n", tasks)
}

func TestWhatIsWithinTheLimitsIsReadWhole(t *testing.T) {
	long := "go test" + numbered(" ./internal/package%d", 2000)
	assert.Equal(t, []string{long}, planOf(t, withChecks("- ´"+long+"´\n", 1)).Checks)
	assert.Len(t, planOf(t, withChecks("´´´sh\n"+numbered("go test ./p%d\n", 2000)+"´´´\n", 1)).Checks, 2000)

	p := planOf(t, numbered("- [ ] T%03d [P] a\n", 150)+"- [ ] T151 [P] b"+strings.Repeat(" (depends on T001-T075)", 20)+
		" (depends on T076-T150)\n")
	assert.Len(t, p.Tasks[150].DependsOn, 150)

	assert.Contains(t, planOf(t, strings.Repeat("Prose.\n", 10_000)+"The end.\n\n- [ ] a\n").Overview, "The end.")

	var files []string
	for n := range 250 {
		files = append(files, fmt.Sprintf("plans/%d.md", n), "- [ ] a\n")
	}
	assert.Len(t, Find(repoWith(t, files...)), 250)
}

func TestWhatIsPastALimitIsRefusedWithIt(t *testing.T) {
	for want, text := range map[string]string{
		"limit of 64 KB":         withChecks("- ´go test "+strings.Repeat("a", maxCommand)+"´\n", 1),
		"or 2,000 brackets":      withChecks("´´´\n"+strings.Repeat("(", maxBrackets+1)+"\n´´´\n", 1),
		"starts \"cd a && ls":    withChecks("´´´\n"+strings.Repeat("cd a\nls\n", 500)+"´´´\n", 1),
		"limit of 200,000":       withChecks(numbered("- ´go test ./p%d´\n", 500), 500),
		"limit of 30,000":        numbered("- [ ] T%03[1]d a (depends on T001-T%03[1]d)\n", 300),
		"limit of 500,000 lines": "- [ ] a\n" + strings.Repeat("\n", maxLines),
		"limit of 10,000 levels": `{"userStories":` + strings.Repeat("[", 10_001),
		"limit of 50;":           "- [ ] a\n" + strings.Repeat("´´´md\n´´´go\n´´´\n", maxUnbalanced+1),
	} {
		_, err := Load([]string{repoWith(t, "demo.md", text) + "/demo.md"}, Options{})
		require.ErrorContains(t, err, want)
	}
	half := withChecks(numbered("- ´go test ./p%d´\n", 300), 400)
	_, err := Load([]string{repoWith(t, "a.md", half, "b.md", half)}, Options{})
	require.ErrorContains(t, err, "limit of 200,000")
}

func TestIdsAndPhaseNamesShareOneLimit(t *testing.T) {
	load := func(files ...string) error {
		_, err := Load([]string{repoWith(t, files...)}, Options{})
		return err
	}
	stories := func(id string) string {
		list := numbered(`{"id":"`+id+`%04d","title":"a","passes":false},`, maxTasks)
		return `{"userStories":[` + strings.TrimSuffix(list, ",") + "]}"
	}
	phases := numbered("## "+strings.Repeat("p", 100)+"%d\n- [ ] a\n", 2000)
	const refusal = "task ids and phase names together are over the limit of 400 KB"

	require.NoError(t, load("prd.json", stories(strings.Repeat("a", 77))))
	require.ErrorContains(t, load("prd.json", stories(strings.Repeat("a", 78))), refusal)
	require.NoError(t, load("a.md", phases))
	require.ErrorContains(t, load("a.md", phases, "b.md", phases), refusal)
	require.ErrorContains(t, load("a.md", strings.ReplaceAll(phases, "pppp", "p & ")), refusal, "JSON escapes count")
}

func TestACheckThatCannotRunIsRefused(t *testing.T) {
	deep := "go test " + strings.Repeat("$(echo ", 150) + strings.Repeat(")", 150)
	path := repoWith(t, "demo.md", withChecks("- ´"+deep+"´\n", 1)) + "/demo.md"
	_, err := Load([]string{path}, Options{Allow: []string{deep}})
	require.ErrorContains(t, err, "limit of 100 levels")
}

// BenchmarkGrowth reads plans that expand, at one size and at ten times that.
func BenchmarkGrowth(b *testing.B) {
	for name, plan := range map[string]func(n int) string{
		"checks": func(n int) string { return withChecks(numbered("- `go test ./p%d`\n", n), 1) },
		"ranges": func(n int) string {
			return numbered("- [ ] T%03d a\n", 100) + "- [ ] T101 b (depends on " + strings.Repeat("T001-T100, ", n) + ")\n"
		},
		"blank-lines": func(n int) string { return "- [ ] a\n" + strings.Repeat("\n", 50*n) },
	} {
		for _, n := range []int{600, 6000} {
			path := filepath.Join(b.TempDir(), "demo.md")
			require.NoError(b, os.WriteFile(path, []byte(plan(n)), 0o644))
			b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					_, err := Load([]string{path}, Options{})
					require.NoError(b, err)
				}
			})
		}
	}
}
