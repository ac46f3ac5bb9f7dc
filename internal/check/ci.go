package check

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pawl/pawl/internal/textutil"
)

// ciFile is the part of a GitHub Actions workflow that says what it runs.
type ciFile struct {
	On   yaml.Node `yaml:"on"`
	Jobs map[string]struct {
		Defaults struct {
			Run struct {
				Dir string `yaml:"working-directory"`
			} `yaml:"run"`
		} `yaml:"defaults"`
		Steps []struct {
			Run string `yaml:"run"`
			Dir string `yaml:"working-directory"`
		} `yaml:"steps"`
	} `yaml:"jobs"`
}

var (
	ciWorkflow = regexp.MustCompile(`^\.github/workflows/[^/]+\.ya?ml$`)
	ciVerifies = regexp.MustCompile(`(?i)test|spec\b|lint|check|verify|\b(vet|clippy|mypy|pyright|tsc|ruff|flake8|tox|nox|jest|mocha|rubocop|phpstan|credo|build)\b`)
	ciActs     = regexp.MustCompile(`(?i)\b(deploy|publish|release|upload|push|install|checkout|latest|apt(-get)?|brew|curl|wget|docker|codecov|coveralls)\b|` +
		`^(echo|export|if|then|else|elif|fi|for|done|test|cd|mkdir|cp|mv|rm|cat|git|#)(\s|$)|^npm ci|\$\{\{|GITHUB_`)
)

// InCI lists the commands that verify in the repository's GitHub workflows for pushes and pull requests, and that are not
// among these checks.
func InCI(root string, files []string, checks Set) []string {
	t, have := newTree(root, files), map[string]bool{}
	plain := strings.NewReplacer("npm run test", "npm test", " -v ", " ", " --verbose ", " ", " -q ", " ", " -B ", " ", " --no-daemon ", " ",
		" -o /dev/null ", " ", "python3 -m ", "", "python -m ", "")
	key := func(c Check) string { return strings.TrimSpace(plain.Replace(c.String() + " ")) }
	for _, c := range checks.All() {
		have[key(c)] = true
	}
	var missing []string
	for _, file := range t.under(".github/workflows") {
		var ci ciFile
		if !ciWorkflow.MatchString(file) || yaml.Unmarshal([]byte(t.read(".", file)), &ci) != nil || !onChanges(&ci.On) {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(ci.Jobs)) {
			for _, step := range ci.Jobs[name].Steps {
				for line := range strings.Lines(strings.ReplaceAll(step.Run, "\\\n", " ")) {
					c := Check{Run: strings.Join(strings.Fields(line), " "), Dir: cmp.Or(step.Dir, ci.Jobs[name].Defaults.Run.Dir)}
					if ciVerifies.MatchString(c.Run) && !ciActs.MatchString(c.Run) && !have[key(c)] {
						missing, have[key(c)] = append(missing, textutil.Line(c.String(), 300)), true
					}
				}
			}
		}
	}
	return missing
}

func onChanges(on *yaml.Node) bool {
	return slices.ContainsFunc(append([]*yaml.Node{on}, on.Content...), func(n *yaml.Node) bool {
		return slices.Contains([]string{"push", "pull_request", "merge_group", "workflow_call"}, n.Value)
	})
}
