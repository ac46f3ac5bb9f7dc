//go:build real

package real

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	model "github.com/pawl/pawl/internal/modelserver"
)

func TestDraftWithRealAgent(t *testing.T) {
	eachAgent(t, func(t *testing.T, name string) {
		r, _ := withAgents(t, name, func(r model.Request) model.Reply {
			text := "We should greet people.\n"
			if strings.Contains(r.Prompt, "It could not be used") {
				text = "# Greet\n\n### Task 1: Greet in English\n\nFiles: `en.txt`\n\nVerify: `test -e en.txt`\n"
			}
			return model.Steps(model.Reply{Write: &model.File{Path: "stray.txt", Content: "x\n"}},
				model.Reply{Report: fmt.Sprintf(`{"status":"done","note":"Small.","plan":%q}`, text)})(r)
		})
		out := r.Pawl(0, "draft", "Greet people", "--agent", name)

		require.Equal(t, "plans/greet.md\n", out.Stdout)
		require.Contains(t, out.Stderr, "check:  test -e en.txt")
		require.Equal(t, "?? plans/greet.md", r.Git("status", "--porcelain", "-uall"))
	})
}
